/* The DWARF expression machine. It knows the program only through a struct machine_host. */
#pragma once

#include "dwarf/machine/cell.h"
#include "dwarf/machine/expression.h"
#include "dwarf/machine/location.h"

enum {
    MACHINE_MAX_STEPS = 100000, /* For one value, with all the expressions that it needs. */
    MACHINE_MAX_STACK = 256,
    MACHINE_MAX_DEPTH = 64, /* Expressions that need each other. */
    MACHINE_MAX_PIECES = 4096,
};

/* What one evaluation shares with all that it leads to. Start with { .arena = arena }. */
struct evaluation {
    struct arena *arena; /* For pieces and reasons. May be NULL for machine_compute. */
    unsigned steps, depth;
    enum value_origin origin; /* Of the number being computed: see evaluation_note_origin. */
    bool is_doubtful;         /* That number is wrong if the compiler meant 32-bit arithmetic. */
    enum value_state state;   /* Why it failed. */
    const char *reason;       /* Without an arena, a constant that says less. */
    uint64_t fault_address;   /* For VALUE_UNREADABLE. */
};

/* Records why an evaluation fails, and returns false. */
bool evaluation_fail(struct evaluation *evaluation, enum value_state state, const char *format, ...)
    PRINTF_LIKE(3);

/* Notes what a number rests on. It starts as a constant; the most remarkable origin wins. */
static inline void evaluation_note_origin(struct evaluation *evaluation, enum value_origin origin)
{
    evaluation->origin = MAX(evaluation->origin, origin);
}

/* What an expression can ask about the program, beside registers and memory. */
enum machine_question {
    ASK_CFA,
    ASK_FRAME_BASE,
    ASK_OBJECT_ADDRESS,
    ASK_THREAD_LOCAL,  /* The address of this offset in the module's block. */
    ASK_ADDRESS_TABLE, /* This entry of .debug_addr, as it stands. */
    ASK_PARAMETER,     /* What the caller passed for the parameter at this offset in the unit. */
    ASK_VARIABLE,      /* The value of the variable at this offset in .debug_info. */
};

/* Embed it. Functions that return false have called evaluation_fail. All but read_register may be
 * NULL, which makes the operations that need them errors. */
struct machine_host {
    struct view *view;
    uint64_t bias; /* Added to DW_OP_addr. */
    void (*read_register)(struct machine_host *host, unsigned dwarf, struct frame_register *result);

    bool (*ask)(struct machine_host *host, struct evaluation *evaluation,
                const struct expression *from, enum machine_question question, uint64_t operand,
                uint64_t *answer);

    /* The base type at this offset in the unit. */
    bool (*base_type)(struct machine_host *host, struct evaluation *evaluation,
                      const struct expression *from, uint64_t offset, struct cell_type *type);

    /* The location of the DIE at this offset, in the unit or else in .debug_info. */
    bool (*procedure)(struct machine_host *host, struct evaluation *evaluation,
                      const struct expression *from, uint64_t offset, bool in_unit,
                      struct expression *procedure);

    /* What a register held on entry to the function or, with a `pointee_size`, what it pointed
     * to. */
    bool (*entry_value)(struct machine_host *host, struct evaluation *evaluation, unsigned dwarf,
                        size_t pointee_size, struct cell *value);
};

/* Runs an expression for the number that it leaves on top of the stack, as CFI rules and array
 * bounds need. `initial`, unless NULL, is pushed first. On false, `evaluation` says why. */
bool machine_compute(struct machine_host *host, struct evaluation *evaluation,
                     const struct expression *expression, const uint64_t *initial,
                     struct cell *result);

/* Runs a location description. What cannot be found becomes an unknown piece. */
struct location machine_locate(struct machine_host *host, struct evaluation *evaluation,
                               const struct expression *expression, const uint64_t *initial);
