#include "stub/dap/run.h"

#include "base/signals.h"
#include "stub/dap/breakpoints.h"
#include "stub/dap/program.h"
#include "stub/dap/request.h"
#include "stub/dap/signals.h"
#include "stub/dap/stack.h"

void run_apply_policy(struct dap_session *session)
{
    if (session->state != STATE_NO_PROGRAM)
        session->control->policy = (struct policy){
            .all_stop = true,
            .events = EVENT_BIT(EVENT_EXEC),
            .quiet_signals = ~session->stopping_signals,
            .dropped_signals = SIGNAL_BIT(SIGTRAP),
            .finishes_watched_accesses = true,
        };
}

/* Takes over `body`, which has the details. */
static void send_stopped(struct dap_session *session, const char *reason, json_t *body)
{
    session->state = STATE_STOPPED;
    json_object_update_new(body, json_pack("{s:s, s:i, s:b}", "reason", reason, "threadId",
                                           session->event.tid, "allThreadsStopped", true));
    dap_send_event(session, "stopped", body);
}

/* Every thread is asked, since any one of them may exit first. */
static void request_pause(struct process *process)
{
    FOR_EACH_THREAD(thread, process)
        thread_request_stop(thread);
}

static void resume(struct dap_session *session, struct process *process)
{
    FOR_EACH_THREAD(thread, process) {
        /* A breakpoint that has been set where a step ended is behind the thread. */
        if (thread->last_event.kind == EVENT_STEPPED)
            thread_skip_hit(thread);
        /* A trap that the program has built in is meant for its debugger, and would kill it. */
        if (thread->last_event.kind == EVENT_SIGNAL && thread->last_event.signal == SIGTRAP)
            error_free(thread_resume(thread, (struct resume){ .intent = INTENT_CONTINUE }));
    }
    stacks_forget(session);
    process_continue(process);
    control_await_event(session->control);
    if (session->paused_tid) /* It lost to an event that the client does not see. */
        request_pause(process);
    session->state = STATE_RUNNING;
}

static void begin_core(struct dap_session *session)
{
    json_t *body = json_object();
    ARRAY_EACH(const struct target_thread, thread, &session->target->threads) {
        if (thread->signal) {
            session->event =
                (struct event){ EVENT_SIGNAL, .tid = thread->thread.tid, .signal = thread->signal };
            signal_describe(body, thread->signal);
        }
    }
    send_stopped(session, session->event.signal ? "exception" : "entry", body);
}

/* A service must not wait for the editor. One that job control has stopped is waiting anyway. */
static bool runs_while_configured(const struct dap_session *session, const struct thread *first)
{
    const struct configuration *configuration = session->configuration;
    return configuration->kind == START_ATTACH && !configuration->stops_on_entry &&
           !(first && first->stop_place == IN_GROUP_STOP);
}

void run_begin(struct dap_session *session)
{
    struct process *process = dap_process(session);
    struct thread *first = process ? process_next_thread(process, NULL) : NULL;
    session->state = STATE_HELD;
    session->event =
        (struct event){ EVENT_STOPPED, .tid = first ? first->tid : session->target->default_tid };
    session->stop = (struct source_stop){ 0 };
    session->paused_tid = 0;
    run_apply_policy(session);
    if (session->pid)
        control_await_event(session->control); /* It may be killed while it is stopped. */
    if (!session->is_configured && !runs_while_configured(session, first))
        return;

    if (!session->pid)
        begin_core(session);
    else if (session->configuration->stops_on_entry)
        send_stopped(session, "entry", json_object());
    else if (process)
        resume(session, process);
}

static void report_exit(struct dap_session *session, int status)
{
    program_close(session);
    if (WIFSIGNALED(status))
        dap_say(session, "The program was ended by signal %d: %s", WTERMSIG(status),
                strsignal(WTERMSIG(status)));
    dap_send_event(session, "exited", json_pack("{s:i}", "exitCode", exit_code_of(status)));
    dap_send_event(session, "terminated", NULL);
}

/* NULL for a trap that nobody wants any more. */
static const char *explain_stop(struct dap_session *session, json_t *body)
{
    struct event *event = &session->event;
    if (event->kind == EVENT_SIGNAL) {
        signal_describe(body, event->signal);
        return "exception";
    }
    if (event->kind == EVENT_STOPPED) {
        if (control_find_thread(session->control, session->paused_tid))
            event->tid = session->paused_tid;
        return "pause";
    }
    const char *reason = breakpoints_explain(session, body);
    if (step_has_ended(session->step, event, &session->stop))
        return reason ?: "step";
    return reason;
}

