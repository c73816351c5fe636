/* What the next turn has to look at: threads that changed, and events to report. */
#pragma once

#include "stub/control/model.h"

/* Asks for a turn before the loop next sleeps. */
void control_wake(struct control *control);

/* Each makes the next schedule() look at threads again. A NULL space means all. */
void thread_changed(struct thread *thread);
void process_changed(struct process *process);
void space_changed(struct control *control, const struct space *space);

/* Some threads have become THREAD_STOPPING. After a while, those that will not stop soon are marked
 * as stalled. */
void control_expect_stops(struct control *control);

/* Gives a stopped thread an event, which holds it until it is reported or dropped. */
void thread_post(struct thread *thread, struct event event);

/* Takes that event away; its kind is EVENT_NONE if there was none. */
struct event thread_take_event(struct thread *thread);
