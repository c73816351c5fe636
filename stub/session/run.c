#include "stub/session/run.h"

#include "base/alloc.h"
#include "stub/control/signals.h"
#include "stub/session/leak_checker.h"
#include "stub/session/presence.h"
#include "stub/session/records.h"
#include "stub/snapshot/take.h"

struct posted_event {
    struct loop_task task;
    struct session *session;
    struct event event;
    uint64_t image_id; /* The process's, at the event; 0 if it has gone. */
};

/* An event can be overtaken by a detach and a new attach. */
static bool concerns(const struct posted_event *posted, const struct program *program)
{
    uint64_t image_id = program->snapshot.image_id;
    if (program->pid != posted->event.pid || !program_takes_hooks(program))
        return false;
    if (posted->event.kind == EVENT_PROCESS_EXITED || posted->event.kind == EVENT_DETACHED_EXITED)
        return true;
    if (!program_is_traced(program))
        return false;
    if (posted->event.kind == EVENT_EXEC)
        return posted->image_id > image_id;
    return posted->image_id == image_id;
}

static void deliver(struct loop_task *task)
{
    AUTO_FREE struct posted_event *posted = CONTAINER_OF(task, struct posted_event, task);
    struct program *program = posted->session->programs;
    while (program && !concerns(posted, program))
        program = program->next;
    if (!program)
        return;
    records_drain(program);
    program->state = PROGRAM_STOPPED;
    session_begin_work(posted->session, posted->event.kind == EVENT_EXEC);
    posted->session->ops->event(program, &posted->event);
}

static void take_events(struct control_client *client)
{
    struct session *session = CONTAINER_OF(client, struct session, client);
    struct control *control = session->bridge->control;
    for (struct event event; control_next_event(control, &event);) {
        control_await_event(control); /* A process that is stopped can still be killed. */
        if (event.tid == session->bridge->borrowed.tid && event.kind <= EVENT_BREAKPOINT) {
            session->bridge->borrowed.event = event;
            continue;
        }
        const struct process *process = control_find_process(control, event.pid);
        struct posted_event *posted = NEW(struct posted_event);
        *posted = (struct posted_event){
            { .run = deliver }, session, event, process ? process->image_id : 0
        };
        loop_post(session->bridge->worker->loop, &posted->task);
    }
}

struct start {
    struct program *program;
    const struct launch *launch;
};

static void adopt(struct program *program, struct process *process)
{
    const struct thread *first = process_next_thread(process, NULL);
    program->pid = program->snapshot.pid = process->pid;
    program->was_attached = process->attached;
    program->is_job_stopped = first && first->stop_place == IN_GROUP_STOP;
    snapshot_bind(&program->snapshot, process);
}

static void on_started(struct operation *operation, struct process *process, struct error *error)
{
    struct bridge *bridge = bridge_of(operation);
    if (process) {
        adopt(((struct start *)bridge->argument)->program, process);
        control_await_event(bridge->control);
    }
    bridge_finish(bridge, error);
}

static struct error *begin(struct bridge *bridge, void *argument)
{
    const struct start *start = argument;
    struct session *session = start->program->session;
    session->client.events_ready = take_events;
    bridge->control->client = &session->client;
    struct operation *operation = bridge_defer(bridge, on_started);
    if (start->launch)
        return control_launch(bridge->control, start->launch, operation);
    struct process *traced = control_find_process(bridge->control, start->program->pid);
    if (!traced)
        return control_attach(bridge->control, start->program->pid, operation);
    on_started(operation, traced, NULL);
    return NULL;
}

static struct error *find(struct bridge *bridge, void *argument)
{
    struct program *program = ((struct start *)argument)->program;
    struct process *process = control_find_process(bridge->control, program->pid);
    if (!process)
        return error_new(ERROR_NOT_FOUND, "process %d has exited", program->pid);
    adopt(program, process);
    return NULL;
}

static struct error *open_by(bridge_function *function, struct start start, struct program **opened)
{
    struct error *error = bridge_call(start.program->session->bridge, function, &start);
    if (error)
        program_free(start.program);
    else
        start.program->has_just_launched = start.program->is_new = start.program->is_child =
            start.launch;
    *opened = error ? NULL : start.program;
    return error;
}

struct error *session_attach(struct session *session, pid_t pid, struct program **program)
{
    return open_by(begin, (struct start){ .program = program_new(session, pid, PROGRAM_STOPPED) },
                   program);
}

struct error *session_launch(struct session *session, const struct launch *launch,
                             struct program **program)
{
    return open_by(begin, (struct start){ program_new(session, 0, PROGRAM_STOPPED), launch },
                   program);
}

struct error *program_open_traced(struct session *session, pid_t pid, enum program_state state,
                                  struct program **program)
{
    return open_by(find, (struct start){ .program = program_new(session, pid, state) }, program);
}

static struct error *set_policy(struct bridge *bridge, void *policy)
{
    bridge->control->policy = *(struct policy *)policy;
    return NULL;
}

