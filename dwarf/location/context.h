/* The place in a program where debug information is evaluated: the expression machine's host for
 * variables, array bounds and call sites. */
#pragma once

#include "dwarf/location/machine.h"
#include "dwarf/value/evaluator.h"

struct context {
    struct machine_host host;
    struct evaluator *evaluator;
    struct module *module;
    struct frame *frame;           /* May be NULL. */
    const uint64_t *object;        /* For DW_OP_push_object_address. May be NULL. */
    bool is_in_call_site;          /* The expression says what the frame passed to its call. */
    struct entry_work *entry_work; /* Set while a caller's part of an entry value is computed. */
};

/* A frame that runs in another module is ignored, but for its thread. */
struct context context_new(struct evaluator *evaluator, struct module *module, struct frame *frame);

/* Where a variable, or any DIE with a location or a constant value, is at `pc`. */
struct location context_locate_at(struct context *context, struct evaluation *evaluation,
                                  Dwarf_Die *die, uint64_t pc, bool just_entered);

/* The same at the frame's pc. */
struct location context_locate(struct context *context, struct evaluation *evaluation,
                               Dwarf_Die *die);

/* The same for a DIE that an expression refers to, which may be an abstract one. */
struct location context_locate_referenced(struct context *context, struct evaluation *evaluation,
                                          Dwarf_Die *die);

/* The number that an attribute gives as a constant, an expression or a reference to a variable. */
bool context_compute(struct context *context, struct evaluation *evaluation,
                     Dwarf_Attribute *attribute, uint64_t *number);
