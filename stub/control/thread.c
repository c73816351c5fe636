#include "stub/control/thread.h"

#include <assert.h>

#include "base/alloc.h"
#include "stub/control/agenda.h"
#include "stub/control/process.h"
#include "stub/linux/procfs.h"
#include "stub/linux/sleeper.h"

bool thread_is_unsettled(const struct thread *thread)
{
    return thread->state == THREAD_RUNNING || thread->state == THREAD_STOPPING;
}

#define TO(state) (1U << (state))

/* Where each state may lead. The kernel can report a stop, or an exit, whatever was expected. */
static const unsigned transitions[] = {
    [THREAD_RUNNING] = TO(THREAD_ASLEEP) | TO(THREAD_STOPPING) | TO(THREAD_STOPPED),
    [THREAD_ASLEEP] = TO(THREAD_RUNNING) | TO(THREAD_STOPPING) | TO(THREAD_STOPPED),
    [THREAD_ESCORTED] = TO(THREAD_STOPPING),
    [THREAD_STOPPING] = TO(THREAD_STALLED) | TO(THREAD_STOPPED),
    [THREAD_STALLED] = TO(THREAD_STOPPING) | TO(THREAD_STOPPED),
    [THREAD_STOPPED] = TO(THREAD_RUNNING) | TO(THREAD_STOPPING),
    [THREAD_EXITING] = TO(THREAD_STOPPING) | TO(THREAD_STOPPED),
};

void thread_set_state(struct thread *thread, enum kernel_state state)
{
    assert(state == thread->state || state == THREAD_EXITING ||
           transitions[thread->state] & TO(state));
    thread->process->unsettled -= thread_is_unsettled(thread);
    thread->state = state;
    thread->process->unsettled += thread_is_unsettled(thread);
    if (state != THREAD_STOPPED)
        thread->registers.loaded = thread->registers.dirty = thread->awaited.count = 0;
}

void thread_continue_to_stop(struct thread *thread, enum resume_mode mode)
{
    ptrace_resume(thread->tid, mode, 0);
    thread_set_state(thread, THREAD_STOPPING);
}

/* On ARM, a stopped thread alone does not always show that it was in a call: see is_certain. */
static void note_call(struct thread *thread)
{
    struct sleeper sleeper = { 0 };
    bool is_in_call = procfs_read_syscall(thread->tid, &sleeper.call);
    const struct blocking_call *row = blocking_call_of(thread->process->arch, &sleeper.call);
    if (is_in_call && row && (row->effect == STOP_IS_HIDDEN || row->effect == STOP_NEEDS_HELPER))
        return; /* The kernel moves the PC back, which leaves no doubt. */
    free(TAKE(thread->sleeper));
    if (is_in_call && sleeper_watch(thread->tid, &sleeper))
        thread->sleeper = xmemdup(&sleeper, sizeof sleeper, sizeof sleeper);
}

void thread_interrupt(struct thread *thread)
{
    if (thread->process->arch && thread->process->arch->rewinds_syscalls_early)
        note_call(thread);
    ptrace_interrupt(thread->tid);
    thread_set_state(thread, THREAD_STOPPING);
}

void thread_move(struct thread *thread, struct process *process)
{
    if (thread->process) {
        thread->process->unsettled -= thread_is_unsettled(thread);
        DL_DELETE(thread->process->threads, thread);
    }
    thread->process = process;
    process->unsettled += thread_is_unsettled(thread);
    DL_APPEND(process->threads, thread);
}

void control_note_thread_news(struct control *control)
{
    if (control->thread_news && !loop_timer_is_running(control->thread_news))
        loop_start_timer(control->loop, control->thread_news, THREAD_NEWS_DELAY_NS);
}

struct thread *thread_new(struct process *process, pid_t tid, enum kernel_state state)
{
    struct thread *thread = NEW(struct thread);
    *thread = (struct thread){ .tid = tid, .group = process->pid, .state = state, .syscall = -1 };
    thread_move(thread, process);
    HASH_ADD_INT(process->control->threads, tid, thread);
    control_note_thread_news(process->control);
    thread_changed(thread);
    if (!process->space->memory.tid && state != THREAD_ESCORTED)
        process->space->memory.tid = tid;
    return thread;
}

struct thread *thread_lookup(const struct control *control, pid_t tid)
{
    struct thread *thread;
    HASH_FIND_INT(control->threads, &tid, thread);
    return thread;
}

bool thread_is_visible(const struct thread *thread)
{
    return !thread_is_unannounced(thread) && thread->state != THREAD_EXITING &&
           process_is_visible(thread->process);
}

struct thread *control_find_thread(const struct control *control, pid_t tid)
{
    struct thread *thread = thread_lookup(control, tid);
    return thread && thread_is_visible(thread) ? thread : NULL;
}

void thread_set_intent(struct thread *thread, enum intent intent)
{
    thread->resume = (struct resume){ .intent = intent };
    thread_changed(thread);
}

void thread_observe_steps(struct thread *thread, struct step_observer *observer)
{
    struct step_observer *old = thread->observer;
    thread->observer = observer;
    if (old && old != observer && old->release)
        old->release(old);
}

struct thread *process_next_thread(const struct process *process, const struct thread *thread)
{
    struct thread *next = thread ? thread->next : process->threads;
    while (next && !thread_is_visible(next))
        next = next->next;
    return next;
}

void process_release_vfork_parent(struct process *process)
{
    struct thread *parent = thread_lookup(process->control, process->vfork_parent);
    process->vfork_parent = 0;
    if (parent && parent->vfork_child == process->pid) {
        parent->vfork_child = 0;
        thread_changed(parent);
    }
}

struct caller thread_as_caller(const struct thread *thread)
{
    const struct process *process = thread->process;
    return (struct caller){ thread->group, thread->tid, process->arch, &process->space->memory };
}
