#include "stub/session/overhead.h"

#include "base/alloc.h"
#include "stub/patch/shared.h"

#define WINDOW_NS (200 * NS_PER_MS)

enum {
    RECORD_COST_NS = 500, /* To leave one and run on. It cannot be timed from outside. */
};

struct thread_cost {
    pid_t tid;
    uint64_t cost_ns;
    UT_hash_handle hh;
};

struct overhead {
    struct probe *probe;
    uint64_t window_start_ns, last_hit_ns;
    struct thread_cost *threads;
    struct loop_timer removal;
    pid_t worst_tid;
    double worst_share;
};

static void remove_probe(struct loop_timer *timer)
{
    struct overhead overhead = *CONTAINER_OF(timer, struct overhead, removal);
    probe_remove(overhead.probe);
    overhead.probe->ops->too_costly(overhead.probe, overhead.worst_tid, overhead.worst_share);
}

uint64_t overhead_begin(const struct probe *probe)
{
    return probe->max_overhead > 0 ? clock_ns(CLOCK_MONOTONIC) : 0;
}

/* Once the records have piled up, a thread waits for room, and so for the work on one of them. */
static uint64_t cost_of(const struct hit *hit, uint64_t start_ns)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC), work_ns = now - start_ns;
    uint64_t delay_ns = now - MIN(hit->time_ns, now);
    if (!hit->has_run_on)
        return delay_ns;
    return RECORD_COST_NS + (delay_ns > work_ns * SLOT_COUNT ? work_ns : 0);
}

static struct thread_cost *cost_for(struct overhead *overhead, pid_t tid, uint64_t time_ns)
{
    if (time_ns > overhead->window_start_ns + WINDOW_NS) {
        HASH_FREE_ALL(overhead->threads, free);
        overhead->window_start_ns = MAX(overhead->last_hit_ns, time_ns - WINDOW_NS / 2);
    }
    overhead->last_hit_ns = time_ns;
    struct thread_cost *thread;
    HASH_FIND_INT(overhead->threads, &tid, thread);
    if (!thread) {
        thread = NEW(struct thread_cost);
        thread->tid = tid;
        HASH_ADD_INT(overhead->threads, tid, thread);
    }
    return thread;
}

void overhead_add(struct probe *probe, pid_t tid, uint64_t time_ns, uint64_t cost_ns)
{
    if (probe->max_overhead <= 0 || !probe->session)
        return;
    if (!probe->overhead) {
        probe->overhead = NEW(struct overhead);
        *probe->overhead =
            (struct overhead){ probe, .last_hit_ns = time_ns, .removal.expired = remove_probe };
        return; /* The first hit reads debug information. */
    }
    struct overhead *overhead = probe->overhead;
    struct thread_cost *thread = cost_for(overhead, tid, time_ns);
    thread->cost_ns += cost_ns;
    if ((double)thread->cost_ns <= probe->max_overhead * (double)WINDOW_NS ||
        loop_timer_is_running(&overhead->removal))
        return;
    uint64_t elapsed_ns = time_ns - MIN(time_ns, overhead->window_start_ns);
    overhead->worst_tid = thread->tid;
    overhead->worst_share = (double)thread->cost_ns / (double)MAX(elapsed_ns, thread->cost_ns);
    loop_start_timer(probe->session->bridge->worker->loop, &overhead->removal, 0);
}

void overhead_charge(struct probe *probe, const struct hit *hit, uint64_t start_ns)
{
    if (start_ns)
        overhead_add(probe, hit->thread.tid, hit->time_ns, cost_of(hit, start_ns));
}

void overhead_forget(struct probe *probe)
{
    AUTO_FREE struct overhead *overhead = TAKE(probe->overhead);
    if (!overhead)
        return;
    loop_stop_timer(probe->session->bridge->worker->loop, &overhead->removal);
    HASH_FREE_ALL(overhead->threads, free);
}
