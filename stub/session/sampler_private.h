/* The sampler's insides, on the loop: sampler.c keeps time and takes samples, and
 * sampler_stirring.c tells which threads have run. */
#pragma once

#include "stub/linux/run_time.h"
#include "stub/session/sampler.h"

struct sampled_thread {
    pid_t tid;
    enum sampled_state {
        SAMPLED_AWAKE,
        SAMPLED_ASLEEP,   /* Its last sample stands until it stirs. */
        SAMPLED_STOPPING, /* It stays where it is until it gets a processor, and then stops. */
        SAMPLED_HELD,
    } state;
    uint64_t counted_tick; /* The last that a sample has stood for. */
    uint64_t seen_tick;
    uint64_t held_until_ns;

    /* If a stop has taken it out of a sleep: its count of switches once it is back in that. */
    uint64_t switches_when_back;

    /* sampler_stirring.c */
    int fd;
    struct run_time time;
    uint64_t lively_until_tick;
    bool has_stirred; /* Since it was last sampled. */
    UT_hash_handle hh;
};

struct sampled_process {
    pid_t pid;
    struct snapshot snapshot; /* Its mappings, and room for one thread. */
    uint64_t mappings_due_ns;
    struct sampled_thread *threads;
    uint64_t unexplained_ns; /* Its run time, less that of `threads`. */
    UT_hash_handle hh;
};

/* Sets `has_stirred` for each thread that has run since the last call, or may have. */
void stirring_find(struct sampler *sampler, struct sampled_process *process);

void stirring_forget(struct sampler *sampler, const struct sampled_thread *thread);
