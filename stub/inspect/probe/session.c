/* The life of a probed process: attach or launch, place the probes, follow execs, and let go. */
#include "stub/inspect/probe/session.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "stub/inspect/invoke/open.h"

enum {
    /* After Ctrl-C, how long to wait for the program to end of its own. */
    GRACE_MS = 1000,
};

static void fail(struct probe_session *session, struct error *error)
{
    if (!error)
        return;
    session->should_end = true;
    if (session->failure)
        error_free(error);
    else
        session->failure = error;
}

static struct error *check_probe(struct probe *probe)
{
    struct probe_session *session = probe->session;
    AUTO_ERROR struct error *error = placement_check(&probe->placement);
    if (!error || (session->settings->pending && error->kind == ERROR_NOT_FOUND))
        return NULL;
    if (!probe->placement.sites && error->kind == ERROR_NOT_FOUND)
        return error_new(ERROR_NOT_FOUND, "%s (for a library that is loaded later, add --pending)",
                         error->message);
    if (probe->faulty_text)
        expr_add_error_place(&session->invocation->error_detail, probe->faulty_text, error);
    return probe->placement.sites ? error_wrap(TAKE(error), "at %s", probe->placement.where.text)
                                  : TAKE(error);
}

/* Only once the probes are accepted, so that a mistyped command does not cost the last reports. */
static struct error *empty_output_file(const struct probe_session *session)
{
    const char *path = session->settings->output_path;
    if (path && ftruncate(session->invocation->output.fd, 0) != 0 && errno != EINVAL)
        return error_system(errno, "cannot empty %s", path);
    return NULL;
}

static struct error *arm(struct probe_session *session)
{
    struct probe *probe;
    DL_FOREACH(session->settings->probes, probe) {
        probe->session = session;
        placer_add(&session->placer, &probe->placement);
        TRY(check_probe(probe));
    }
    TRY(empty_output_file(session));
    TRY(placer_update(&session->placer));

    size_t places = 0;
    const struct placed_site *site;
    DL_FOREACH(session->settings->probes, probe) {
        if (probe->placement.sites)
            TRY(check_probe(probe));
        probe_warn_of_sites(probe);
        DL_FOREACH(probe->placement.sites, site)
            places += !site->error;
    }
    session->is_armed = true;
    if (session->settings->duration_ns)
        loop_start_timer(session->loop, &session->duration_timer, session->settings->duration_ns);
    if (session->settings->pid)
        log_line("Probing %zu place%s in process %d", places, places == 1 ? "" : "s", session->pid);
    return NULL;
}

/* A program that is refused must not go on to run: its probing was the point. */
static void arm_or_refuse(struct probe_session *session)
{
    fail(session, arm(session));
    struct process *process = placer_process(&session->placer);
    if (!session->is_armed && process && !process->attached)
        session->is_traced = error_discard(process_kill(process, NULL));
}

static void on_loaded(struct placer *placer)
{
    struct probe_session *session = CONTAINER_OF(placer, struct probe_session, placer);
    if (!session->is_armed && !session->should_end)
        arm_or_refuse(session);
}

static void close_program(struct probe_session *session)
{
    placer_stop(&session->placer);
    evaluator_free(&session->evaluator);
    target_free(TAKE(session->target));
}

/* For the process's first program, and again after each exec. */
static struct error *open_program(struct probe_session *session, struct process *process)
{
    close_program(session);
    TRY(target_for_process(process, &session->search, &session->target));
    evaluator_init(&session->evaluator, session->target->view, session->target->modules);
    placer_start(&session->placer, process, session->target);
    entry_recorder_start(&session->recorder, &session->placer);
    return session->is_armed || session->placer.is_loading ? placer_update(&session->placer) : NULL;
}

static void on_started(struct operation *operation, struct process *process, struct error *error)
{
    struct probe_session *session = CONTAINER_OF(operation, struct probe_session, startup);
    fail(session, error);
    session->is_traced = process;
    if (!process)
        return;
    session->pid = process->pid;
    fail(session, open_program(session, process));
    bool is_ready = !session->placer.is_loading && !session->should_end;
    if (is_ready && !process->attached)
        arm_or_refuse(session);
    if (session->is_traced)
        process_continue(process);
    if (is_ready && process->attached)
        loop_start_timer(session->loop, &session->arm_timer, NS_PER_MS);
}

static void take_event(struct probe_session *session, const struct event *event)
{
    struct process *process = control_find_process(session->control, event->pid);
    if (event->kind == EVENT_PROCESS_EXITED || event->kind == EVENT_DETACHED_EXITED) {
        session->is_traced = false;
        session->has_exited = true;
        if (!session->settings->pid)
            session->invocation->exit_status = exit_code_of(event->status);
    } else if (event->kind == EVENT_THREAD_EXITED) {
        activations_forget_thread(&session->activations, event->tid);
    } else if (event->kind == EVENT_EXEC && process) {
        fail(session, open_program(session, process));
    }
    if (process)
        process_continue(process);
}

static void on_events(struct control_client *client)
{
    struct probe_session *session = CONTAINER_OF(client, struct probe_session, client);
    for (struct event event; control_next_event(session->control, &event);)
        take_event(session, &event);
}

static void on_detached(struct operation *operation, struct process *process UNUSED,
                        struct error *error)
{
    struct probe_session *session = CONTAINER_OF(operation, struct probe_session, detach);
    fail(session, error);
    session->is_traced = false;
}