static void handle_stop(struct dap_session *session, struct process *process,
                        const struct event *event)
{
    session->event = *event;
    session->stop = (struct source_stop){ 0 };
    json_auto_t *body = json_object();
    const char *reason = explain_stop(session, body);
    if (!reason) {
        resume(session, process);
        return;
    }
    step_free(TAKE(session->step));
    session->paused_tid = 0;
    stacks_forget(session);
    error_free(placer_update(&session->placer)); /* It fails only for a process that is dying. */
    program_output_flush(&session->output);
    threads_announce(session);
    send_stopped(session, reason, json_incref(body));
    control_await_event(session->control);
}

static void handle_exec(struct dap_session *session, struct process *process)
{
    AUTO_ERROR struct error *error = program_follow_exec(session, process);
    if (!error) {
        resume(session, process);
        return;
    }
    dap_say(session, "Detaching, as the new program cannot be read: %s", error->message);
    program_close(session);
    process_detach(process, NULL);
    dap_send_event(session, "terminated", NULL);
}

static void on_events(struct control_client *client)
{
    struct dap_session *session = CONTAINER_OF(client, struct dap_session, client);
    for (struct event event; control_next_event(session->control, &event);) {
        struct process *process = dap_process(session);
        if (session->state == STATE_NO_PROGRAM)
            continue;
        if (event.kind == EVENT_PROCESS_EXITED && event.pid == session->pid)
            report_exit(session, event.status);
        else if (!process)
            control_await_event(session->control);
        else if (event.kind == EVENT_EXEC)
            handle_exec(session, process);
        else if (session->state == STATE_RUNNING)
            handle_stop(session, process, &event);
    }
}

void run_init(struct dap_session *session)
{
    session->client.events_ready = on_events;
    session->control->client = &session->client;
    session->stopping_signals = signals_stopping_by_default();
}

static struct error *continue_all(struct dap_session *session, json_t *arguments UNUSED,
                                  json_t *body)
{
    if (session->state != STATE_RUNNING)
        resume(session, dap_process(session));
    json_object_set_new(body, "allThreadsContinued", json_true());
    return NULL;
}

static struct error *pause_all(struct dap_session *session, json_t *arguments, json_t *body UNUSED)
{
    uint64_t tid = 0;
    TRY(DAP_READ(arguments, OPTIONAL("threadId", &tid)));
    if (session->state != STATE_RUNNING)
        return NULL;
    session->paused_tid = tid <= INT_MAX && tid ? (pid_t)tid : session->pid;
    request_pause(dap_process(session));
    return NULL;
}

/* The thread is at the start of the inlined function already. */
static void enter_inlined_call(struct dap_session *session, struct thread *thread)
{
    uint64_t pc = thread_pc(thread);
    stacks_forget(session);
    session->stop = source_stop_at(modules_find(session->target->modules, pc), pc,
                                   session->stop.hidden_frames - 1);
    send_stopped(session, "step", json_object());
}

static struct error *step(struct dap_session *session, json_t *arguments, enum step_kind by_line,
                          enum step_kind by_instruction)
{
    uint64_t tid = 0;
    const char *granularity = "line";
    TRY(DAP_READ(arguments, REQUIRED("threadId", &tid), OPTIONAL("granularity", &granularity)));
    struct thread *thread =
        tid <= INT_MAX ? control_find_thread(session->control, (pid_t)tid) : NULL;
    if (!thread)
        return error_new(ERROR_NOT_FOUND, "there is no thread %ju", (uintmax_t)tid);

    enum step_kind kind = strcmp(granularity, "instruction") == 0 ? by_instruction : by_line;
    struct source_stop from = stack_stop_of(session, thread->tid);
    if (kind == STEP_IN && from.hidden_frames > 0 && thread_registers(thread)) {
        enter_inlined_call(session, thread);
        return NULL;
    }
    TRY(step_start(session->target, thread, kind, from, &session->step));
    resume(session, thread->process);
    return NULL;
}

static struct error *next(struct dap_session *session, json_t *arguments, json_t *body UNUSED)
{
    return step(session, arguments, STEP_OVER, STEP_OVER_INSTRUCTION);
}

static struct error *step_in(struct dap_session *session, json_t *arguments, json_t *body UNUSED)
{
    return step(session, arguments, STEP_IN, STEP_IN_INSTRUCTION);
}

static struct error *step_out(struct dap_session *session, json_t *arguments, json_t *body UNUSED)
{
    return step(session, arguments, STEP_OUT, STEP_OUT);
}

#define STEPS (REQUEST_NEEDS_PROCESS | REQUEST_NEEDS_STOP)

const struct request_row run_requests[] = {
    { "continue", REQUEST_NEEDS_PROCESS, .handle = continue_all },
    { "pause", REQUEST_NEEDS_PROCESS, .handle = pause_all },
    { "next", STEPS, next, { "supportsSteppingGranularity" } },
    { "stepIn", STEPS, .handle = step_in },
    { "stepOut", STEPS, .handle = step_out },
    { 0 },
};
