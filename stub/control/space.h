/* An address space and the traps in it. A vfork child shares its parent's. */
#pragma once

#include "stub/control/breakpoint.h"

/* How threads get past a site without hitting it again. */
enum site_plan {
    PLAN_UNDECIDED,
    PLAN_DETOUR,
    PLAN_EMULATE, /* If the instruction allows; else as PLAN_STEP_OVER. */
    PLAN_STEP_OVER,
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
};

struct space {
    uint64_t id;
    unsigned users;
    int fd;
    UT_array sites; /* struct site *, by address */
    struct detour *detours;
    uint64_t lifts; /* How many times a trap has been taken out. */

    struct thread *stepper; /* It is stepping over a site, and the other threads are held. */
    struct site *lifted;    /* That site, once they have stopped. */
};

/* A space with one user. Its memory is unreadable, and errno says why, if `fd` is negative. */
struct space *space_new(uint64_t id, pid_t tid);

/* With the last user, releases every breakpoint; the memory is not touched. */
void space_release(struct space *space);

struct site *space_find_site(const struct space *space, uint64_t address);

/* The site at `address`, made if need be, with `trap` in memory unless a step-over has it lifted.
 */
MUST_USE struct error *space_place_trap(struct space *space, uint64_t address,
                                        const struct trap *trap, struct site **site);

/* Each does nothing if that is how the site is already. */
void site_arm(struct site *site);
void site_disarm(struct site *site);

/* Frees sites that have no owner, if they are many. All the space's threads must be stopped. */
void space_prune(struct space *space);

/* Removes the space's traps and detours from the memory of a fork, behind `fd`. That copy may have
 * been made at any time since the count of lifts was `lifts`. */
void space_clean_fork(const struct space *space, int fd, uint64_t lifts);

/* Makes `bytes`, just read from `address`, what the program would have there without traps. */
void space_hide_traps(const struct space *space, uint64_t address, uint8_t *bytes, size_t size);

size_t space_read(const struct space *space, uint64_t address, void *bytes, size_t size);
MUST_USE struct error *space_write(struct space *space, uint64_t address, const void *bytes,
                                   size_t size);

/* Whether memory holds exactly these few bytes. */
bool memory_holds(int fd, uint64_t address, const uint8_t *bytes, size_t size);

/* Writes `original` back if `ours` is still there; the program may have mapped something else. */
bool restore_if_unchanged(int fd, uint64_t address, const uint8_t *ours, const uint8_t *original,
                          size_t size);
