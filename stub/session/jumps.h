/* The hooks of a program that jumps serve: finding windows for them, and having those written. For
 * this folder alone. */
#pragma once

#include "dwarf/where/windows.h"
#include "stub/patch/patcher.h"
#include "stub/session/model.h"

/* One that has lost its hook stays in the code with its gate shut, until its neighbours change. So
 * a hook that comes and goes costs one pause. */
struct jump {
    struct hook *hook; /* Or NULL. */
    const struct hook_ops *ops;
    struct where_place place;
    struct order order;
    enum gate gate;
    bool is_written;
    struct jump_group *group;
    max_align_t shared[];
};

struct jumps {
    struct program *program;
    struct channel_reader reader;
    struct patcher patcher;
    struct window_rules rules;
    struct error *refusal; /* Why the program can take none at all, or NULL. */

    struct jump_group *groups;
    UT_array by_gate; /* struct jump *; NULL for a gate that is free */
    unsigned first_free_gate;
    bool has_changed;
    bool is_silenced;
};

/* For a program that is traced. Its one error is that another dwstub is probing it. */
MUST_USE struct error *jumps_open(struct program *program,
                                  void (*has_records)(struct channel_reader *));

/* Once the modules are known: refuses jumps that would leave too little for the program to lock. */
void jumps_mind_locking(struct jumps *jumps);

/* Accepts NULL. It leaves the code as it is. */
void jumps_free(struct jumps *jumps);

/* Why no jump can serve this admitted place, or NULL. */
MUST_USE struct error *jumps_check(struct jumps *jumps, const struct where_place *place);

/* Sets the hook's `jump` and `shared`. Those at one address are passed in the order of their
 * adding.
 */
MUST_USE struct error *jump_add(struct jumps *jumps, struct hook *hook,
                                const struct where_place *place, const struct hook_code *code);

void jump_set_code(struct jump *jump, const struct hook_code *code);

/* Accepts NULL. */
void jump_remove(struct jump *jump);

/* Writes what has changed. If an error is such that traps might do, this appends the jumps that it
 * concerns to `left_out` (struct jump *). */
MUST_USE struct error *jumps_commit(struct jumps *jumps, UT_array *left_out);

/* Has the threads make no system call for dwstub from now on. */
void jumps_silence(struct jumps *jumps);

/* Lets no thread through any gate from now on. */
void jumps_shut_gates(struct jumps *jumps);

/* The one with a hook that this record is of, or NULL. */
struct jump *jumps_find(const struct jumps *jumps, const struct record *record);
