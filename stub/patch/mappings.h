/* Making a settled process map a channel and areas, if its seccomp filters allow. */
#pragma once

#include "stub/control/errand.h"
#include "stub/patch/channel.h"

/* What a step of patching has come to. It has an error only if it has failed. */
struct outcome {
    enum rewiring state;
    struct error *error;
};

static inline struct outcome outcome_of(struct error *error)
{
    return (struct outcome){ error ? REWIRING_FAILED : REWIRING_DONE, error };
}

#define TRY_OUTCOME(call)                  \
    do {                                   \
        struct outcome tried_ = (call);    \
        if (tried_.state != REWIRING_DONE) \
            return tried_;                 \
    } while (0)

/* What a process's threads may be made to do. */
struct permissions {
    bool may_map;
    bool may_call; /* The calls of routines.h, but for the next. */
    bool may_read;
};

/* This may have to wake a sleeper, whose filters cannot be read otherwise. */
struct outcome mappings_find_permissions(struct process *process, struct permissions *permissions);

/* An error if the mappings would take much of what the process's limits leave for its own. */
MUST_USE struct error *mappings_check_allowance(const struct process *process, bool may_lock_all);

/* An error if a thread's stack is too small to lend any of it. */
MUST_USE struct error *mappings_check_stacks(struct process *process);

/* In the place of one that was left, if no thread can still be writing there. It becomes the
 * space's. */
struct outcome mappings_add_channel(struct process *process, struct channel_reader *reader,
                                    struct channel **channel);

/* An area within reach of `near`, of up to `wanted` bytes. */
struct outcome mappings_add_area(struct process *process, uint64_t near, uint64_t wanted);
