#include "stub/session/vigil.h"

#include "base/alloc.h"
#include "stub/session/leak_checker.h"

static void free_task(struct loop_task *task)
{
    free(task);
}

void vigil_wake_worker(struct vigil *vigil)
{
    struct loop_task *task = NEW(struct loop_task);
    task->run = free_task;
    loop_post(vigil->session->bridge->worker->loop, task);
}

void vigil_resume(struct vigil *vigil, pid_t tid)
{
    struct thread *thread = control_find_thread(vigil->session->bridge->control, tid);
    if (thread && thread->resume.intent == INTENT_STOP)
        error_free(
            thread_resume(thread, (struct resume){ INTENT_CONTINUE,
                                                   .signal = event_signal(&thread->last_event) }));
}

static void let_go(struct vigil *vigil, struct process *process, const char *reason)
{
    vigil->has_let_go(process->pid, reason);
    FOR_EACH_THREAD(thread, process)
    thread_stop_sleeper(thread); /* A sleeper would stay traced. */
    process_detach(process, NULL);
}

static void begin(struct vigil *vigil, struct process *process)
{
    if (!process)
        return;
    if (process->lacks_privileges) {
        let_go(vigil, process, "its new program would run without its privileges");
        return;
    }
    process_await_leak_check(process);
    if (vigil->ops) {
        utarray_push_back(&vigil->pids, &process->pid);
        if (vigil->ops->began)
            vigil->ops->began(vigil, process);
    }
    process_continue(process);
}

static void end(struct vigil *vigil, pid_t pid)
{
    for (unsigned i = utarray_len(&vigil->pids); i-- > 0;) {
        if (*ARRAY_AT(pid_t, &vigil->pids, i) != pid)
            continue;
        utarray_erase(&vigil->pids, i, 1);
        if (vigil->ops->ended)
            vigil->ops->ended(vigil, pid);
        return;
    }
}

static void note_exit(struct vigil *vigil, const struct event *event)
{
    end(vigil, event->pid);
    if (event->pid == vigil->first_pid) {
        vigil->first_status = event->status;
        vigil->first_has_exited = true;
    }
}

static void handle(struct vigil *vigil, struct control *control, const struct event *event)
{
    struct thread *thread = control_find_thread(control, event->tid);
    if (event->kind == EVENT_PROCESS_EXITED || event->kind == EVENT_DETACHED_EXITED) {
        note_exit(vigil, event);
    } else if (event->kind == EVENT_EXEC) {
        end(vigil, event->pid);
        begin(vigil, control_find_process(control, event->pid));
    } else if (event->kind == EVENT_FORK || event->kind == EVENT_VFORK) {
        begin(vigil, control_find_process(control, event->child_pid));
        vigil_resume(vigil, event->tid);
    } else if (thread && event->kind == EVENT_SYSCALL_ENTRY &&
               thread_starts_leak_check(thread, event->syscall)) {
        end(vigil, event->pid);
        let_go(vigil, thread->process, "LeakSanitizer is about to trace it");
    } else if (!thread || !vigil->ops || !vigil->ops->stopped(vigil, thread, event)) {
        vigil_resume(vigil, event->tid);
    }
}

static void take_events(struct control_client *client)
{
    struct vigil *vigil = CONTAINER_OF(client, struct vigil, client);
    struct control *control = vigil->session->bridge->control;
    bool has_exit = false;
    for (struct event event; control_next_event(control, &event);) {
        handle(vigil, control, &event);
        has_exit |= event.kind == EVENT_PROCESS_EXITED || event.kind == EVENT_DETACHED_EXITED;
        control_await_event(control);
    }
    bool has_ended = vigil->living && !utarray_len(&vigil->pids);
    vigil->living = utarray_len(&vigil->pids);
    if (has_exit || has_ended)
        vigil_wake_worker(vigil);
}

struct start {
    struct vigil *vigil;
    pid_t pid;
    const struct launch *launch;
};

static void on_started(struct operation *operation, struct process *process, struct error *error)
{
    struct bridge *bridge = bridge_of(operation);
    struct vigil *vigil = ((struct start *)bridge->argument)->vigil;
    if (process)
        vigil->first_pid = vigil->first_pid ?: process->pid;
    begin(vigil, process);
    vigil->living = utarray_len(&vigil->pids);
    control_await_event(bridge->control);
    bridge_finish(bridge, error);
}

static struct error *start(struct bridge *bridge, void *argument)
{
    const struct start *request = argument;
    struct vigil *vigil = request->vigil;
    struct control *control = bridge->control;
    vigil->pids.icd.sz = sizeof(pid_t);
    vigil->client.events_ready = take_events;
    control->client = &vigil->client;
    control->policy = POLICY_UNATTENDED;
    control->policy.quiet_signals = ~vigil->watched_signals;
    control->policy.events = EVENT_BIT(EVENT_EXEC) | EVENT_BIT(EVENT_DETACHED_EXITED);
    if (vigil->follows_children)
        control->policy.events |= EVENT_BIT(EVENT_FORK) | EVENT_BIT(EVENT_VFORK);
    struct operation *operation = bridge_defer(bridge, on_started);
    return request->launch ? control_launch(control, request->launch, operation)
                           : control_attach(control, request->pid, operation);
}

struct error *vigil_attach(struct vigil *vigil, pid_t pid)
{
    return bridge_call(vigil->session->bridge, start, &(struct start){ vigil, .pid = pid });
}

struct error *vigil_launch(struct vigil *vigil, const struct launch *launch)
{
    return bridge_call(vigil->session->bridge, start, &(struct start){ vigil, .launch = launch });
}

static void stop_watching(struct loop_task *task)
{
    struct vigil *vigil = CONTAINER_OF(task, struct vigil, ending);
    while (utarray_len(&vigil->pids))
        end(vigil, *ARRAY_AT(pid_t, &vigil->pids, utarray_len(&vigil->pids) - 1));
    array_free(&vigil->pids);
    vigil->ops = NULL;
    vigil->session->bridge->control->policy.events = EVENT_BIT(EVENT_DETACHED_EXITED);
    sem_post(&vigil->has_ended);
}

static struct error *detach_one(struct bridge *bridge, void *has_found)
{
    struct process *process = control_next_process(bridge->control, NULL);
    *(bool *)has_found = process;
    if (process)
        process_detach(process, bridge_defer(bridge, NULL));
    return NULL;
}

/* A bridge that has closed takes no calls, but has let the processes go itself. */
void vigil_end(struct vigil *vigil)
{
    struct bridge *bridge = vigil->session->bridge;
    if (!vigil->client.events_ready)
        return;
    sem_init(&vigil->has_ended, 0, 0);
    vigil->ending.run = stop_watching;
    loop_post(bridge->loop, &vigil->ending);
    while (sem_wait(&vigil->has_ended) != 0)
        continue;
    for (bool has_found = true; has_found && !bridge->is_closed;)
        error_free(bridge_call(bridge, detach_one, &has_found));
}
