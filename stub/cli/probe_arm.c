/* Putting the probes into programs, and saying why some cannot go in. */
#include "base/log.h"
#include "stub/cli/open.h"
#include "stub/cli/probing.h"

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
    struct program *program;
    static const struct probe_ops ops = { probing_report_hit, on_changed,
                                          .missed = probing_report_missed,
                                          .too_costly = probing_report_removal };
    for (struct at_option *at = probing->settings->ats; at; at = at->next) {
        at->probe.ops = &ops;
        at->probing = probing;
        probe_add(probing->session, &at->probe);
        DL_FOREACH(probing->session->programs, program)
            TRY(program_update(program)); /* What was searched may have gone by now. */
        TRY(check_probe(probing, &at->probe));
    }
    TRY(slow_work_check());
    if (probing->settings->output_path) /* Only now, so that a mistake costs no old reports. */
        TRY(output_file_empty(probing->settings->output_path, probing->invocation->output.fd));
    DL_FOREACH(probing->session->programs, program)
        TRY(program_arm(program));
    DL_FOREACH(probing->session->programs, program) {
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
    struct program *program;
    size_t places = 0;
    AUTO_ERROR struct error *error = put_in(probing, &places);
    DL_FOREACH(probing->session->programs, program) {
        if (!error || !has_gone(program))
            continue;
        buffer_truncate(&probing->invocation->error_detail, 0);
        while (probing->session->probes)
            probe_remove(probing->session->probes);
        return;
    }
    probing->is_armed = !error;
    probing_fail(probing, TAKE(error));
    if (!probing->is_armed)
        return;
    struct loop *loop = probing->session->bridge->worker->loop;
    outlet_watch(loop, &probing->reader, probing->invocation->output.fd);
    if (probing->settings->duration_ns)
        loop_start_timer(loop, &probing->duration, probing->settings->duration_ns);
    if (!probing->launched)
        announce(probing, places);
}

void probing_arm_if_ready(struct probing *probing)
{
    const struct session *session = probing->session;
    if (probing->is_armed || probing->should_end || !session->programs || is_any_loading(session))
        return;
    arm(probing);
    /* A program that is refused must not go on to run: its probing was the point. */
    if (!probing->is_armed && probing->launched)
        kill(probing->launched, SIGKILL);
}

void probing_note_loaded(struct program *program)
{
    struct probing *probing = program->session->owner;
    for (struct at_option *at = probing->settings->ats; at && probing->is_armed; at = at->next)
        review_places(at);
    probing_arm_if_ready(probing);
}

struct error *probing_prepare(struct probing *probing, struct program *program)
{
    AUTO_ERROR struct error *error = program_load(program);
    if (!error && (program->is_loading || probing->is_armed))
        error = program_arm(program);
    return error && !has_gone(program) ? TAKE(error) : NULL;
}
