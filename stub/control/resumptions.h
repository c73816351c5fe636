/* The places at which a settled process will go on, other than by a return: its threads' PCs, and
 * those that their signal frames keep. */
#pragma once

#include "stub/control/model.h"

struct resumption {
    uint64_t pc, sp;
    struct thread *thread;
    uint64_t kept_at; /* Where a signal frame has the PC; 0 for the thread's own. */
};

struct resumptions {
    UT_array list;    /* struct resumption; some frames may be over. */
    bool is_complete; /* Not if a thread cannot be stopped, or shares the memory from outside. */
};

/* The rest is for run control alone. */

struct resumptions resumptions_of(struct process *process);

static inline void resumptions_free(struct resumptions *all)
{
    array_free(&all->list);
}

#define AUTO_RESUMPTIONS CLEANUP(resumptions_free)

MUST_USE bool resumption_move(struct resumption *resumption, uint64_t pc);

/* For one in a routine of dwstub's: the trampoline that called it, or NULL if that is of no
 * concern. */
const struct trampoline *resumption_caller(const struct resumption *resumption);