void session_set_policy(struct session *session, struct policy policy)
{
    error_free(bridge_call(session->bridge, set_policy, &policy));
}

static struct error *reset_client(struct bridge *bridge, void *argument UNUSED)
{
    control_reset_client(bridge->control);
    return NULL;
}

void session_reset_client(struct session *session)
{
    error_free(bridge_call(session->bridge, reset_client, NULL));
}

static struct error *resume(struct process *process, void *argument UNUSED)
{
    FOR_EACH_THREAD(thread, process)
    {
        /* A breakpoint that has been set where a step ended is behind the thread. */
        if (thread->last_event.kind == EVENT_STEPPED)
            thread_skip_hit(thread);
        if (thread->last_event.kind == EVENT_SIGNAL && !signals_owed(thread))
            error_free(thread_resume(thread, (struct resume){ .intent = INTENT_CONTINUE }));
    }
    process_continue(process);
    return NULL;
}

void program_resume(struct program *program)
{
    if (program->state != PROGRAM_PATCHED) {
        program->state = PROGRAM_RUNNING;
        error_free(program_call(program, resume, NULL));
    }
    presence_relax(program);
    session_begin_work(program->session, program->session->probes);
}

struct leak_question {
    const struct event *event;
    bool starts;
};

static struct error *stop_for_leak_check(struct process *process, void *argument)
{
    struct leak_question *question = argument;
    struct thread *starter = control_find_thread(process->control, question->event->tid);
    question->starts = starter && thread_starts_leak_check(starter, question->event->syscall);
    if (!question->starts)
        return NULL;
    FOR_EACH_THREAD(thread, process)
    {
        thread_request_stop(thread);
        thread_stop_sleeper(thread);
    }
    return NULL;
}

bool program_starts_leak_check(struct program *program, const struct event *event)
{
    struct leak_question question = { .event = event };
    if (event->kind == EVENT_SYSCALL_ENTRY)
        error_free(program_call(program, stop_for_leak_check, &question));
    return question.starts;
}

/* Every thread is asked, since any one of them may exit first. */
static struct error *interrupt(struct process *process, void *argument UNUSED)
{
    FOR_EACH_THREAD(thread, process)
    thread_request_stop(thread);
    return NULL;
}

void program_interrupt(struct program *program)
{
    error_free(program_call(program, interrupt, NULL));
}

static struct error *detach(struct bridge *bridge, void *pid)
{
    struct process *process = control_find_process(bridge->control, *(pid_t *)pid);
    if (process)
        process_detach(process, bridge_defer(bridge, NULL));
    return NULL;
}

struct error *session_detach(struct session *session, pid_t pid)
{
    return bridge_call(session->bridge, detach, &pid);
}

static struct error *kill_process(struct bridge *bridge, void *pid)
{
    struct process *process = control_find_process(bridge->control, *(pid_t *)pid);
    return process ? process_kill(process, bridge_defer(bridge, NULL)) : NULL;
}

struct error *session_kill(struct session *session, pid_t pid)
{
    return bridge_call(session->bridge, kill_process, &pid);
}

struct access {
    pid_t tid;
    uint64_t place; /* An address, or a register's number. */
    const void *bytes;
    size_t size;
    siginfo_t *info;
};

static struct error *write_memory(struct process *process, void *argument)
{
    const struct access *access = argument;
    return process_write_memory(process, access->place, access->bytes, access->size);
}

struct error *program_write(struct program *program, uint64_t address, const void *bytes,
                            size_t size)
{
    snapshot_forget_pages(&program->snapshot);
    return program_call(program, write_memory,
                        &(struct access){ .place = address, .bytes = bytes, .size = size });
}

static struct error *access_thread(struct process *process, void *argument)
{
    const struct access *access = argument;
    struct thread *thread = control_find_thread(process->control, access->tid);
    if (!thread)
        return error_new(ERROR_NOT_FOUND, "the thread has exited");
    return access->info ? thread_read_siginfo(thread, access->info)
                        : thread_write_registers(thread, (unsigned)access->place, 1, access->bytes);
}

struct error *program_write_register(struct program *program, pid_t tid, const struct reg *reg,
                                     const void *bytes)
{
    struct snapshot_thread *thread;
    TRY(program_find_thread(program, tid, &thread));
    thread->registers.loaded = 0;
    return program_call(program, access_thread,
                        &(struct access){ tid, reg->number, .bytes = bytes });
}

static struct error *skip_hit(struct process *process, void *tid)
{
    struct thread *thread = control_find_thread(process->control, *(pid_t *)tid);
    if (thread)
        thread_skip_hit(thread);
    return NULL;
}

struct error *program_move_thread(struct program *program, pid_t tid, uint64_t pc)
{
    TRY(program_write_register(program, tid, program->snapshot.layout->pc, &pc));
    return program_call(program, skip_hit, &tid);
}

struct error *program_read_siginfo(struct program *program, pid_t tid, siginfo_t *info)
{
    return program_call(program, access_thread, &(struct access){ tid, .info = info });
}
