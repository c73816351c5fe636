/* WHEREs that stay placed in a process as its libraries come and go, and across exec. All of it
 * belongs to the event loop's thread. */
#pragma once

#include "dwarf/expr/expr.h"
#include "dwarf/where/where.h"
#include "stub/control/control.h"
#include "stub/inspect/target/target.h"

struct placement;

/* One address of a placement. */
struct placed_site {
    struct breakpoint breakpoint;
    struct placement *placement;
    struct where_place where;
    void *data;          /* The owner's. */
    struct error *error; /* Why it is not in the program, if it is not. */

    struct placed_site *prev, *next;
};

/* Any but `hit` may be NULL. */
struct placement_ops {
    /* Makes site->data, such as a compiled condition. After an error the site stays out of the
     * program, and is prepared again when a library comes. Every site is prepared again when one
     * goes, since its data may refer to that library. */
    struct error *(*prepare)(struct placed_site *site);

    /* As in struct breakpoint_ops. */
    bool (*hit)(struct placed_site *site, struct thread *thread);

    /* Frees site->data: the site is about to go. */
    void (*release)(struct placed_site *site);

    /* Libraries came or went, and with them some of its sites, or their errors. */
    void (*changed)(struct placement *placement);
};

/* Embedded in its owner, which sets the first two fields and frees `where`. */
struct placement {
    const struct placement_ops *ops;
    struct where where; /* Zeroed if the owner adds the sites itself. */

    struct placed_site *sites;
    struct error *error; /* Why it could not be resolved in a module. */

    /* The placer's. */
    struct placer *placer;
    bool has_changed;
    struct placement *prev, *next;
};

/* Keeps placements in one process. Embedded in its owner, which zeroes it and may set `loaded`. */
struct placer {
    /* Called when `is_loading` turns false. */
    void (*loaded)(struct placer *placer);

    /* The process is starting, and its first libraries are not mapped yet. Names are resolved all
     * the same, but may not be found until they are. */
    bool is_loading;

    /* The placer's. */
    struct control *control;
    pid_t pid;
    struct target *target;
    struct placement *placements;
    uint64_t loader_hook; /* The function that it calls at each change, or 0. */
    struct breakpoint loader;
    struct known_module *modules;
    bool lost_module;
};

/* `target` comes from target_for_process, and must last until placer_stop. Places no trap yet.
 * After an exec: placer_stop, free the old target, and start again with a new one; the placements
 * are resolved anew by placer_update. */
void placer_start(struct placer *placer, struct process *process, struct target *target);

/* Takes out every site, and keeps the placements. Accepts a placer that was never started. */
void placer_stop(struct placer *placer);

/* Resolves and prepares a placement, which goes into the program at the next placer_update. */
void placer_add(struct placer *placer, struct placement *placement);

/* Takes out the placement's sites and forgets it. Accepts one that was never added. */
void placer_remove(struct placement *placement);

/* Notices libraries that came or went, and inserts every site that is prepared. From the first
 * call on, this also happens whenever the loader has been at work. Call it in place of
 * target_refresh_modules. */
MUST_USE struct error *placer_update(struct placer *placer);

/* The process, unless it has gone. */
struct process *placer_process(const struct placer *placer);

/* Why the placement has no usable site, for the caller to free; NULL if it has one. */
MUST_USE struct error *placement_check(const struct placement *placement);

/* Adds and prepares a site that no WHERE names. It goes when its module does. */
struct placed_site *placement_add_site(struct placement *placement, struct where_place where);

/* Puts a prepared site into the program without waiting for placer_update, or sets its error. */
void placed_site_insert(struct placed_site *site, struct process *process);

/* The stack of a thread that is stopped at a site, for the caller to free. */
struct stack *placed_site_stack(const struct placed_site *site, struct thread *thread);

/* The frame of that stack in which the site's variables are evaluated. */
struct frame *placed_site_frame(const struct placed_site *site, struct stack *stack);

/* The names that an expression sees at the site. */
struct expr_scope placed_site_scope(const struct placed_site *site);
