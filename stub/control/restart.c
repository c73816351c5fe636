#include "stub/control/restart.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "stub/control/agenda.h"
#include "stub/control/registers.h"
#include "stub/control/signals.h"
#include "stub/control/sleep.h"
#include "stub/control/sleep_note.h"
#include "stub/control/space.h"
#include "stub/control/thread.h"
#include "stub/linux/interruption.h"
#include "stub/linux/procfs.h"
#include "stub/linux/seccomp.h"
#include "stub/linux/sleeper.h"

enum {
    NOTHING_DONE = -1
};

struct restart {
    struct blocked_call blocked;
    int64_t done;                  /* The count so far, or NOTHING_DONE. */
    struct journal_transfer *part; /* While the registers are set for the rest. */
    uint64_t began_ns;             /* At the latest. */
    uint64_t entered_ns;           /* When it went back into the call; 0 while it is not in it. */
    bool has_deadline;
    bool must_see_entry; /* Or ARM's kernel makes it a restart_syscall, which may be forbidden. */
};

static uint64_t deadline_ns(const struct restart *restart)
{
    return restart->began_ns + restart->blocked.timeout_ns;
}

void restart_forget(struct thread *thread)
{
    AUTO_FREE struct restart *restart = TAKE(thread->restart);
    if (restart)
        journal_drop_transfer(restart->part);
}

/* Just after the call, or back at its instruction. */
static bool is_at_call(struct thread *thread)
{
    const struct syscall *call = &thread->restart->blocked.call;
    return thread_sp(thread) == call->sp && call->pc - thread_pc(thread) <= sizeof(uint32_t);
}

static int64_t present_result(struct thread *thread)
{
    const struct arch *arch = thread->process->arch;
    uint64_t result;
    if (thread_pc(thread) != thread->restart->blocked.call.pc ||
        !thread_read_named_register(thread, arch->syscall_result_name, &result))
        return -ERESTARTSYS;
    return sign_extend(result, 8U * arch->address_size);
}

static void show_result(struct thread *thread, int64_t result)
{
    struct restart *restart = thread->restart;
    if (restart->part)
        restart->part->total = result;
    host_end_syscall(thread->tid, &restart->blocked.call, result);
    thread->registers.loaded = 0;
    journal_drop_transfer(TAKE(restart->part));
}

static void give_up(struct thread *thread, int errnum)
{
    int64_t done = thread->restart->done;
    show_result(thread, done == NOTHING_DONE ? -errnum : done);
    restart_forget(thread);
}

static bool is_short(const struct thread *thread, const struct blocked_call *blocked, int64_t part,
                     int64_t done)
{
    struct caller caller = thread_as_caller(thread);
    return part >= 0 && blocked_call_does_all(blocked) &&
           (part > 0 || blocked->row->payload == PAYLOAD_RING) &&
           blocked_call_has_rest(&caller, blocked, (uint64_t)done);
}

static bool may_lack_helper(const struct thread *thread, const struct syscall_return *found,
                            const struct blocking_call *row)
{
    return found->result == -ERESTART_RESTARTBLOCK && row->effect == STOP_NEEDS_HELPER &&
           !seccomp_allows_in(thread->tid, found->arch,
                              (struct intended_call){ .number = SYS_restart_syscall });
}

/* A stop can write the time that is left over the timeout, as it does for sleep(). */
static uint64_t time_slept_ns(const struct thread *thread, const struct blocked_call *blocked)
{
    const struct sleeper *sleeper = thread->sleeper;
    bool is_same = sleeper && !memcmp(&sleeper->call, &blocked->call, sizeof sleeper->call) &&
                   sleeper->timeout_ns == blocked->timeout_ns;
    return is_same ? sleeper_slept_ns(thread->tid, sleeper) : 0;
}

