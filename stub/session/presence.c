#include "stub/session/presence.h"

#include "base/alloc.h"
#include "stub/linux/departure.h"
#include "stub/session/heirs.h"
#include "stub/session/jumps.h"
#include "stub/session/libraries.h"
#include "stub/session/loop_thread.h"
#include "stub/session/records.h"
#include "stub/session/remappings.h"
#include "stub/session/run.h"
#include "stub/session/watcher.h"
#include "stub/snapshot/take.h"

#define UPKEEP_PERIOD_NS (50 * NS_PER_MS)
#define EXEC_PATIENCE_NS NS_PER_S

enum {
    FAILED_ATTACHES_TO_TELL = 4, /* Fewer may be those to a process that is exiting. */
};

struct presence {
    struct program *program;
    struct loop_timer upkeep;
    struct loop_watch departure;
    uint64_t exec_due_ns;
    bool has_sleepers;      /* It may have threads that are still traced, to spare them a stop. */
    unsigned seccomp_level; /* At the start. */
    bool has_told_of_silence;
    unsigned failed_attaches;
    uint64_t upkeep_count;

    /* The visit in hand. */
    enum visit {
        VISIT_TRACES,
        VISIT_APPLIES,
        VISIT_MOVES,
        VISIT_FINDS_EXEC,
    } visit;
    struct patcher *patcher;
    const UT_array *patches;
    struct pause pause;
    pid_t tid;
    uint64_t from, to;
    struct error *error;
};

static bool needs_tracer(const struct presence *presence)
{
    return presence->program->trap_count || clock_ns(CLOCK_MONOTONIC) < presence->exec_due_ns;
}

/* On the loop, from here to visit(). */

static void on_left(struct operation *operation, struct process *process UNUSED,
                    struct error *error)
{
    struct presence *presence = bridge_of(operation)->argument;
    error_free(error);
    bridge_finish(bridge_of(operation), TAKE(presence->error));
}

static void leave(struct presence *presence, struct process *process, struct error *error)
{
    presence->error = error;
    presence->program->state = PROGRAM_PATCHED;
    presence->has_sleepers = true;
    process_detach(process, bridge_defer(presence->program->session->bridge, on_left));
}

static void end_work(struct program *program, struct process *process, struct error *error)
{
    if (process)
        snapshot_bind(&program->snapshot, process);
    if (process && program->state == PROGRAM_PATCHED)
        leave(program->presence, process, error);
    else
        bridge_finish(program->session->bridge, error);
}

static void on_applied(struct patcher *patcher, struct process *process, struct error *error)
{
    patcher_rest(patcher);
    end_work(CONTAINER_OF(patcher, struct jumps, patcher)->program, process, error);
}

static void move_thread(struct pause *pause)
{
    struct presence *presence = CONTAINER_OF(pause, struct presence, pause);
    struct process *process = pause->process;
    struct thread *thread = process ? control_find_thread(process->control, presence->tid) : NULL;
    if (thread && thread->state == THREAD_ASLEEP) {
        thread_stop_sleeper(thread);
        pause_renew(pause);
        return;
    }
    if (thread && thread_pc(thread) == presence->from)
        thread_set_pc(thread, presence->to);
    pause_end(pause);
    end_work(presence->program, process, NULL);
}

static void abandon_work(struct bridge *bridge)
{
    struct presence *presence = bridge->argument;
    patcher_rest(presence->patcher);
    pause_end(&presence->pause);
}

static void begin_work(struct presence *presence, struct process *process)
{
    presence->program->session->bridge->abandon = abandon_work;
    presence->patcher->done = on_applied;
    presence->pause.ready = move_thread;
    if (presence->visit == VISIT_APPLIES)
        patcher_apply(presence->patcher, process, presence->patches);
    else
        process_pause(process, &presence->pause);
}

static void on_attached(struct operation *operation, struct process *process, struct error *error)
{
    struct presence *presence = bridge_of(operation)->argument;
    struct program *program = presence->program;
    if (!process || presence->visit == VISIT_FINDS_EXEC) {
        bridge_finish(bridge_of(operation), error);
    } else if (memory_reader_is_over(program->snapshot.memory)) {
        leave(presence, process,
              error_new(ERROR_NOT_FOUND, "process %d has called exec", program->pid));
    } else {
        snapshot_bind(&program->snapshot, process);
        if (presence->visit != VISIT_TRACES)
            begin_work(presence, process);
        process_continue(process);
        control_await_event(process->control);
        if (presence->visit == VISIT_TRACES)
            bridge_finish(bridge_of(operation), NULL);
    }
}

static struct error *begin_visit(struct bridge *bridge, void *argument)
{
    struct presence *presence = argument;
    struct operation *operation = bridge_defer(bridge, on_attached);
    if (presence->program->state == PROGRAM_PATCHED)
        return control_attach(bridge->control, presence->program->pid, operation);
    struct process *process;
    TRY(program_find_process(presence->program, &process));
    begin_work(presence, process);
    return NULL;
}

