/* The table of traced threads, and the state of each. */
#pragma once

#include "base/clock.h"
#include "stub/control/model.h"
#include "stub/linux/blocked.h"

/* Makes a thread go one instruction at a time without the client's knowing. */
struct step_observer {
    /* After each instruction; false ends the observation. */
    bool (*stepped)(struct step_observer *observer, struct thread *thread);
    /* The observation is over, for whatever reason. May be NULL. */
    void (*release)(struct step_observer *observer);
};

/* Whether the client may know of it: it has been announced and has not exited. */
bool thread_is_visible(const struct thread *thread);

/* NULL unless there is such a visible one. */
struct thread *control_find_thread(const struct control *control, pid_t tid);

/* The first visible thread after `thread`, or the first of all for NULL; NULL at the end. */
struct thread *process_next_thread(const struct process *process, const struct thread *thread);

#define FOR_EACH_THREAD(thread, process)                                     \
    for (struct thread *thread = process_next_thread(process, NULL); thread; \
         thread = process_next_thread(process, thread))

/* Whether it is running, or has just run, a function that the client called. */
static inline bool thread_is_in_call(const struct thread *thread)
{
    return thread->calls;
}

static inline bool thread_catches_syscalls(const struct thread *thread)
{
    return thread->process->catches_syscalls ||
           thread->extra_events & EVENT_BIT(EVENT_SYSCALL_ENTRY);
}

/* Replaces the observer; NULL ends the observation. From a `hit` callback, the first step is the
 * instruction under the breakpoint. */
void thread_observe_steps(struct thread *thread, struct step_observer *observer);

/* The rest is for run control alone. */

/* Threads that come and go within this time are not worth telling of. */
#define THREAD_NEWS_DELAY_NS (20 * NS_PER_MS)

void control_note_thread_news(struct control *control);

struct thread *thread_new(struct process *process, pid_t tid, enum kernel_state state);
void thread_move(struct thread *thread, struct process *process);

/* Visible or not. */
struct thread *thread_lookup(const struct control *control, pid_t tid);

/* Asserts that the change is possible. */
void thread_set_state(struct thread *thread, enum kernel_state state);

/* Each leaves it THREAD_STOPPING. The second is for a stopped thread that will stop again before it
 * runs on: at a signal that is queued, or after a step. */
void thread_interrupt(struct thread *thread);
void thread_continue_to_stop(struct thread *thread, enum resume_mode mode);

/* Sets the intent alone, dropping any range. */
void thread_set_intent(struct thread *thread, enum intent intent);

/* Whether it runs or has yet to stop. */
bool thread_is_unsettled(const struct thread *thread);

static inline bool thread_is_unannounced(const struct thread *thread)
{
    return thread->announcement == ANNOUNCE_BY_PARENT;
}

/* Whether it was last resumed for a single step. */
static inline bool thread_is_stepping(const struct thread *thread)
{
    return thread->resumed_with == RESUME_STEP;
}

/* For describing its system calls. */
struct caller thread_as_caller(const struct thread *thread);

/* Lets the thread that vforked this process go on. */
void process_release_vfork_parent(struct process *process);
