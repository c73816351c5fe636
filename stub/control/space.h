/* An address space and the traps in it. A vfork child shares its parent's. */
#pragma once

#include "stub/control/areas.h"
#include "stub/control/model.h"

/* How threads get past a site without hitting it again. */
enum site_plan {
    PLAN_UNDECIDED,
    PLAN_DETOUR,
    PLAN_EMULATE, /* If the instruction allows; else as PLAN_STEP_OVER. */
    PLAN_STEP_OVER,
    PLAN_LIFT, /* No thread could get past: the trap is taken out for good. */
};

/* An address with a trap. It outlasts its owners, as a thread may have hit the trap unseen. */
struct site {
    struct space *space;
    uint64_t address;
    const struct trap *trap;
    uint8_t original[TRAP_MAX_SIZE];
    bool armed;         /* The trap is in memory. */
    uint64_t last_lift; /* The space's count of lifts, just after this site's. */
    struct breakpoint *owners;
    enum site_plan plan;
    struct detour *detour;
    struct journal_trap *journal_entry;

    /* busy.c */
    uint64_t served_since_ns; /* 0 unless an open window stands in for the trap. */
    unsigned idle_hits, hits_to_wait;
};

/* What the site watcher keeps in a space. */
struct space_tenant {
    void (*catch_up)(struct space_tenant *tenant); /* Replays the hits that it has recorded. */
    void (*release)(struct space_tenant *tenant);
};

/* A process that is not dumpable gives its children memory that only root can open. */
enum space_lock {
    SPACE_OPEN,
    SPACE_SEALED, /* It has its parent's traps, which cannot be read or lifted. */
};

struct space {
    uint64_t id;
    unsigned users;
    struct memory memory;
    enum space_lock lock;
    uint64_t syscall_pc; /* If it is sealed: just after a system call instruction. */
    bool keeps_traps;    /* A detach has failed to lift them. */
    UT_array sites;      /* struct site *, by address */
    struct detour *detours;
    struct areas areas;
    struct space_tenant *tenant; /* If there is one, the open windows stand in for traps. */
    uint64_t lifts;              /* How many times a trap has been taken out. */

    uint64_t c_library_start, c_library_size; /* The start is UINT64_MAX if it has no such code. */

    struct thread *stepper; /* It is stepping over a site, and the other threads are held. */
    struct site *lifted;    /* That site, once they have stopped. */
};

/* A space with one user. Its memory is unreadable if the descriptor is negative. */
struct space *space_new(uint64_t id, pid_t tid);

/* Opens the memory anew, through this thread; false and errno if there is none now or before. */
bool space_reopen(struct space *space, pid_t tid);

/* Its sites must have no owners. The memory is not touched. */
void space_free(struct space *space);

/* Both do nothing where it has no tenant. */
void space_catch_up(const struct space *space);
void space_end_tenancy(struct space *space);

/* Whether this is the shared C library's code. That is looked for once, through thread `tid`. */
bool space_is_in_c_library(struct space *space, pid_t tid, uint64_t address);

struct site *space_find_site(const struct space *space, uint64_t address);

/* Whether a site other than the one at `except` has an owner, and lies among these bytes. */
bool space_has_other_site(const struct space *space, uint64_t start, size_t size, uint64_t except);

/* The site at `address`, made if need be, with `trap` in memory unless a step-over has it lifted.
 */
MUST_USE struct error *space_place_trap(struct space *space, uint64_t address,
                                        const struct trap *trap, struct site **site);

/* Each does nothing if that is how the site is already. `armed` stays true to memory, so a trap
 * that could not be lifted is passed like any other, and is tried again at the detach. */
void site_arm(struct site *site);
void site_disarm(struct site *site);

/* Lifts the traps that have no owner; false if any is left. */
MUST_USE bool space_lift_unowned(struct space *space);

/* Frees sites that have no owner, if they are many. All the space's threads must be stopped. */
void space_prune(struct space *space);

/* Removes the space's traps from the memory of a fork. That copy may have been made at
 * any time since the count of lifts was `lifts`. The traps that it cannot remove become the fork's.
 */
void space_clean_fork(const struct space *space, struct space *fork, uint64_t lifts);

/* Makes `bytes`, just read from `address`, what the program would have there without traps and
 * jumps. */
void space_hide_traps(const struct space *space, uint64_t address, uint8_t *bytes, size_t size);

/* Makes a space that is only read hide the trap of another's site. */
void space_copy_site(struct space *space, const struct site *site);

size_t space_read(const struct space *space, uint64_t address, void *bytes, size_t size);
MUST_USE struct error *space_write(struct space *space, uint64_t address, const void *bytes,
                                   size_t size);
