/* The life of probed processes: attach or launch, place the probes, follow forks and execs, and let
 * go. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "stub/cli/open.h"
#include "stub/cli/probe.h"
#include "stub/cli/watching.h"
#include "stub/io/outlet.h"
#include "stub/session/session.h"

enum {
    /* After Ctrl-C, how long to wait for the program to end of its own. */
    GRACE_MS = 1000,

    /* Reports of threads that have run on are written together: a write costs more than a hit. */
    BATCH_SIZE = 32 << 10,
    BATCH_MS = 1,
};

struct loss {
    pid_t pid;
    uint64_t hits;
};

struct probing {
    struct invocation *invocation;
    struct probe_settings *settings;
    struct session *session;
    pid_t launched; /* 0 where processes were attached to. */
    struct loop_timer duration, grace, batch;
    struct outlet_watch reader;

    bool is_armed; /* The probes have been checked and placed once. */
    bool should_end;
    bool is_full;    /* No more hits are reported. */
    bool has_exited; /* The launched process has. */
    bool has_let_go, is_out_of_grace;
    uint64_t reported;
    UT_array losses; /* struct loss */
    struct error *failure;
};

static struct at_option *at_of(struct probe *probe)
{
    return CONTAINER_OF(probe, struct at_option, probe);
}

static bool is_terminated(const struct probing *probing)
{
    return probing->session->bridge->is_closed;
}

/* What fails once dwstub has been asked to end was only cut short. */
static void fail(struct probing *probing, struct error *error)
{
    probing->should_end |= error != NULL;
    if (probing->failure || is_terminated(probing))
        error_free(error);
    else
        probing->failure = error;
}

static void write_reports(struct probing *probing)
{
    struct output *output = &probing->invocation->output;
    enum outlet_result result = output->text.size
                                    ? outlet_write(output->fd, output->text.data, output->text.size)
                                    : OUTLET_TAKEN;
    buffer_truncate(&output->text, 0);
    probing->is_full |= result != OUTLET_TAKEN;
    probing->should_end |= probing->is_full;
    if (result == OUTLET_FULL)
        fail(probing, error_new(ERROR_LIMIT,
                                "probing ended, as %d MiB of reports were waiting to be read; "
                                "use --output or a narrower --if",
                                OUTLET_MAX_SIZE >> 20));
}

static void on_batch_due(struct loop_timer *timer)
{
    write_reports(CONTAINER_OF(timer, struct probing, batch));
}

static void send_report(struct probing *probing, const struct probe_hit *hit)
{
    probing->is_full = ++probing->reported == probing->settings->count;
    bool may_wait = hit->place->hook.jump && !hit->place->probe->needs_thread && !probing->is_full;
    if (!may_wait || probing->invocation->output.text.size >= BATCH_SIZE) {
        write_reports(probing);
    } else if (!loop_timer_is_running(&probing->batch)) {
        loop_start_timer(probing->session->bridge->worker->loop, &probing->batch,
                         BATCH_MS * NS_PER_MS);
    }
}

static bool on_hit(struct probe *probe, const struct probe_hit *hit)
{
    struct probing *probing = probe->session->owner;
    const struct collected *collected = &hit->collected;
    if (probing->is_full)
        return false;
    if (!collected->doubt) {
        if (probe_is_counted(at_of(probe)))
            probe_count(at_of(probe), collected);
        else
            probe_report(&probing->invocation->output, hit);
        send_report(probing, hit);
    } else if (at_of(probe)->undecided++ == 0) {
        write_reports(probing);
        log_warning("%s: hits are skipped where '%s' is unknown, as now: %s%s", probe->where.text,
                    probe->texts.condition ?: "an expression", collected->doubt,
                    collected->is_optimized_out
                        ? "; 'dwstub locations' shows where each variable has a value"
                        : "");
    }
    return false;
}

static void on_missed(struct probe *probe, const char *what)
{
    if (at_of(probe)->missed++ > 0)
        return;
    write_reports(probe->session->owner); /* They came first. */
    log_warning("%s: %s", probe->where.text, what);
}

