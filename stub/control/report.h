/* Which event the client gets next, and what all-stop holds meanwhile. */
#pragma once

#include "stub/control/model.h"

/* Takes the next event, if there is one: exits first, then a stepping thread's, then the oldest.
 * Its thread's intent, and under all-stop every thread's, becomes INTENT_STOP. */
bool control_next_event(struct control *control, struct event *event);

/* After an all-stop event: reports, as their `last_event`, the breakpoints and signals that the
 * process's other threads met before they were stopped. */
void control_take_simultaneous_stops(struct control *control, pid_t pid);

/* Sets every intent to INTENT_STOP, without events. The threads stop over the next turns. */
void control_stop_all(struct control *control);

/* Whether a thread or process has exited, or is exiting, and the client has yet to hear of it. */
bool control_has_exit_to_report(const struct control *control);

/* Whether a program that was launched and then detached is still running. */
bool control_has_detached_children(const struct control *control);

/* Drops the exit event of a process that ended unseen; false if there is none. */
bool control_discard_exit(struct control *control, pid_t pid);

/* The rest is for run control alone. */

/* Decides what all-stop holds; true if control_next_event has something to give. */
bool report_prepare(struct control *control);
