/* The life of probed processes: attach or launch, follow forks and execs, and let go. */
#include "base/log.h"
#include "base/signals.h"
#include "stub/cli/open.h"
#include "stub/cli/probing.h"
#include "stub/cli/watching.h"

/* For a program that has just begun, and is stopped. Only the first must be probed to be of use. */
static void welcome(struct probing *probing, struct program *program)
{
    struct error *error = probing_prepare(probing, program);
    if (probing->is_armed)
        probes_tell_failure(program, error);
    else
        probing_fail(probing, error);
    probing_arm_if_ready(probing);
    program_resume(program);
}

static void on_forked(struct program *ancestor, pid_t pid)
{
    struct probing *probing = ancestor->session->owner;
    struct program *program = NULL;
    AUTO_ERROR struct error *error =
        probing->should_end ? NULL : presence_adopt(ancestor, pid, &program);
    if (error && !process_has_gone(pid))
        probes_tell_failure(ancestor, TAKE(error));
    if (program)
        welcome(probing, program);
}

static void end_program(struct probing *probing, struct program *program)
{
    AUTO_ARRAY UT_array heirs = ARRAY_OF(pid_t);
    if (probing->session->ops->forked && !probing->should_end)
        heirs_list(program, &heirs);
    ARRAY_EACH(const pid_t, heir, &heirs)
        on_forked(program, *heir);
    presence_end(program);
    struct loss loss = { program->pid, records_lost(program) };
    if (loss.hits)
        utarray_push_back(&probing->losses, &loss);
}

static void follow_exec(struct probing *probing, struct program *old)
{
    struct program *program;
    end_program(probing, old);
    if (!error_discard(session_bind(probing->session, old->pid, PROGRAM_STOPPED, &program)))
        welcome(probing, program);
}

static void note_exit(struct probing *probing, struct program *program, int status)
{
    if (program->pid == probing->launched) {
        probing->has_exited = true;
        probing->invocation->exit_status = exit_code_of(status);
    }
    ARRAY_EACH(const struct chosen_process, chosen, &probing->invocation->chosen) {
        if (chosen->pid == program->pid)
            watching_tell_exit(program->pid, status);
    }
    if (!probing->has_let_go)
        end_program(probing, program);
    session_close_program(program);
    if (!probing->is_armed && !probing->session->programs)
        probing_fail(probing,
                     error_new(ERROR_NOT_FOUND, "the program ended before it could be probed"));
    probing_arm_if_ready(probing);
}

/* A launched program stays open, for its exit status. */
static void make_way_for_leak_check(struct probing *probing, struct program *program)
{
    log_warning("process %d is not probed any more, as LeakSanitizer is about to trace it",
                program->pid);
    if (program->pid == probing->launched) {
        probing->should_end = true;
        return;
    }
    end_program(probing, program);
    probing_fail(probing, session_detach(probing->session, program->pid));
    session_close_program(program);
}

static void on_event(struct program *program, const struct event *event)
{
    struct probing *probing = program->session->owner;
    if (event->kind == EVENT_PROCESS_EXITED || event->kind == EVENT_DETACHED_EXITED)
        note_exit(probing, program, event->status);
    else if (event->kind == EVENT_EXEC && !probing->should_end)
        follow_exec(probing, program);
    else if (!probing->has_let_go && program_starts_leak_check(program, event))
        make_way_for_leak_check(probing, program);
    else
        program_resume(program);
}

static void on_duration_over(struct loop_timer *timer)
{
    CONTAINER_OF(timer, struct probing, duration)->should_end = true;
}

static void on_reader_gone(struct outlet_watch *watch)
{
    CONTAINER_OF(watch, struct probing, reader)->should_end = true;
}

static struct error *attach(struct probing *probing, pid_t pid)
{
    struct program *program;
    TRY(session_attach(probing->session, pid, &program));
    struct error *error = presence_begin(program);
    program_resume(program);
    error = error ?: probing_prepare(probing, program);
    if (error) {
        error_free(session_detach(probing->session, pid));
        session_close_program(program);
    }
    return error;
}

static struct error *launch(struct probing *probing)
{
    struct launch launch = watching_launch_of(probing->invocation);
    struct program *program;
    TRY(session_launch(probing->session, &launch, &program));
    probing->launched = program->pid;
    welcome(probing, program);
    return NULL;
}

static struct error *start(struct probing *probing)
{
    struct invocation *invocation = probing->invocation;
    struct policy policy = POLICY_UNATTENDED;
    policy.events = EVENT_BIT(EVENT_EXEC) | EVENT_BIT(EVENT_DETACHED_EXITED);
    policy.finishes_watched_accesses = true;
    session_set_policy(probing->session, policy);
    if (invocation->operand_count)
        return launch(probing);
    ARRAY_EACH(const struct chosen_process, chosen, &invocation->chosen) {
        struct error *error = attach(probing, chosen->pid);
        if (error && (!invocation_is_plural(invocation) || probing_is_terminated(probing)))
            return error;
        if (error)
            invocation_pass_over(invocation, chosen, error);
    }
    probing_arm_if_ready(probing);
    return NULL;
}

static void probe_until_done(struct probing *probing)
{
    struct program *program;
    for (;;) {
        DL_FOREACH(probing->session->programs, program)
            output_module_warnings(&probing->invocation->output, program->modules);
        if (!probing->session->programs || probing->should_end || probing_is_terminated(probing))
            break;
        worker_turn(probing->session->bridge->worker);
    }
    probing->should_end = true;
}

static void let_go(struct probing *probing)
{
    struct program *program;
    session_outlast_cancellation(probing->session);
    DL_FOREACH(probing->session->programs, program) {
        end_program(probing, program);
        probing_fail(probing, session_detach(probing->session, program->pid));
    }
    loop_stop_timer(probing->session->bridge->worker->loop, &probing->batch);
    probing_write_reports(probing);
    probing->is_full = probing->has_let_go = true;
}

struct error *probe_run(struct invocation *invocation)
{
    const struct session_ops ops = { on_event, probing_note_loaded,
                                     invocation->processes.children ? on_forked : NULL };
    struct probe_settings *settings = invocation->settings;
    TRY(invocation_open_session(invocation));
    if (settings->output_path) {
        TRY(output_file_open(settings->output_path, &invocation->output.fd));
        invocation->output.color = false;
    }
    struct probing probing = {
        .invocation = invocation,
        .settings = settings,
        .session = invocation->session,
        .losses = ARRAY_OF(struct loss),
        .duration.expired = on_duration_over,
        .reader.reader_gone = on_reader_gone,
    };
    probing.session->ops = &ops;
    probing.session->owner = &probing;
    probing.session->means =
        !invocation->operand_count && !settings->allows_traps ? HOOKS_BY_JUMPS : HOOKS_BY_EITHER;

    probing_fail(&probing, start(&probing));
    probe_until_done(&probing);
    let_go(&probing);
    probing_sum_up(&probing);
    loop_stop_timer(probing.session->bridge->worker->loop, &probing.duration);
    if (probing.launched && probing.is_armed)
        watching_await_exit(probing.session, &probing.has_exited);
    outlet_unwatch(&probing.reader);
    invocation_close_session(invocation); /* Its last events come to `probing`. */
    return probing.failure;
}
