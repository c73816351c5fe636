/* A run: instructions that can move, of which only the first can be reached other than from the one
 * before. Any part of a run can be a window. */
#pragma once

#include "dwarf/where/code_map.h"
#include "dwarf/where/entrances.h"
#include "dwarf/where/habits.h"
#include "dwarf/where/windows.h"

enum {
    RUN_MARGIN = 12 /* How many bytes a run reaches beyond its places. No window needs more. */
};

/* Why no window can hold an instruction. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_IMMOVABLE,
    OBSTACLE_CALL,
    OBSTACLE_FAULT,
    OBSTACLE_WATCHED,
    OBSTACLE_STACK,
    OBSTACLE_LANDING_PAD,
    OBSTACLE_OVERLAP,
    OBSTACLE_RELOCATED,
    OBSTACLE_RSEQ,
    OBSTACLE_VECTORS,
};

/* The ground that windows are planned on: a module's code, and what one plan wants from it and has
 * taken of it. */
struct ground {
    struct entrances *entrances;
    struct window_rules rules;
    struct bitset wanted; /* The places. */
    struct bitset used;   /* By windows and hops. */

    struct span function; /* The one in hand; empty if none is known. */
    struct code_marks marks;
    const struct habits *habits;
    enum obstacle obstacle; /* To all of its instructions. */
};

struct run_step {
    uint64_t address;
    struct window_traits traits;
    enum obstacle obstacle;
};

/* Takes the function around a place in hand, and surveys all that a window there can touch. */
void ground_turn_to(struct ground *ground, uint64_t place);

struct run_step ground_step_at(const struct ground *ground, uint64_t address);

/* Whether something other than the instruction before may lead to this one. */
bool ground_is_entered(const struct ground *ground, uint64_t address);

/* Whether these bytes are padding that nothing runs, and that the plan has not used. */
bool ground_is_vacant(const struct ground *ground, uint64_t address, size_t size);

/* Fills `steps` (struct run_step) with the unused part of the run that holds `first`, which must
 * have no obstacle. It goes on for as long as places follow closely. */
void ground_find_run(const struct ground *ground, struct run_step first, UT_array *steps);