static void detach_at_once(struct operation *operation, struct process *process,
                           struct error *error)
{
    if (process)
        process_detach(process, bridge_defer(bridge_of(operation), NULL));
    else
        bridge_finish(bridge_of(operation), error);
}

/* Any detach closes the windows that have no owner. */
static struct error *sweep(struct bridge *bridge, void *pid)
{
    struct process *process = control_find_process(bridge->control, *(pid_t *)pid);
    struct operation *operation = bridge_defer(bridge, detach_at_once);
    if (!process)
        return control_attach(bridge->control, *(pid_t *)pid, operation);
    detach_at_once(operation, process, NULL);
    return NULL;
}

static struct error *rewind_threads(struct process *process, void *argument UNUSED)
{
    process_leave_trampolines(process);
    return NULL;
}

static struct error *begin_leaving(struct bridge *bridge UNUSED, void *argument)
{
    struct presence *presence = argument;
    struct process *process;
    TRY(program_find_process(presence->program, &process));
    leave(presence, process, NULL);
    return NULL;
}

static void release_sleepers(struct presence *presence)
{
    if (presence->has_sleepers && presence->program->state == PROGRAM_PATCHED)
        presence->has_sleepers = !loop_thread_release_sleepers();
}

static struct error *visit(struct presence *presence, enum visit purpose)
{
    presence->visit = purpose;
    struct error *error = bridge_call(presence->program->session->bridge, begin_visit, presence);
    error_free(TAKE(presence->error));
    return error;
}

struct error *presence_trace(struct program *program)
{
    if (program->state != PROGRAM_PATCHED)
        return NULL;
    TRY(visit(program->presence, VISIT_TRACES));
    program->state = PROGRAM_RUNNING;
    return NULL;
}

struct error *presence_expect_exec(struct program *program)
{
    program->presence->exec_due_ns = clock_ns(CLOCK_MONOTONIC) + EXEC_PATIENCE_NS;
    return presence_trace(program);
}

struct error *presence_apply(struct program *program, struct patcher *patcher,
                             const UT_array *patches)
{
    program->presence->patcher = patcher;
    program->presence->patches = patches;
    struct error *error = visit(program->presence, VISIT_APPLIES);
    release_sleepers(program->presence);
    return error;
}

struct error *presence_move_thread(struct program *program, pid_t tid, uint64_t from, uint64_t to)
{
    program->presence->tid = tid;
    program->presence->from = from;
    program->presence->to = to;
    return visit(program->presence, VISIT_MOVES);
}

void presence_relax(struct program *program)
{
    struct presence *presence = program->presence;
    if (!presence)
        return;
    if (program->state == PROGRAM_RUNNING && !needs_tracer(presence))
        error_free(bridge_call(program->session->bridge, begin_leaving, presence));
    release_sleepers(presence);
}

/* The front end may close the program. */
static void tell(struct program *program, struct event event)
{
    records_drain(program);
    event.pid = event.tid = program->pid;
    program->state = PROGRAM_STOPPED;
    session_begin_work(program->session, event.kind == EVENT_EXEC);
    program->session->ops->event(program, &event);
}

static void notice_unseen_exec(struct presence *presence)
{
    struct program *program = presence->program;
    AUTO_ERROR struct error *error = visit(presence, VISIT_FINDS_EXEC);
    if (!error) {
        probes_tell_missed(program, "the process called exec unseen, so the new program's first "
                                    "hits may have been missed");
        tell(program, (struct event){ .kind = EVENT_EXEC });
    } else if (++presence->failed_attaches == FAILED_ATTACHES_TO_TELL) {
        AUTO_FREE char *what = xasprintf("the process has called exec, and the new program is not "
                                         "probed: %s",
                                         error->message);
        probes_tell_missed(program, what);
    }
}

/* It can be attached to again once the debugger has gone. */
static void repair_after_debugger(struct program *program)
{
    struct jumps *jumps = program->jumps;
    struct channel_sign *sign =
        jumps->patcher.channel ? &channel_shared(jumps->patcher.channel)->sign : NULL;
    struct procfs_status status;
    if (!sign || !sign->was_disturbed)
        return;
    program->lost_at_ns = clock_ns(CLOCK_MONOTONIC);
    if (!program->was_disturbed)
        probes_tell_missed(program, "until the debugger that has attached lets go, hits are missed "
                                    "where it has breakpoints or steps");
    program->was_disturbed = jumps->has_changed = true;
    if (!procfs_read_status(program->snapshot.live_tid, &status) || status.tracer)
        return;
    sign->was_disturbed = program->was_disturbed = false;
    session_begin_work(program->session, true);
    error_free(program_arm(program));
}

/* It grows with each filter. */
static unsigned seccomp_level(const struct program *program)
{
    struct procfs_status status;
    return procfs_read_status(program->snapshot.live_tid, &status)
               ? status.seccomp + status.seccomp_filters
               : 0;
}

/* A child makes itself known by its id, which takes a system call. */
static void tell_if_children_go_unseen(struct presence *presence)
{
    struct program *program = presence->program;
    struct channel *channel = program->jumps->patcher.channel;
    if (presence->has_told_of_silence || !program->session->ops->forked || !channel ||
        !channel_shared(channel)->is_quiet)
        return;
    presence->has_told_of_silence = true;
    probes_tell_missed(program, "new children are not probed, since a seccomp filter could punish "
                                "the system calls by which they are noticed");
}

