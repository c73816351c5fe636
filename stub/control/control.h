/* Run control: every traced process, driven from the event loop.
 *
 * The core is non-stop and has no current thread. A client says what it wants of each thread and
 * takes events; all-stop is a policy on top. No call here waits. All of it belongs to the thread
 * that runs the loop, and there can be only one control in a process, since it reaps all children.
 * Clients include this header, which brings in the others that have something for them;
 * the remaining ones are for run control alone. */
#pragma once

#include "stub/control/agent.h"
#include "stub/control/attach.h"
#include "stub/control/breakpoint.h"
#include "stub/control/busy.h"
#include "stub/control/call.h"
#include "stub/control/edit.h"
#include "stub/control/inject.h"
#include "stub/control/memory.h"
#include "stub/control/process.h"
#include "stub/control/registers.h"
#include "stub/control/report.h"
#include "stub/control/requests.h"
#include "stub/control/sleep.h"
#include "stub/control/thread.h"
#include "stub/control/trap.h"
#include "stub/control/vote.h"

struct control *control_new(struct loop *loop);

/* Ends every process, running the loop until that is done: kills those that were launched, unless
 * they outlive dwstub, and detaches from the rest. Never call it from a loop callback. */
void control_end_processes(struct control *control);

/* Whether threads that were detached have yet to finish a call, which needs the loop to run. */
bool control_is_escorting(const struct control *control);

/* Looks anew at whether those threads are needed. */
void control_review_escorts(struct control *control);

/* If all that is left are threads which the kernel would release at the exit of the loop's thread,
 * forgets them and is true. That thread must then exit before run control has another turn, and
 * another thread may go on with the control. */
bool control_abandon_sleepers(struct control *control);

/* Ends every process first. Any escorting that is left becomes the guard's afterwork. */
void control_free(struct control *control);
