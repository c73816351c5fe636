/* Asking after each of hundreds of idle threads at every tick would cost more than the samples. So
 * only those that have run lately are asked after. The rest are known to have slept on if the whole
 * process's run time has grown by no more than theirs. */
#include "stub/session/sampler_private.h"

enum {
    LIVELY_TICKS = 100,
    SUM_MAX_TRIES = 3, /* A running thread's time can grow between two reads. */
};

static void ask_after(struct sampler *sampler, struct sampled_thread *thread)
{
    AUTO_CLOSE int passing = thread->fd < 0 ? run_time_open(thread->tid) : -1;
    if (passing >= 0 && sampler->spare_descriptors) {
        thread->fd = take_fd(&passing);
        sampler->spare_descriptors--;
    }
    struct run_time was = thread->time;
    bool is_known = run_time_read(MAX(thread->fd, passing), &thread->time);
    if (is_known && was.turns == thread->time.turns && was.nanoseconds == thread->time.nanoseconds)
        return;
    thread->has_stirred = true;
    if (was.turns || !is_known)
        thread->lively_until_tick = sampler->ticks + LIVELY_TICKS;
}

static bool is_lively(const struct sampler *sampler, const struct sampled_thread *thread)
{
    return thread->lively_until_tick >= sampler->ticks || thread->state != SAMPLED_ASLEEP;
}

static uint64_t unexplained_ns(struct sampler *sampler, const struct sampled_process *process)
{
    uint64_t rest = run_time_of_process(process->pid);
    for (struct sampled_thread *thread = process->threads; thread; thread = thread->hh.next) {
        if (is_lively(sampler, thread))
            ask_after(sampler, thread);
        rest -= thread->time.nanoseconds;
    }
    return rest;
}

void stirring_find(struct sampler *sampler, struct sampled_process *process)
{
    uint64_t last = process->unexplained_ns;
    for (int tries = 0; tries < SUM_MAX_TRIES; tries++) {
        uint64_t now = unexplained_ns(sampler, process);
        if (now == process->unexplained_ns)
            return;
        bool is_steady = now == last;
        last = now;
        if (is_steady)
            break;
    }
    for (struct sampled_thread *thread = process->threads; thread; thread = thread->hh.next) {
        uint64_t before = thread->time.nanoseconds;
        if (!is_lively(sampler, thread))
            ask_after(sampler, thread);
        last -= thread->time.nanoseconds - before;
    }
    process->unexplained_ns = last;
}

void stirring_forget(struct sampler *sampler, const struct sampled_thread *thread)
{
    sampler->spare_descriptors += thread->fd >= 0;
    cleanup_close(&thread->fd);
}