static bool begin(struct thread *thread)
{
    struct caller caller = thread_as_caller(thread);
    struct syscall_return found;
    if (!interruption_find(thread->tid, caller.memory->fd, thread->sleeper, &found))
        return false;
    const struct blocking_call *row = blocking_call_of(found.arch, &found.call);
    if (found.result == -ERESTART_RESTARTBLOCK && row && row->effect == STOP_NEEDS_HELPER)
        thread->helped = found.call;
    bool has_failed = interruption_undo(thread->tid, &found);
    bool lacks_helper = row && may_lack_helper(thread, &found, row);
    bool must_see_entry = lacks_helper && thread_pc(thread) != found.call.pc;
    if (lacks_helper) {
        host_restart_syscall(thread->tid, &found.call);
        has_failed = true;
    }
    if (has_failed)
        thread->registers.loaded = 0;
    else if (!row || row->payload == PAYLOAD_NONE || found.result < 0)
        return false;

    struct blocked_call blocked = blocked_call_describe(&caller, &found.call);
    if (!has_failed && !is_short(thread, &blocked, found.result, found.result))
        return false;
    thread->restart = NEW(struct restart);
    *thread->restart = (struct restart){
        .blocked = blocked,
        .done = has_failed ? NOTHING_DONE : found.result,
        .began_ns = clock_ns(CLOCK_MONOTONIC) - time_slept_ns(thread, &blocked),
        .has_deadline = blocked.timeout_ns && (has_failed || row->effect != STOP_CUTS_SENDING),
        .must_see_entry = must_see_entry,
    };
    return true;
}

/* Whether the call, which has returned `part` this time, is to go on. A ring's count does not tell
 * whether its wait was over. */
static bool take_result(struct thread *thread, int64_t part, enum restart_stop stop)
{
    struct restart *restart = thread->restart;
    const struct blocking_call *row = restart->blocked.row;
    if (restart->part || part >= 0)
        restart->done = MAX(restart->done, 0) + MAX(part, 0);
    if (restart->part)
        show_result(thread, restart->done);
    if (part == -EINTR || result_is_restart(part))
        return true;
    if (!row || (row->payload == PAYLOAD_RING && stop == RESTART_AT_OTHER))
        return false;
    restart->has_deadline &= row->effect != STOP_CUTS_SENDING; /* Progress may renew a timeout. */
    return is_short(thread, &restart->blocked, part, restart->done);
}

static bool follow(struct thread *thread, enum restart_stop stop)
{
    struct restart *restart = thread->restart;
    if (restart->done != NOTHING_DONE && !restart->part)
        return true; /* It has not been resumed since. */
    bool is_overdue = restart_is_overdue(thread);
    restart->entered_ns = 0;
    if (!take_result(thread, present_result(thread), stop)) {
        restart_forget(thread);
    } else if (is_overdue) {
        give_up(thread, blocked_call_timeout_error(&restart->blocked));
    } else if (restart->done == NOTHING_DONE && thread_pc(thread) == restart->blocked.call.pc) {
        host_restart_syscall(thread->tid, &restart->blocked.call);
        thread->registers.loaded = 0;
    }
    return thread->restart;
}

bool restart_note_stop(struct thread *thread, enum restart_stop stop)
{
    if (thread->restart && is_at_call(thread))
        return !follow(thread, stop);
    restart_forget(thread);
    return stop == RESTART_AT_OTHER || !begin(thread);
}

static void watch_deadline(struct control *control, const struct restart *restart)
{
    struct loop_timer *timer = &control->restart_timer;
    uint64_t now = clock_ns(CLOCK_MONOTONIC), due = MAX(deadline_ns(restart), now);
    if (!loop_timer_is_running(timer) || due < timer->deadline_ns)
        loop_start_timer(control->loop, timer, due - now);
}

bool restart_note_entry(struct thread *thread)
{
    struct restart *restart = thread->restart;
    sleep_note_see_entry(thread);
    if (!restart || !is_at_call(thread)) {
        restart_forget(thread);
        return true;
    }
    /* ARM's kernel turns to restart_syscall only after the last stop before this one. */
    const struct arch *arch = thread->process->arch;
    uint64_t number;
    if (thread_read_named_register(thread, arch->syscall_number_name, &number) &&
        number == syscall_abi_of(arch)->restart_syscall) {
        host_replace_syscall(thread->tid, restart->blocked.call.number);
        thread->registers.loaded = 0;
    }
    restart->must_see_entry = false;
    restart->entered_ns = clock_ns(CLOCK_MONOTONIC);
    if (restart->has_deadline)
        watch_deadline(thread->process->control, restart);
    else if (!restart->part)
        restart_forget(thread);
    return false;
}

static bool begin_part(struct thread *thread)
{
    struct restart *restart = thread->restart;
    struct caller caller = thread_as_caller(thread);
    struct syscall rest;
    if (present_result(thread) != restart->done || /* The client has changed it. */
        !blocked_call_make_rest(&caller, &restart->blocked, (uint64_t)restart->done, &rest))
        return false;
    restart->part = journal_add_transfer(&(struct journal_transfer){
        (uint64_t)thread->tid, restart->blocked.call, restart->done, .total = -1 });
    if (restart->part)
        host_begin_syscall(thread->tid, &rest);
    thread->registers.loaded = 0;
    return restart->part;
}

