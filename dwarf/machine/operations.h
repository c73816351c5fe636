/* The inside of the expression machine: its state, and the operations that work on its stack.
 * Those that steer it or describe a location are in machine.c. */
#pragma once

#include "dwarf/machine/machine.h"

struct machine {
    struct machine_host *host;
    struct evaluation *evaluation;
    const struct expression *expression; /* The one that is running, */
    size_t offset;                       /* and its next operation. */
    struct cell_type generic;

    bool is_described;  /* An operation has said where the object is, in place of an address: */
    struct piece piece; /* there. */
    UT_array pieces;    /* struct piece, those that are complete */
    bool wants_location;

    size_t height;
    struct cell stack[MACHINE_MAX_STACK];
};

/* Each function here that returns false has called evaluation_fail. */
typedef bool operation_handler(struct machine *machine, const struct operation *operation);

/* By an operation's `meaning`. */
extern operation_handler *const stack_operations[256];
extern operation_handler *const program_operations[256];

bool machine_push(struct machine *machine, struct cell cell);
bool machine_push_generic(struct machine *machine, uint64_t number);
bool machine_pop(struct machine *machine, struct cell *cell);
bool machine_pop_address(struct machine *machine, uint64_t *address);
bool machine_read_register(struct machine *machine, uint64_t dwarf, struct frame_register *result);

/* The base type at `offset` in the unit; the generic type for 0. */
bool machine_find_type(struct machine *machine, const struct operation *operation, uint64_t offset,
                       struct cell_type *type);

/* Fails with VALUE_ERROR and a reason that is a constant. */
bool machine_reject(struct machine *machine, const char *reason);

/* For an operation that needs what the host does not offer. */
bool machine_lacks(struct machine *machine, const struct operation *operation);
