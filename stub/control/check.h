/* Run control's invariants. With DWSTUB_SELF_CHECK in the environment, as in the tests, they are
 * checked after every turn. */
#pragma once

#include "stub/control/model.h"

/* Aborts if one does not hold. It takes time in proportion to the threads and sites. */
void control_check(const struct control *control);
