/* The ways out of a machine function, for watching its calls end. A return is seen at the
 * function's own last instruction, and a tail call is followed to the exits of the callee. */
#pragma once

#include "dwarf/where/where.h"

/* Appends (struct where_place) every instruction by which the machine function entered at `entry`
 * can be left without a call: returns, and jumps that lead or may lead out of it. That covers its
 * cold parts, and any function that it falls into. `entry` may also be any address inside a
 * function, or that of a PLT stub or a linker's veneer. An indirect jump is left out where the CFI
 * proves that the frame still stands. The error says why the exits cannot all be found. Go code is
 * refused. */
MUST_USE struct error *where_exits(struct modules *modules, uint64_t entry, bool is_thumb,
                                   UT_array *places);

/* Appends the jumps of the place's own function that lead back to it, so that one call can reach it
 * twice. */
void where_jumps_to(const struct where_place *place, UT_array *places);

struct branch_taken {
    enum {
        BRANCH_NOT_TAKEN,
        BRANCH_STAYS,   /* It jumps to `target`, within the function. */
        BRANCH_LEAVES,  /* It is a tail call of `target`, unless that is the return address. */
        BRANCH_RETURNS, /* To `target`. */
        BRANCH_UNKNOWN,
    } kind;
    uint64_t cfa; /* The one that the function had, if the branch leaves or returns; else 0. */
    struct where_place target;
    bool is_through_memory; /* A jump whose target another thread could still change. */
};

/* What the branch at `place`, in the function entered at `entry`, is about to do for a thread that
 * has stopped on it. A tail call's target lies beyond any retpoline. That of a PLT stub which is
 * not bound yet is the loader's resolver, whose own last jump leads to the callee.
 *
 * `registers` must be a private copy. Unless the branch is unknown or not taken, the general ones
 * are changed to what they will be after it. */
struct branch_taken where_follow_branch(struct modules *modules, const struct where_place *place,
                                        uint64_t entry, struct regfile *registers);