static void on_too_costly(struct probe *probe, pid_t tid, double share)
{
    struct probing *probing = at_of(probe)->probing;
    log_warning("%s has been removed: its overhead was about %.1f%% of thread %d's time, over "
                "--max-overhead",
                probe->where.text, 100 * share, tid);
    probing->should_end |= !probing->session->probes;
}

/* Says once what keeps some of its places out of the program. Returns how many are in. */
static size_t review_places(struct at_option *at)
{
    const struct probe *probe = &at->probe;
    const struct error *error = probe->error;
    size_t count = 0, left_out = 0;
    for (const struct probe_place *place = probe->places; place; place = place->next) {
        count++;
        left_out += place->error != NULL;
        error = place->error ?: error;
    }
    at->was_placed |= left_out < count;
    if (left_out && !at->has_warned)
        log_warning("%s: %zu of its %zu places cannot be probed: %s", probe->where.text, left_out,
                    count, error->message);
    else if (error && !at->has_warned)
        log_warning("%s", error->message);
    at->has_warned |= error != NULL;
    return count - left_out;
}

static bool is_any_loading(const struct session *session)
{
    const struct program *program;
    DL_SEARCH_SCALAR(session->programs, program, is_loading, true);
    return program;
}

static void on_changed(struct probe *probe)
{
    const struct probing *probing = probe->session->owner;
    if (probing->is_armed && !is_any_loading(probing->session))
        review_places(at_of(probe));
}

static struct error *check_probe(const struct probing *probing, const struct probe *probe)
{
    AUTO_ERROR struct error *error = probe_check(probe, probing->session->programs);
    if (!error || (probing->settings->pending && error->kind == ERROR_NOT_FOUND))
        return NULL;
    if (!probe->places && error->kind == ERROR_NOT_FOUND)
        return error_new(ERROR_NOT_FOUND, "%s (for a library that is loaded later, add --pending)",
                         error->message);
    if (probe->places && probe->places->faulty_text)
        expr_add_error_place(&probing->invocation->error_detail, probe->places->faulty_text, error);
    return probe->places ? error_wrap(TAKE(error), "at %s", probe->where.text) : TAKE(error);
}

/* Only once the probes are accepted, so that a mistyped command does not cost the last reports. */
static struct error *empty_output_file(const struct probing *probing)
{
    const char *path = probing->settings->output_path;
    if (path && ftruncate(probing->invocation->output.fd, 0) != 0 && errno != EINVAL)
        return error_system(errno, "cannot empty %s", path);
    return NULL;
}

#define FOR_EACH_PROGRAM(program, probing) \
    for (struct program *program = (probing)->session->programs; program; program = program->next)

/* A program that has exited or called exec is only waiting for that to be told. */
static bool has_gone(struct program *program)
{
    return error_discard(program_update(program));
}

static void announce(const struct probing *probing, size_t places)
{
    const struct program *first = probing->session->programs, *program;
    const char *plural = places == 1 ? "" : "s";
    size_t count;
    DL_COUNT(first, program, count);
    if (count == 1)
        log_line("Probing %zu place%s in process %d", places, plural, first->pid);
    else
        log_line("Probing %zu place%s in %zu processes", places, plural, count);
}

static struct error *put_in(struct probing *probing, size_t *places)
{
    static const struct probe_ops ops = { on_hit, on_changed, .missed = on_missed,
                                          .too_costly = on_too_costly };
    for (struct at_option *at = probing->settings->ats; at; at = at->next) {
        at->probe.ops = &ops;
        at->probing = probing;
        probe_add(probing->session, &at->probe);
        FOR_EACH_PROGRAM(program, probing)
        TRY(program_update(program)); /* What was searched may have gone by now. */
        TRY(check_probe(probing, &at->probe));
    }
    TRY(slow_work_check());
    TRY(empty_output_file(probing));
    FOR_EACH_PROGRAM(program, probing)
    TRY(program_arm(program));
    FOR_EACH_PROGRAM(program, probing)
    {
        if (probing->session->ops->forked && program->trap_count)
            probes_tell_missed(program, "a child passes places that have traps unseen, until it "
                                        "meets a jump");
    }
    for (struct at_option *at = probing->settings->ats; at; at = at->next) {
        if (at->probe.places)
            TRY(check_probe(probing, &at->probe));
        *places += review_places(at);
    }
    return NULL;
}

