/* Samples of threads' stacks at a steady rate. The loop takes them, and the worker unwinds them
 * when it has time.
 *
 * A thread that runs is stopped alone, for as long as the copy of its stack takes. One that sleeps
 * is not woken, and is looked at again only once it has run. */
#pragma once

#include "stub/session/sample.h"
#include "stub/session/vigil.h"

enum {
    SAMPLER_MAX_STACK = 1 << 20,
    SAMPLER_MAX_BACKLOG = 256 << 20, /* Beyond it, ticks are skipped. */
    SAMPLER_MAX_HOLD_MS = 15,
};

struct sampler_options {
    uint64_t rate; /* Ticks a second. */
    bool only_running;
    bool follows_children;

    /* The worker wants variables. A thread then waits for sampler_release, if only briefly; a
     * sleeper is stopped once for its registers, where that is harmless, and is repeated at every
     * tick. */
    bool holds;
};

struct sampler {
    struct vigil vigil;
    struct sampler_options options;
    atomic_ulong skipped_ticks;

    pthread_mutex_t lock; /* For the next two. */
    struct sample *queue;
    size_t backlog;

    /* The loop's. */
    struct sampled_process *processes;
    struct loop_timer tick, hold_timer;
    uint64_t ticks, next_tick_ns, woke_worker_ns;
    unsigned spare_descriptors;
};

/* Then start and end it through its vigil. */
void sampler_init(struct sampler *sampler, struct session *session, struct sampler_options options);

/* The oldest sample, for the caller to free, or NULL. The worker is woken when enough have
 * gathered, and the rest can be taken after vigil_end. */
struct sample *sampler_take(struct sampler *sampler);

/* Lets the sample's thread run on, if it is held. */
void sampler_release(struct sampler *sampler, const struct sample *sample);
