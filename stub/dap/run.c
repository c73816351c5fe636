#include "stub/dap/run.h"

#include "base/signals.h"
#include "stub/dap/breakpoints.h"
#include "stub/dap/debuggee.h"
#include "stub/dap/request.h"
#include "stub/dap/signals.h"
#include "stub/dap/stack.h"

/* A trap that the program has built in is meant for its debugger, and would kill it. */
void run_apply_policy(struct editor *editor)
{
    if (editor_has_process(editor))
        session_set_policy(editor->session, (struct policy){
                                                .all_stop = true,
                                                .events = EVENT_BIT(EVENT_EXEC),
                                                .quiet_signals = ~editor->stopping_signals,
                                                .dropped_signals = SIGNAL_BIT(SIGTRAP),
                                                .finishes_watched_accesses = true,
                                            });
}

/* Takes over `body`, which has the details. */
static void send_stopped(struct editor *editor, const char *reason, json_t *body)
{
    editor->state = STATE_STOPPED;
    json_object_update_new(body, json_pack("{s:s, s:i, s:b}", "reason", reason, "threadId",
                                           editor->event.tid, "allThreadsStopped", true));
    dap_send_event(editor, "stopped", body);
}

static void resume(struct editor *editor)
{
    stacks_forget(editor);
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
    send_stopped(editor, editor->event.signal ? "exception" : "entry", body);
}

void run_begin(struct editor *editor)
{
    if (editor->state != STATE_HELD || !editor->is_configured)
        return;
    if (!editor_has_process(editor))
        begin_core(editor);
    else if (editor->configuration->stops_on_entry)
        send_stopped(editor, "entry", json_object());
    else
        resume(editor);
}

static void report_exit(struct editor *editor, int status)
{
    debuggee_close(editor);
    if (WIFSIGNALED(status))
        dap_say(editor, "The program was ended by signal %d: %s", WTERMSIG(status),
                strsignal(WTERMSIG(status)));
    dap_send_event(editor, "exited", json_pack("{s:i}", "exitCode", exit_code_of(status)));
    dap_send_event(editor, "terminated", NULL);
}

/* NULL for a trap that nobody wants any more. */
static const char *explain_stop(struct editor *editor, json_t *body)
{
    struct event *event = &editor->event;
    if (event->kind == EVENT_SIGNAL) {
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
    return reason ?: "step";
}

static void handle_stop(struct editor *editor, const struct event *event)
{
    editor->event = *event;
    editor->stop = (struct source_stop){ 0 };
    stacks_forget(editor);
    program_list_threads(editor->program);
    json_auto_t *body = json_object();
    const char *reason = explain_stop(editor, body);
    if (!reason) {
        resume(editor);
        return;
    }
    step_free(TAKE(editor->step));
    editor->paused_tid = 0;
    error_free(program_arm(editor->program)); /* It fails only for a process that is dying. */
    debuggee_flush_output(editor);
    threads_announce(editor);
    send_stopped(editor, reason, json_incref(body));
}

static void handle_exec(struct editor *editor)
{
    AUTO_ERROR struct error *error = debuggee_follow_exec(editor);
    if (!error || error->kind == ERROR_NOT_FOUND) { /* Its exit will follow. */
        resume(editor);
        return;
    }
    dap_say(editor, "Detaching, as the new program cannot be read: %s", error->message);
    error_free(debuggee_end(editor, false));
    dap_send_event(editor, "terminated", NULL);
}

static void on_event(struct program *program, const struct event *event)
{
    struct editor *editor = program->session->owner;
    if (event->kind == EVENT_PROCESS_EXITED)
        report_exit(editor, event->status);
    else if (event->kind == EVENT_EXEC)
        handle_exec(editor);
    else if (editor->state == STATE_RUNNING)
        handle_stop(editor, event);
}

static void on_libraries_loaded(struct program *program)
{
    breakpoints_announce(program->session->owner);
}

/* A service must not wait for the editor. One that job control has stopped is waiting anyway. */
static bool runs_while_configured(const struct editor *editor)
{
    const struct configuration *configuration = editor->configuration;
    return configuration->kind == START_ATTACH && !configuration->stops_on_entry &&
           !editor->program->is_job_stopped;
}

void run_take_program(struct editor *editor)
{
    static const struct session_ops ops = { on_event, on_libraries_loaded };
    editor->session->ops = &ops;
    editor->session->owner = editor;
    editor->state = STATE_HELD;
    editor->stop = (struct source_stop){ 0 };
    editor->paused_tid = 0;
    run_apply_policy(editor);
    if (runs_while_configured(editor))
        resume(editor);
    else if (editor_has_process(editor))
        program_list_threads(editor->program);
    const struct snapshot_thread *first = utarray_front(&editor->program->snapshot.threads);
    editor->event =
        (struct event){ EVENT_STOPPED, .tid = first ? first->tid : editor->program->pid };
}

static struct error *continue_all(struct editor *editor, json_t *arguments UNUSED, json_t *body)
{
    if (editor->state != STATE_RUNNING)
        resume(editor);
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

/* The thread is at the start of the inlined function already. */
static void enter_inlined_call(struct editor *editor, uint64_t pc)
{
    stacks_forget(editor);
    editor->stop = source_stop_at(modules_find(editor->program->modules, pc), pc,
                                  editor->stop.hidden_frames - 1);
    send_stopped(editor, "step", json_object());
}

static struct error *step(struct editor *editor, json_t *arguments, enum step_kind by_line,
                          enum step_kind by_instruction)
{
    uint64_t tid = 0;
    const char *granularity = "line";
    TRY(DAP_READ(arguments, REQUIRED("threadId", &tid), OPTIONAL("granularity", &granularity)));
    struct snapshot_thread *thread;
    TRY(stack_find_thread(editor, tid, &thread));

    enum step_kind kind = strcmp(granularity, "instruction") == 0 ? by_instruction : by_line;
    struct source_stop from = stack_stop_of(editor, thread->tid);
    if (kind == STEP_IN && from.hidden_frames > 0) {
        enter_inlined_call(editor, snapshot_thread_pc(thread));
        return NULL;
    }
    TRY(step_start(editor->program, thread, kind, from, &editor->step));
    resume(editor);
    return NULL;
}

static struct error *next(struct editor *editor, json_t *arguments, json_t *body UNUSED)
{
    return step(editor, arguments, STEP_OVER, STEP_OVER_INSTRUCTION);
}

static struct error *step_in(struct editor *editor, json_t *arguments, json_t *body UNUSED)
{
    return step(editor, arguments, STEP_IN, STEP_IN_INSTRUCTION);
}

static struct error *step_out(struct editor *editor, json_t *arguments, json_t *body UNUSED)
{
    return step(editor, arguments, STEP_OUT, STEP_OUT);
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