static void on_duration_over(struct loop_timer *timer)
{
    CONTAINER_OF(timer, struct probe_session, duration_timer)->should_end = true;
}

static void on_reader_gone(struct outlet_watch *watch)
{
    CONTAINER_OF(watch, struct probe_session, reader)->should_end = true;
}

void probe_send_report(struct probe_session *session)
{
    struct output *output = &session->invocation->output;
    enum outlet_result result = outlet_write(output->fd, output->text.data, output->text.size);
    buffer_truncate(&output->text, 0);
    session->should_end = ++session->reported == session->settings->count || result != OUTLET_TAKEN;
    if (result == OUTLET_FULL)
        fail(session, error_new(ERROR_LIMIT,
                                "probing ended, as %d MiB of reports were waiting to be read; "
                                "use --output or a narrower --if",
                                OUTLET_MAX_SIZE >> 20));
}

static void on_grace_over(struct loop_timer *timer)
{
    CONTAINER_OF(timer, struct probe_session, grace_timer)->is_out_of_grace = true;
}

/* A process that was attached is let run before its debug information is read. */
static void on_attached(struct loop_timer *timer)
{
    struct probe_session *session = CONTAINER_OF(timer, struct probe_session, arm_timer);
    if (session->is_traced && !session->should_end)
        arm_or_refuse(session);
}

static struct error *start(struct probe_session *session)
{
    session->is_traced = true;
    if (session->settings->pid)
        return control_attach(session->control, session->settings->pid, &session->startup);
    char **words = session->invocation->operands;
    struct launch launch = {
        .program = words[0], .arguments = words + 1, .in_users_group = true, .outlives_dwstub = true
    };
    return control_launch(session->control, &launch, &session->startup);
}

static void show_warnings(struct probe_session *session)
{
    if (session->target)
        output_module_warnings(&session->invocation->output, session->target->modules);
}

static void probe_until_done(struct probe_session *session)
{
    while (session->is_traced && !session->should_end && !session->termination.signal) {
        loop_turn(session->loop);
        show_warnings(session);
    }
    session->should_end = true;
}

static bool has_more_to_wait_for(const struct probe_session *session)
{
    bool program_runs = !session->settings->pid && session->is_armed && !session->has_exited;
    return !session->is_out_of_grace && program_runs;
}

static void let_go(struct probe_session *session)
{
    struct process *process = control_find_process(session->control, session->pid);
    if (process && session->is_traced) {
        process_detach(process, &session->detach);
        while (session->is_traced)
            loop_turn(session->loop);
    }
    while (has_more_to_wait_for(session)) {
        if (session->termination.signal && !loop_timer_is_running(&session->grace_timer))
            loop_start_timer(session->loop, &session->grace_timer, GRACE_MS * NS_PER_MS);
        loop_turn(session->loop);
    }
}

static void sum_up(struct probe_session *session)
{
    const struct probe *probe;
    DL_FOREACH(session->settings->probes, probe) {
        const char *where = probe->placement.where.text;
        if (session->is_armed && !probe->was_placed)
            log_warning("%s was never placed: no library brought what it names", where);
        if (probe->unwatched > 1)
            log_warning("%s: %" PRIu64 " returns could not be seen", where, probe->unwatched);
        if (probe->undecided > 1)
            log_warning("%s: %" PRIu64 " hits were skipped in all", where, probe->undecided);
    }
    if (!session->is_armed && session->has_exited)
        fail(session, error_new(ERROR_NOT_FOUND, "the program ended before it could be probed"));
}

static void session_free(struct probe_session *session)
{
    struct probe *probe;
    DL_FOREACH(session->settings->probes, probe)
        placer_remove(&probe->placement);
    activations_stop(&session->activations);
    placer_remove(&session->recorder.placement);
    close_program(session);
    session->control->client = NULL;
    control_forget_operation(session->control, &session->startup);
    control_forget_operation(session->control, &session->detach);
    control_free(session->control);
    outlet_unwatch(&session->reader);
    loop_free(session->loop);
}

struct error *probe_session_run(struct invocation *invocation)
{
    struct probe_settings *settings = invocation->settings;
    struct file_search search;
    TRY(invocation_file_search(invocation, &search));
    if (settings->output_path) {
        int file = open(settings->output_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        if (file < 0)
            return error_system(errno, "cannot open %s for writing", settings->output_path);
        invocation->output.fd = file;
        invocation->output.color = false;
    }
    TRY(guard_start(false));

    struct probe_session session = {
        .invocation = invocation,
        .settings = settings,
        .search = search,
        .loop = loop_new(),
        .client.events_ready = on_events,
        .startup.done = on_started,
        .detach.done = on_detached,
        .arm_timer.expired = on_attached,
        .duration_timer.expired = on_duration_over,
        .grace_timer.expired = on_grace_over,
        .reader.reader_gone = on_reader_gone,
        .placer.loaded = on_loaded,
        .activations.returned = probe_call_returned,
    };
    guard_watch_termination(session.loop, &session.termination);
    outlet_watch(session.loop, &session.reader, invocation->output.fd);
    session.control = control_new(session.loop);
    session.control->client = &session.client;
    session.control->spares_sleepers = true;
    session.control->policy.events =
        EVENT_BIT(EVENT_EXEC) | EVENT_BIT(EVENT_THREAD_EXITED) | EVENT_BIT(EVENT_DETACHED_EXITED);

    fail(&session, start(&session));
    probe_until_done(&session);
    let_go(&session);
    sum_up(&session);
    session_free(&session);
    return session.failure;
}
