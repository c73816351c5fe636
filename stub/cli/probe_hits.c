/* What `probe` says of its hits, as they come and at the end. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "stub/cli/probing.h"

/* Reports of threads that have run on are written together: a write costs more than a hit. */
enum {
    BATCH_SIZE = 32 << 10,
    BATCH_MS = 1,
};

void probing_write_reports(struct probing *probing)
{
    struct output *output = &probing->invocation->output;
    enum outlet_result result = output->text.size
                                    ? outlet_write(output->fd, output->text.data, output->text.size)
                                    : OUTLET_TAKEN;
    buffer_truncate(&output->text, 0);
    probing->is_full |= result != OUTLET_TAKEN;
    probing->should_end |= probing->is_full;
    if (result == OUTLET_FULL)
        probing_fail(probing,
                     error_new(ERROR_LIMIT,
                               "probing ended, as %d MiB of reports were waiting to be read; "
                               "use --output or a narrower --if",
                               OUTLET_MAX_SIZE >> 20));
}

static void on_batch_due(struct loop_timer *timer)
{
    probing_write_reports(CONTAINER_OF(timer, struct probing, batch));
}

static void send_report(struct probing *probing, const struct probe_hit *hit)
{
    probing->is_full = ++probing->reported == probing->settings->count;
    bool may_wait = hit->place->hook.jump && !hit->place->probe->needs_thread && !probing->is_full;
    if (!may_wait || probing->invocation->output.text.size >= BATCH_SIZE) {
        probing_write_reports(probing);
    } else if (!loop_timer_is_running(&probing->batch)) {
        probing->batch.expired = on_batch_due;
        loop_start_timer(probing->session->bridge->worker->loop, &probing->batch,
                         BATCH_MS * NS_PER_MS);
    }
}

bool probing_report_hit(struct probe *probe, const struct probe_hit *hit)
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
        probing_write_reports(probing);
        log_warning("%s: hits are skipped where '%s' is unknown, as now: %s%s", probe->where.text,
                    probe->texts.condition ?: "an expression", collected->doubt,
                    collected->is_optimized_out
                        ? "; 'dwstub locations' shows where each variable has a value"
                        : "");
    }
    return false;
}

void probing_report_missed(struct probe *probe, const char *what)
{
    if (at_of(probe)->missed++ > 0)
        return;
    probing_write_reports(probe->session->owner); /* They came first. */
    log_warning("%s: %s", probe->where.text, what);
}

void probing_report_removal(struct probe *probe, pid_t tid, double share)
{
    struct probing *probing = at_of(probe)->probing;
    log_warning("%s has been removed: its overhead was about %.1f%% of thread %d's time, over "
                "--max-overhead",
                probe->where.text, 100 * share, tid);
    probing->should_end |= !probing->session->probes;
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

void probing_sum_up(struct probing *probing)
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
