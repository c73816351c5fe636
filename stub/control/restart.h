/* System calls that a stop has cut short, resumed so that the program cannot tell.
 *
 * A wait that failed with EINTR is made again, and ends at its first deadline. A transfer that
 * came out short is finished by further calls, whose counts are added up. Meanwhile the thread
 * stops at system calls. Whenever it is stopped, its registers are harmless without dwstub. A
 * signal that has any effect on the program ends the call, as it would have. */
#pragma once

#include "stub/control/model.h"

enum restart_stop {
    RESTART_AT_INTERRUPT, /* Or at any stop that dwstub's interrupt was still on its way to. */
    RESTART_AT_SIGNAL,
    RESTART_AT_OTHER, /* It cannot have cut a call short, but may end one that was. */
};

/* At each stop but a system call's entry and a breakpoint. False if the client is not to hear that
 * a call has returned, as it has not. */
bool restart_note_stop(struct thread *thread, enum restart_stop stop);

/* At a system call's entry. False if the call is dwstub's, and not the program's. */
bool restart_note_entry(struct thread *thread);

/* Before a stopped thread is resumed or released, with its signals queued. */
void restart_prepare(struct thread *thread);

/* Whether the thread is at a system call instruction only because its call is being resumed. */
bool restart_is_repeating(struct thread *thread);

/* Whether a running thread must be stopped, because its wait is over. */
bool restart_is_overdue(const struct thread *thread);
void restarts_check_deadlines(struct loop_timer *timer);

enum restart_need {
    RESTART_NEEDS_NOTHING,
    RESTART_NEEDS_MOMENT, /* To take a signal that may end the call, or to get back into it. */
    RESTART_NEEDS_END,
};

/* What the thread needs of dwstub before it can be released. */
enum restart_need restart_need(const struct thread *thread);

void restart_forget(struct thread *thread);
