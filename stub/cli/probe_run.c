/* The life of a probed process: attach or launch, place the probes, follow execs, and let go. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "stub/cli/open.h"
#include "stub/cli/probe.h"
#include "stub/io/outlet.h"
#include "stub/linux/departure.h"
#include "stub/session/session.h"

enum {
    /* After Ctrl-C, how long to wait for the program to end of its own. */
    GRACE_MS = 1000,
};

struct probing {
    struct invocation *invocation;
    struct probe_settings *settings;
    struct session *session;
    struct program *program;
    struct loop_timer duration, grace;
    struct outlet_watch reader;

    bool is_armed;   /* The probes have been checked and placed once. */
    bool should_end;
    bool is_full; /* No more hits are reported. */
    bool has_exited;
    bool is_out_of_grace;
    uint64_t reported;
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

static void send_report(struct probing *probing)
{
    struct output *output = &probing->invocation->output;
    enum outlet_result result = outlet_write(output->fd, output->text.data, output->text.size);
    buffer_truncate(&output->text, 0);
    probing->is_full = ++probing->reported == probing->settings->count || result != OUTLET_TAKEN;
    probing->should_end |= probing->is_full;
    if (result == OUTLET_FULL)
        fail(probing, error_new(ERROR_LIMIT,
                                "probing ended, as %d MiB of reports were waiting to be read; "
                                "use --output or a narrower --if",
                                OUTLET_MAX_SIZE >> 20));
}

static bool on_hit(struct probe *probe, const struct probe_hit *hit)
{
    struct probing *probing = probe->session->owner;
    const struct collected *collected = &hit->collected;
    if (probing->is_full)
        return false;
    if (!collected->doubt) {
        probe_report(&probing->invocation->output, hit);
        send_report(probing);
    } else if (at_of(probe)->undecided++ == 0) {
        log_warning("%s: hits are skipped where '%s' is unknown, as now: %s%s", probe->where.text,
                    probe->texts.condition, collected->doubt,
                    collected->is_optimized_out
                        ? "; 'dwstub locations' shows where each variable has a value"
                        : "");
    }
    return false;
}

static void on_missed(struct probe *probe, const char *what)
{
    if (at_of(probe)->missed++ == 0)
        log_warning("%s: %s", probe->where.text, what);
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

static void on_changed(struct probe *probe)
{
    const struct probing *probing = probe->session->owner;
    if (probing->is_armed && !probing->program->is_loading)
        review_places(at_of(probe));
}

static struct error *check_probe(const struct probing *probing, const struct probe *probe)
{
    AUTO_ERROR struct error *error = probe_check(probe, probing->program);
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

/* Until there is something to put back after an exec, the process need not wait at one. */
static void set_policy(const struct probing *probing, unsigned events)
{
    struct policy policy = POLICY_UNATTENDED;
    policy.events = events | EVENT_BIT(EVENT_DETACHED_EXITED);
    session_set_policy(probing->session, policy);
}

static struct error *put_in(const struct probing *probing)
{
    set_policy(probing, EVENT_BIT(EVENT_EXEC));
    return program_arm(probing->program);
}

static struct error *arm(struct probing *probing)
{
    static const struct probe_ops ops = { on_hit, on_changed, .missed = on_missed };
    const struct probe_settings *settings = probing->settings;
    for (struct at_option *at = settings->ats; at; at = at->next) {
        at->probe.ops = &ops;
        probe_add(probing->session, &at->probe);
        TRY(program_update(probing->program)); /* What was searched may have gone by now. */
        TRY(check_probe(probing, &at->probe));
    }
    TRY(slow_work_check());
    TRY(empty_output_file(probing));
    TRY(put_in(probing));

    size_t places = 0;
    for (struct at_option *at = settings->ats; at; at = at->next) {
        if (at->probe.places)
            TRY(check_probe(probing, &at->probe));
        places += review_places(at);
    }
    probing->is_armed = true;
    struct loop *loop = probing->session->bridge->worker->loop;
    outlet_watch(loop, &probing->reader, probing->invocation->output.fd);
    if (settings->duration_ns)
        loop_start_timer(loop, &probing->duration, settings->duration_ns);
    if (settings->pid)
        log_line("Probing %zu place%s in process %d", places, places == 1 ? "" : "s",
                 settings->pid);
    return NULL;
}

static void on_loaded(struct program *program)
{
    struct probing *probing = program->session->owner;
    if (probing->is_armed) {
        for (struct at_option *at = probing->settings->ats; at; at = at->next)
            review_places(at);
        return;
    }
    if (!probing->should_end)
        fail(probing, arm(probing));
    /* A program that is refused must not go on to run: its probing was the point. */
    if (!probing->is_armed && !probing->settings->pid)
        kill(program->pid, SIGKILL);
}

/* For the process's first program, and again after each exec. */
static struct error *place_probes(struct probing *probing)
{
    struct program *program = probing->program;
    TRY(program_load(program));
    if (program->is_loading || probing->is_armed)
        TRY(put_in(probing));
    else
        on_loaded(program);
    return NULL;
}

static void follow_exec(struct probing *probing)
{
    struct program *program;
    if (error_discard(
            session_bind(probing->session, probing->program->pid, PROGRAM_STOPPED, &program)))
        return; /* It has been killed. */
    probing->program = program;
    fail(probing, place_probes(probing));
    program_resume(program);
}

static void note_exit(struct probing *probing, int status)
{
    probing->has_exited = true;
    pid_t pid = probing->settings->pid;
    AUTO_FREE char *signal = status != STATUS_UNKNOWN && WIFSIGNALED(status) ? signal_name(WTERMSIG(status)) : NULL;
    if (!pid)
        probing->invocation->exit_status = exit_code_of(status);
    else if (status == STATUS_UNKNOWN)
        log_line("Process %d has ended", pid);
    else if (signal)
        log_line("Process %d was ended by %s (%s)%s", pid, signal, strsignal(WTERMSIG(status)),
                 WCOREDUMP(status) ? ", and dumped core" : "");
    else
        log_line("Process %d exited with status %d", pid, WEXITSTATUS(status));
}

static void on_event(struct program *program, const struct event *event)
{
    struct probing *probing = program->session->owner;
    if (event->kind == EVENT_PROCESS_EXITED || event->kind == EVENT_DETACHED_EXITED)
        note_exit(probing, event->status);
    else if (event->kind == EVENT_EXEC && !probing->should_end)
        follow_exec(probing);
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

/* The process runs while its debug information is read. If it execs or exits meanwhile, a failure
 * was about a program that has gone. */
static void probe_attached(struct probing *probing)
{
    for (struct program *current = probing->program; current;) {
        probing->program = current;
        fail(probing, presence_begin(current));
        program_resume(current);
        if (!probing->failure)
            fail(probing, place_probes(probing));
        if (!probing->failure || !error_discard(program_update(current)))
            return;
        set_policy(probing, 0);
        pid_t pid = current->pid;
        session_close_program(TAKE(probing->program));
        error_free(session_attach(probing->session, pid, &current));
        if (!current)
            return;
        error_free(TAKE(probing->failure));
        buffer_truncate(&probing->invocation->error_detail, 0);
        probing->should_end = false;
        while (probing->session->probes)
            probe_remove(probing->session->probes);
    }
}

static struct error *start(struct probing *probing)
{
    set_policy(probing, 0);
    if (probing->settings->pid) {
        TRY(session_attach(probing->session, probing->settings->pid, &probing->program));
        probe_attached(probing);
        return NULL;
    }
    char **words = probing->invocation->operands;
    struct launch launch = {
        .program = words[0], .arguments = words + 1, .in_users_group = true, .outlives_dwstub = true
    };
    TRY(session_launch(probing->session, &launch, &probing->program));
    TRY(place_probes(probing));
    program_resume(probing->program);
    return NULL;
}

static void probe_until_done(struct probing *probing)
{
    while (probing->program) {
        output_module_warnings(&probing->invocation->output, probing->program->modules);
        if (probing->has_exited || probing->should_end || is_terminated(probing))
            break;
        worker_turn(probing->session->bridge->worker);
    }
    probing->should_end = true;
}

static void let_go(struct probing *probing)
{
    struct worker *worker = probing->session->bridge->worker;
    if (probing->program)
        presence_end(probing->program);
    probing->is_full = true;
    if (probing->program && !probing->has_exited)
        fail(probing, session_detach(probing->session, probing->program->pid));
    while (!probing->settings->pid && probing->is_armed && !probing->has_exited &&
           !probing->is_out_of_grace) {
        if (is_terminated(probing) && !loop_timer_is_running(&probing->grace))
            loop_start_timer(worker->loop, &probing->grace, GRACE_MS * NS_PER_MS);
        worker_turn(worker);
    }
    loop_stop_timer(worker->loop, &probing->grace);
    loop_stop_timer(worker->loop, &probing->duration);
}

static void report_loss(struct probing *probing)
{
    struct output *output = &probing->invocation->output;
    uint64_t lost = probing->program ? records_lost(probing->program) : 0;
    if (!lost || (probing->settings->count && probing->reported == probing->settings->count))
        return;
    log_warning("%" PRIu64 " hit%s lost, as dwstub was stopped or could not keep up", lost,
                lost == 1 ? " was" : "s were");
    probe_report_loss(output, probing->program->pid, lost);
    outlet_write(output->fd, output->text.data, output->text.size);
    buffer_truncate(&output->text, 0);
}

static void sum_up(struct probing *probing)
{
    report_loss(probing);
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
    if (!probing->is_armed && probing->has_exited)
        fail(probing, error_new(ERROR_NOT_FOUND, "the program ended before it could be probed"));
}

struct error *probe_run(struct invocation *invocation)
{
    static const struct session_ops ops = { on_event, on_loaded };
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
        .duration.expired = on_duration_over,
        .grace.expired = on_grace_over,
        .reader.reader_gone = on_reader_gone,
    };
    probing.session->ops = &ops;
    probing.session->owner = &probing;
    probing.session->means = settings->pid && !settings->allows_traps ? HOOKS_BY_JUMPS : HOOKS_BY_EITHER;

    fail(&probing, start(&probing));
    probe_until_done(&probing);
    let_go(&probing);
    sum_up(&probing);
    outlet_unwatch(&probing.reader);
    invocation_close_session(invocation); /* Its last events come to `probing`. */
    return probing.failure;
}
