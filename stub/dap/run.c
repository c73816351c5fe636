#include "stub/dap/run.h"

#include "base/signals.h"
#include "stub/dap/breakpoints.h"
#include "stub/dap/debuggee.h"
#include "stub/dap/exceptions.h"
#include "stub/dap/forks.h"
#include "stub/dap/memory.h"
#include "stub/dap/request.h"
#include "stub/dap/stack.h"

/* There is one policy for a program and its children. A trap that the program has built in is meant
 * for its debugger, and would kill it. */
void run_apply_policy(struct editor *editor)
{
    struct policy policy = {
        .all_stop = true,
        .stops_one_process = true,
        .events = EVENT_BIT(EVENT_EXEC),
        .quiet_signals = ALL_SIGNALS,
        .dropped_signals = SIGNAL_BIT(SIGTRAP),
        .finishes_watched_accesses = true,
    };
    if (!editor_has_process(editor))
        return;
    for (const struct editor *any = editor->server->editors; any; any = any->next) {
        policy.quiet_signals &= any->program ? ~any->stopping_signals : ALL_SIGNALS;
        policy.events |= forks_are_followed(any) ? EVENT_BIT(EVENT_FORK) : 0;
    }
    policy.events |= editor->configuration->only_runs ? EVENT_BIT(EVENT_DETACHED_EXITED) : 0;
    session_set_policy(editor->session, policy);
}

void run_send_stopped(struct editor *editor, const char *reason, json_t *body)
{
    editor->state = STATE_STOPPED;
    editor->stop_reason = reason;
    json_object_update_new(body, json_pack("{s:s, s:i, s:b}", "reason", reason, "threadId",
                                           editor->event.tid, "allThreadsStopped", true));
    dap_send_event(editor, "stopped", body);
}

void run_report_move(struct editor *editor, pid_t tid, struct source_stop stop, const char *reason)
{
    stacks_forget(editor);
    editor->event = (struct event){ EVENT_STOPPED, editor->program->pid, .tid = tid };
    editor->stop = stop;
    editor->returned_from = 0;
    run_send_stopped(editor, reason, json_object());
}

void run_resume(struct editor *editor)
{
    bool has_called = editor->results.evaluator.view;
    stacks_forget(editor);
    if (has_called) /* The function may have loaded or unloaded a library, unseen. */
        error_free(program_arm(editor->program));
    program_resume(editor->program);
    if (editor->paused_tid) /* It lost to an event that the client does not see. */
        program_interrupt(editor->program);
    editor->state = STATE_RUNNING;
}

static void begin_core(struct editor *editor)
{
    json_t *body = json_object();
    ARRAY_EACH(const struct snapshot_thread, thread, &editor->program->snapshot.threads) {
        if (thread->signal) {
            editor->event =
                (struct event){ EVENT_SIGNAL, .tid = thread->tid, .signal = thread->signal };
            signal_describe(body, thread->signal);
        }
    }
    run_send_stopped(editor, editor->event.signal ? "exception" : "entry", body);
}

/* Untraced, so that all which minds a debugger, as LeakSanitizer does, works. */
static void run_free(struct editor *editor)
{
    error_free(session_detach(editor->session, editor->program->pid));
    editor->state = STATE_RUNNING;
}

void run_begin(struct editor *editor)
{
    if (editor->state != STATE_HELD || !editor->is_configured)
        return;
    if (!editor_has_process(editor))
        begin_core(editor);
    else if (editor->configuration->only_runs)
        run_free(editor);
    else if (editor->configuration->stops_on_entry)
        run_send_stopped(editor, "entry", json_object());
    else
        run_resume(editor);
}

/* An editor ends the adapter with the first session, so that lasts as long as the children's. */
static void report_exit(struct editor *editor, int status)
{
    editor->awaits_children = !editor->link->is_for_child && forks_remain(editor->server);
    debuggee_close(editor);
    if (WIFSIGNALED(status))
        dap_say(editor, "The program was ended by signal %d: %s", WTERMSIG(status),
                strsignal(WTERMSIG(status)));
    dap_send_event(editor, "exited", json_pack("{s:i}", "exitCode", exit_code_of(status)));
    if (!editor->awaits_children)
        dap_send_event(editor, "terminated", NULL);
}