/* Gives the call only the time that is left, so that it ends on time without dwstub. The kernel
 * preserves the timeout's register and nobody will put it back, so this is only for the C library's
 * wrappers, which do not use it again. */
static void shorten_wait(struct thread *thread)
{
    struct restart *restart = thread->restart;
    struct blocked_call *blocked = &restart->blocked;
    if (!restart->has_deadline || blocked->row->timeout != TIMEOUT_MILLISECONDS ||
        !space_is_in_c_library(thread->process->space, thread->tid, blocked->call.pc))
        return;
    uint64_t now = clock_ns(CLOCK_MONOTONIC), deadline = MAX(deadline_ns(restart), now);
    uint64_t left_ms = (deadline - now + NS_PER_MS - 1) / NS_PER_MS;
    size_t index = blocked->row->timeout_argument;
    if (!thread_write_named_register(
            thread, syscall_abi_of(thread->process->arch)->arguments[index], left_ms))
        return;
    blocked->arguments[index] = blocked->call.arguments[index] = left_ms;
    blocked->timeout_ns = deadline - now;
    restart->began_ns = now;
}

void restart_prepare(struct thread *thread)
{
    const struct restart *restart = thread->restart;
    if (!restart || restart->entered_ns)
        return;
    if (!is_at_call(thread))
        restart_forget(thread);
    else if (signals_take_effect(thread))
        give_up(thread, EINTR);
    else if (restart->done == NOTHING_DONE)
        shorten_wait(thread);
    else if (!restart->part && !begin_part(thread))
        restart_forget(thread);
}

bool restart_is_repeating(struct thread *thread)
{
    return thread->restart && is_at_call(thread) &&
           thread_pc(thread) != thread->restart->blocked.call.pc;
}

bool restart_is_overdue(const struct thread *thread)
{
    const struct restart *restart = thread->restart;
    return restart && restart->has_deadline && restart->entered_ns &&
           clock_ns(CLOCK_MONOTONIC) >= deadline_ns(restart);
}

void restarts_check_deadlines(struct loop_timer *timer)
{
    struct control *control = CONTAINER_OF(timer, struct control, restart_timer);
    for (struct thread *thread = control->threads; thread; thread = thread->hh.next) {
        const struct restart *restart = thread->restart;
        if (restart_is_overdue(thread))
            thread_changed(thread);
        else if (restart && restart->has_deadline && restart->entered_ns)
            watch_deadline(control, restart);
    }
    control_wake(control);
}

/* What a wait needs if it would end late by itself. A debugger's user expects it to be gone after a
 * detach, so that stays only for a wait whose time is up. */
static enum restart_need need_of_wait(const struct thread *thread)
{
    const struct restart *restart = thread->restart;
    const struct control *control = thread->process->control;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (!restart->has_deadline ||
        (restart->entered_ns ?: now) - restart->began_ns <= HARMLESS_DELAY_NS)
        return RESTART_NEEDS_NOTHING;
    if (control->spares_sleepers && !control->is_pressed)
        return RESTART_NEEDS_END;
    return now >= deadline_ns(restart) ? RESTART_NEEDS_MOMENT : RESTART_NEEDS_NOTHING;
}

/* On ARM only dwstub can turn the restart back into EINTR, should a signal be waiting. */
enum restart_need restart_need(const struct thread *thread)
{
    const struct restart *restart = thread->restart;
    if (!restart)
        return RESTART_NEEDS_NOTHING;
    enum restart_need need =
        restart->done == NOTHING_DONE ? need_of_wait(thread) : RESTART_NEEDS_END;
    if (need != RESTART_NEEDS_NOTHING)
        return need;
    if (restart->must_see_entry)
        return RESTART_NEEDS_MOMENT;
    if (restart->entered_ns || !thread->process->arch->rewinds_syscalls_early)
        return RESTART_NEEDS_NOTHING;
    struct procfs_status status;
    bool has_signal = thread->state == THREAD_STOPPED
                          ? procfs_read_status(thread->tid, &status) && status.deliverable_signals
                          : thread->state == THREAD_RUNNING;
    return has_signal ? RESTART_NEEDS_MOMENT : RESTART_NEEDS_NOTHING;
}
