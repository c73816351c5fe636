/* Windows that stand in for a debugger's busy traps (stub/control/busy.h). This runs on the loop.
 */
#pragma once

#include "stub/control/model.h"
#include "stub/patch/order.h"

/* Takes over `order`, whose conditions are replaced by the site's own. Where the window cannot be
 * opened, the trap simply stays. */
void stand_in_offer(struct process *process, const struct window *window, struct order order);