/* NULL for a trap that nobody wants any more. */
static const char *explain_stop(struct editor *editor, json_t *body)
{
    struct event *event = &editor->event;
    if (event->kind == EVENT_SIGNAL && editor->stopping_signals & SIGNAL_BIT(event->signal)) {
        signal_describe(body, event->signal);
        return "exception";
    }
    if (event->kind == EVENT_STOPPED) {
        if (snapshot_find_thread(&editor->program->snapshot, editor->paused_tid))
            event->tid = editor->paused_tid;
        return "pause";
    }
    const char *reason = breakpoints_explain(editor, body);
    struct source_stop arrival;
    pid_t stepped_tid = step_arrival(editor->step, &arrival);
    if (!stepped_tid || (reason && stepped_tid != event->tid))
        return reason;
    event->tid = stepped_tid;
    editor->stop = arrival;
    editor->returned_from = step_returned_from(editor->step);
    return reason ?: "step";
}

static void handle_stop(struct editor *editor, const struct event *event)
{
    editor->event = *event;
    editor->returned_from = 0;
    editor->stop = (struct source_stop){ 0 };
    stacks_forget(editor);
    program_list_threads(editor->program);
    json_auto_t *body = json_object();
    const char *reason = explain_stop(editor, body);
    if (!reason) {
        run_resume(editor);
        return;
    }
    step_free(TAKE(editor->step));
    editor->paused_tid = 0;
    error_free(program_arm(editor->program)); /* It fails only for a process that is dying. */
    debuggee_flush_output(editor);
    threads_announce(editor);
    modules_announce(editor);
    run_send_stopped(editor, reason, json_incref(body));
}

static void handle_exec(struct editor *editor)
{
    AUTO_ERROR struct error *error = debuggee_follow_exec(editor);
    if (!error || error->kind == ERROR_NOT_FOUND) { /* Its exit will follow. */
        run_resume(editor);
        return;
    }
    dap_say(editor, "Detaching, as the new program cannot be read: %s", error->message);
    error_free(debuggee_end(editor, false));
    dap_send_event(editor, "terminated", NULL);
}

/* NULL for a child that has no session yet. */
static struct editor *editor_of(const struct program *program)
{
    struct editor *editor;
    DL_SEARCH_SCALAR(((struct dap_server *)program->session->owner)->editors, editor, program,
                     program);
    return editor;
}

static void on_event(struct program *program, const struct event *event)
{
    struct editor *editor = editor_of(program);
    if (editor && event->kind == EVENT_FORK)
        forks_offer(editor, event->child_pid);
    if (!editor)
        forks_forget(program->session->owner, program);
    else if (event->kind == EVENT_PROCESS_EXITED || event->kind == EVENT_DETACHED_EXITED)
        report_exit(editor, event->status);
    else if (event->kind == EVENT_EXEC)
        handle_exec(editor);
    else if (editor->state == STATE_RUNNING)
        handle_stop(editor, event);
}

static void on_libraries_loaded(struct program *program)
{
    struct editor *editor = editor_of(program);
    if (editor)
        breakpoints_announce(editor);
}

/* A service must not wait for the editor. One that job control has stopped is waiting anyway. */
static bool runs_while_configured(const struct editor *editor)
{
    const struct configuration *configuration = editor->configuration;
    return configuration->kind == START_ATTACH && !configuration->stops_on_entry &&
           !editor->program->is_job_stopped && !editor->link->is_for_child;
}

void run_take_program(struct editor *editor)
{
    static const struct session_ops ops = { on_event, .loaded = on_libraries_loaded };
    editor->session->ops = &ops;
    editor->session->owner = editor->server;
    editor->state = STATE_HELD;
    editor->stop = (struct source_stop){ 0 };
    editor->paused_tid = 0;
    editor->returned_from = 0;
    run_apply_policy(editor);
    if (runs_while_configured(editor))
        run_resume(editor);
    else if (editor_has_process(editor))
        program_list_threads(editor->program);
    const struct snapshot_thread *first = utarray_front(&editor->program->snapshot.threads);
    editor->event =
        (struct event){ EVENT_STOPPED, .tid = first ? first->tid : editor->program->pid };
}

static struct error *continue_all(struct editor *editor, json_t *arguments UNUSED, json_t *body)
{
    if (editor->state != STATE_RUNNING)
        run_resume(editor);
    json_object_set_new(body, "allThreadsContinued", json_true());
    return NULL;
}

static struct error *pause_all(struct editor *editor, json_t *arguments, json_t *body UNUSED)
{
    uint64_t tid = 0;
    TRY(DAP_READ(arguments, OPTIONAL("threadId", &tid)));
    if (editor->state != STATE_RUNNING)
        return NULL;
    editor->paused_tid = tid <= INT_MAX && tid ? (pid_t)tid : editor->program->pid;
    program_interrupt(editor->program);
    return NULL;
}

const struct request_row run_requests[] = {
    { "continue", REQUEST_NEEDS_PROCESS, .handle = continue_all },
    { "pause", REQUEST_NEEDS_PROCESS, .handle = pause_all },
    { 0 },
};
