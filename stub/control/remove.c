#include "stub/control/remove.h"

#include "base/alloc.h"
#include "stub/control/agenda.h"
#include "stub/control/atomic.h"
#include "stub/control/breakpoint.h"
#include "stub/control/call.h"
#include "stub/control/completion.h"
#include "stub/control/detour.h"
#include "stub/control/disown.h"
#include "stub/control/edit.h"
#include "stub/control/inject.h"
#include "stub/control/pass.h"
#include "stub/control/restart.h"
#include "stub/control/signals.h"
#include "stub/control/space.h"
#include "stub/control/thread.h"
#include "stub/guard/guard.h"

static pid_t find_other_user(const struct thread *leaving)
{
    const struct process *process = leaving->process;
    for (const struct thread *thread = process->control->threads; thread;
         thread = thread->hh.next) {
        if (thread->process->space == process->space && thread->state != THREAD_EXITING &&
            thread->state != THREAD_ESCORTED)
            return thread->tid;
    }
    return 0;
}

void thread_retire(struct thread *thread)
{
    thread_set_state(thread, THREAD_EXITING);
    if (thread->owed_stop == EVENT_INTERRUPTED || thread->pending.kind == EVENT_INTERRUPTED)
        thread->process->control->interrupt_requested = true;
    thread->owed_stop = EVENT_NONE;
    thread_drop_event(thread);
    pass_end(thread);
    atomic_step_end(thread);
    atomic_forget_retry(thread);
    thread_observe_steps(thread, NULL);
    signals_free(thread);
    restart_forget(thread);
    edit_forget(thread);
    calls_free(thread);
    injection_abandon(thread);
    if (thread->process->space->memory.tid == thread->tid)
        thread->process->space->memory.tid = find_other_user(thread);
}

void thread_free(struct thread *thread)
{
    struct control *control = thread->process->control;
    thread_retire(thread);
    if (thread->changed_prev)
        DL_DELETE2(control->changed, thread, changed_prev, changed_next);
    HASH_DEL(control->threads, thread);
    control_note_thread_news(control);
    DL_DELETE(thread->process->threads, thread);
    regfile_free(&thread->registers);
    free(thread->sleeper);
    free(thread->debug_slots);
    free(thread->watched_early);
    free(thread);
}

void space_release(struct space *space)
{
    if (--space->users > 0)
        return;
    space_catch_up(space);
    /* Releasing one breakpoint may remove others, so no site is freed until all are gone. */
    ARRAY_EACH(struct site *, site, &space->sites) {
        (*site)->armed = false;
        (*site)->served_since_ns = 0;
    }
    ARRAY_EACH(struct site *, site, &space->sites) {
        while ((*site)->owners)
            breakpoint_remove((*site)->owners);
    }
    detours_free(space);
    space_free(space);
}

void process_free(struct process *process)
{
    process_announce_pauses(process, true);
    process_release_vfork_parent(process);
    while (process->threads)
        thread_free(process->threads);
    breakpoints_clear(process, false);
    journal_drop_process(process->journal_entry);
    DL_DELETE(process->control->processes, process);
    if (!process->control->processes)
        guard_stay_awake(false);
    space_release(process->space);
    cleanup_close(&process->spawned.report_fd);
    error_free(process->failure);
    array_free(&process->caught_syscalls);
    control_wake(process->control);
    free(process);
}