static void keep_up(struct loop_timer *timer)
{
    struct presence *presence = CONTAINER_OF(timer, struct presence, upkeep);
    struct program *program = presence->program;
    loop_start_timer(program->session->bridge->worker->loop, timer, UPKEEP_PERIOD_NS);
    presence_relax(program);
    if (seccomp_level(program) > presence->seccomp_level)
        jumps_silence(program->jumps);
    tell_if_children_go_unseen(presence);
    if (__builtin_popcountll(++presence->upkeep_count) ==
        1) /* They are mostly made at the start. */
        remappings_report(program);
    if (program->state != PROGRAM_PATCHED)
        return;
    if (!departure_is_over(presence->departure.fd, program->pid)) {
        if (!memory_reader_is_over(program->snapshot.memory))
            repair_after_debugger(program);
        else if (presence->failed_attaches < FAILED_ATTACHES_TO_TELL)
            notice_unseen_exec(presence);
    } else if (!program->is_child) { /* Run control tells of a child's exit. */
        tell(program,
             (struct event){ EVENT_PROCESS_EXITED,
                             .status = departure_status(presence->departure.fd, program->pid) });
    }
}

static void on_departure(struct loop_watch *watch, short revents UNUSED)
{
    struct presence *presence = CONTAINER_OF(watch, struct presence, departure);
    loop_remove_watch(presence->program->session->bridge->worker->loop, watch);
    keep_up(&presence->upkeep);
}

static void on_records(struct channel_reader *reader)
{
    records_drain(CONTAINER_OF(reader, struct jumps, reader)->program);
}

struct error *presence_begin(struct program *program)
{
    struct loop *loop = program->session->bridge->worker->loop;
    if (program->session->means == HOOKS_BY_TRAPS || program->presence)
        return NULL;
    struct presence *presence = program->presence = NEW(struct presence);
    *presence = (struct presence){
        program,
        .upkeep.expired = keep_up,
        .seccomp_level = seccomp_level(program),
        .departure = { departure_open(program->pid), POLLIN, .ready = on_departure },
    };
    if (presence->departure.fd >= 0)
        loop_add_watch(loop, &presence->departure);
    loop_start_timer(loop, &presence->upkeep, UPKEEP_PERIOD_NS);
    struct procfs_status status;
    program->inner_pid = procfs_read_status(program->pid, &status) && status.inner_tid
                             ? status.inner_tid
                             : program->pid;
    program->clock_offset_ns =
        procfs_clock_offset_ns(program->snapshot.live_tid) - procfs_clock_offset_ns(getpid());
    return jumps_open(program, on_records);
}

struct error *presence_adopt(struct program *ancestor, pid_t pid, struct program **program)
{
    bool shares_memory = heir_shares_memory(ancestor, pid);
    TRY(session_attach(ancestor->session, pid, program));
    (*program)->was_attached = ancestor->was_attached;
    if (!shares_memory)
        return program_call(*program, rewind_threads, NULL);
    program_resume(TAKE(*program));
    return NULL;
}

/* A process that is exiting has no executable. */
static bool has_called_exec_unseen(const struct program *program)
{
    if (program->state != PROGRAM_PATCHED || !memory_reader_is_over(program->snapshot.memory) ||
        departure_is_over(program->presence->departure.fd, program->pid))
        return false;
    AUTO_FREE char *executable = procfs_read_link(program->pid, "exe");
    return executable;
}

void presence_end(struct program *program)
{
    struct presence *presence = program->presence;
    struct channel *channel = presence ? program->jumps->patcher.channel : NULL;
    watchers_drain(program);
    if (!presence)
        return;
    loop_stop_timer(program->session->bridge->worker->loop, &presence->upkeep);
    loop_remove_watch(program->session->bridge->worker->loop, &presence->departure);
    if (!channel)
        return;
    remappings_report(program);
    jumps_shut_gates(program->jumps);
    records_drain(program);
    channel_abandon(channel);
    if (!presence->failed_attaches && has_called_exec_unseen(program))
        probes_tell_missed(program, "the process has just called exec, and the new program was "
                                    "not probed");
    AUTO_ARRAY UT_array patched = ARRAY_OF(pid_t);
    if (!memory_reader_is_over(program->snapshot.memory))
        utarray_push_back(&patched, &program->pid);
    heirs_list(program, &patched);
    ARRAY_EACH(pid_t, pid, &patched)
        error_free(bridge_call_last(program->session->bridge, sweep, pid));
    records_drain(program);
}

void presence_free(struct program *program)
{
    AUTO_FREE struct presence *presence = TAKE(program->presence);
    if (!presence)
        return;
    loop_stop_timer(program->session->bridge->worker->loop, &presence->upkeep);
    loop_remove_watch(program->session->bridge->worker->loop, &presence->departure);
    cleanup_close(&presence->departure.fd);
    records_forget_threads(program);
    jumps_free(TAKE(program->jumps));
}