/* Processes run while their debug information is read. If one execs or exits meanwhile, a failure
 * may be about a program that has gone, and this is tried again once that has been told. */
static void arm(struct probing *probing)
{
    size_t places = 0;
    AUTO_ERROR struct error *error = put_in(probing, &places);
    FOR_EACH_PROGRAM(program, probing)
    {
        if (!error || !has_gone(program))
            continue;
        buffer_truncate(&probing->invocation->error_detail, 0);
        while (probing->session->probes)
            probe_remove(probing->session->probes);
        return;
    }
    probing->is_armed = !error;
    fail(probing, TAKE(error));
    if (!probing->is_armed)
        return;
    struct loop *loop = probing->session->bridge->worker->loop;
    outlet_watch(loop, &probing->reader, probing->invocation->output.fd);
    if (probing->settings->duration_ns)
        loop_start_timer(loop, &probing->duration, probing->settings->duration_ns);
    if (!probing->launched)
        announce(probing, places);
}

static void arm_if_ready(struct probing *probing)
{
    const struct session *session = probing->session;
    if (probing->is_armed || probing->should_end || !session->programs || is_any_loading(session))
        return;
    arm(probing);
    /* A program that is refused must not go on to run: its probing was the point. */
    if (!probing->is_armed && probing->launched)
        kill(probing->launched, SIGKILL);
}

static void on_loaded(struct program *program)
{
    struct probing *probing = program->session->owner;
    for (struct at_option *at = probing->settings->ats; at && probing->is_armed; at = at->next)
        review_places(at);
    arm_if_ready(probing);
}

static struct error *prepare(struct probing *probing, struct program *program)
{
    AUTO_ERROR struct error *error = program_load(program);
    if (!error && (program->is_loading || probing->is_armed))
        error = program_arm(program);
    return error && !has_gone(program) ? TAKE(error) : NULL;
}

/* For a program that has just begun, and is stopped. Only the first must be probed to be of use. */
static void welcome(struct probing *probing, struct program *program)
{
    struct error *error = prepare(probing, program);
    if (probing->is_armed)
        probes_tell_failure(program, error);
    else
        fail(probing, error);
    arm_if_ready(probing);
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
        fail(probing, error_new(ERROR_NOT_FOUND, "the program ended before it could be probed"));
    arm_if_ready(probing);
}

static void on_event(struct program *program, const struct event *event)
{
    struct probing *probing = program->session->owner;
    if (event->kind == EVENT_PROCESS_EXITED || event->kind == EVENT_DETACHED_EXITED)
        note_exit(probing, program, event->status);
    else if (event->kind == EVENT_EXEC && !probing->should_end)
        follow_exec(probing, program);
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

static void on_grace_over(struct loop_timer *timer)
{
    CONTAINER_OF(timer, struct probing, grace)->is_out_of_grace = true;
}

static struct error *attach(struct probing *probing, pid_t pid)
{
    struct program *program;
    TRY(session_attach(probing->session, pid, &program));
    struct error *error = presence_begin(program);
    program_resume(program);
    error = error ?: prepare(probing, program);
    if (error) {
        error_free(session_detach(probing->session, pid));
        session_close_program(program);
    }
    return error;
}

static struct error *launch(struct probing *probing)
{
    char **words = probing->invocation->operands;
    struct launch launch = {
        .program = words[0], .arguments = words + 1, .in_users_group = true, .outlives_dwstub = true
    };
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
        if (error && (!invocation_is_plural(invocation) || is_terminated(probing)))
            return error;
        if (error)
            invocation_pass_over(invocation, chosen, error);
    }
    arm_if_ready(probing);
    return NULL;
}

