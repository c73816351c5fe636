/* The place in a program where debug information is evaluated: the expression machine's host for
 * variables, array bounds and call sites. */
#pragma once

#include "dwarf/machine/machine.h"
#include "dwarf/unwind/frame.h"
#include "dwarf/value/evaluator.h"

struct variable;

struct context {
    struct machine_host host;
    struct evaluator *evaluator;
    struct module *module;
    struct frame *frame;           /* May be NULL. */
    const uint64_t *object;        /* For DW_OP_push_object_address. May be NULL. */
    bool is_in_call_site;          /* The expression says what the frame passed to its call. */
    unsigned passed_steps;         /* Spent so far on registers that the frame passed. */
    struct entry_work *entry_work; /* Set while a caller's part of an entry value is computed. */
};

/* A frame that runs in another module is ignored, but for its thread. */
struct context context_new(struct evaluator *evaluator, struct module *module, struct frame *frame);

/* Where a variable is in the context's frame. */
struct location context_locate(struct context *context, struct evaluation *evaluation,
                               const struct variable *variable);

/* The expression by which it does that, for a variable that has `locations`. It may be empty. */
const struct expression *context_expression(const struct context *context,
                                            const struct variable *variable);

/* Where it is at `entry`, the first instruction of its function. */
struct location context_locate_at_entry(struct context *context, struct evaluation *evaluation,
                                        const struct variable *variable, uint64_t entry);

/* The same for a DIE that an expression refers to, which may be an abstract one. */
struct location context_locate_referenced(struct context *context, struct evaluation *evaluation,
                                          Dwarf_Die *die);

/* The address of `offset` in the thread's copy of the module's thread-local block. */
bool context_thread_local(struct context *context, struct evaluation *evaluation, uint64_t offset,
                          uint64_t *address);

/* The number that an attribute gives as a constant, an expression or a reference to a variable. */
bool context_compute(struct context *context, struct evaluation *evaluation,
                     Dwarf_Attribute *attribute, uint64_t *number);

/* The same where an expression gives not the number but the place of its `size` bytes. */
bool context_read_number(struct context *context, struct evaluation *evaluation,
                         Dwarf_Attribute *attribute, uint64_t size, uint64_t *number);