static void probe_until_done(struct probing *probing)
{
    for (;;) {
        FOR_EACH_PROGRAM(program, probing)
        output_module_warnings(&probing->invocation->output, program->modules);
        if (!probing->session->programs || probing->should_end || is_terminated(probing))
            break;
        worker_turn(probing->session->bridge->worker);
    }
    probing->should_end = true;
}

static void let_go(struct probing *probing)
{
    session_outlast_cancellation(probing->session);
    FOR_EACH_PROGRAM(program, probing)
    {
        end_program(probing, program);
        fail(probing, session_detach(probing->session, program->pid));
    }
    loop_stop_timer(probing->session->bridge->worker->loop, &probing->batch);
    write_reports(probing);
    probing->is_full = probing->has_let_go = true;
}

static void await_launched(struct probing *probing)
{
    struct worker *worker = probing->session->bridge->worker;
    while (probing->launched && probing->is_armed && !probing->has_exited &&
           !probing->is_out_of_grace) {
        if (is_terminated(probing) && !loop_timer_is_running(&probing->grace))
            loop_start_timer(worker->loop, &probing->grace, GRACE_MS * NS_PER_MS);
        worker_turn(worker);
    }
    loop_stop_timer(worker->loop, &probing->grace);
    loop_stop_timer(worker->loop, &probing->duration);
}

/* After the last of --count, more hits were not asked for. */
static void report_totals(struct probing *probing)
{
    struct output *output = &probing->invocation->output;
    ARRAY_EACH(const struct loss, loss, &probing->losses) {
        if (probing->settings->count && probing->reported == probing->settings->count)
            break;
        log_warning("%" PRIu64
                    " hit%s lost in process %d, as dwstub was stopped or could not keep up",
                    loss->hits, loss->hits == 1 ? " was" : "s were", loss->pid);
        probe_report_loss(output, loss->pid, loss->hits);
    }
    if (probing->is_armed)
        probe_report_counts(output, probing->settings->ats);
    outlet_write(output->fd, output->text.data, output->text.size);
    buffer_truncate(&output->text, 0);
    array_free(&probing->losses);
}

static void sum_up(struct probing *probing)
{
    report_totals(probing);
    background_report_unsearched(probing->session);
    for (const struct at_option *at = probing->settings->ats; at; at = at->next) {
        const char *where = at->probe.where.text;
        if (probing->is_armed && !at->was_placed)
            log_warning("%s was never placed: no library brought what it names", where);
        if (at->missed > 1)
            log_warning("%s: something could not be seen %" PRIu64 " times in all", where,
                        at->missed);
        if (at->undecided > 1)
            log_warning("%s: %" PRIu64 " hits were skipped in all", where, at->undecided);
    }
}

struct error *probe_run(struct invocation *invocation)
{
    const struct session_ops ops = { on_event, on_loaded,
                                     invocation->processes.children ? on_forked : NULL };
    struct probe_settings *settings = invocation->settings;
    TRY(invocation_open_session(invocation));
    if (settings->output_path) {
        int file = open(settings->output_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        if (file < 0)
            return error_system(errno, "cannot open %s for writing", settings->output_path);
        invocation->output.fd = file;
        invocation->output.color = false;
    }
    struct probing probing = {
        .invocation = invocation,
        .settings = settings,
        .session = invocation->session,
        .losses = ARRAY_OF(struct loss),
        .duration.expired = on_duration_over,
        .grace.expired = on_grace_over,
        .batch.expired = on_batch_due,
        .reader.reader_gone = on_reader_gone,
    };
    probing.session->ops = &ops;
    probing.session->owner = &probing;
    probing.session->means =
        !invocation->operand_count && !settings->allows_traps ? HOOKS_BY_JUMPS : HOOKS_BY_EITHER;

    fail(&probing, start(&probing));
    probe_until_done(&probing);
    let_go(&probing);
    sum_up(&probing);
    await_launched(&probing);
    outlet_unwatch(&probing.reader);
    invocation_close_session(invocation); /* Its last events come to `probing`. */
    return probing.failure;
}
