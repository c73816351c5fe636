/* GDB's agent expressions: the bytecode in which a client sends breakpoint conditions, dprintf
 * commands and tracepoint actions. Any bytes are safe to run. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "protocol/agent/opcodes.h"

enum {
    AGENT_MAX_STEPS = 100000, /* gdb's code never jumps back, and its jumps span 64 KiB. */
    AGENT_MAX_STACK = 1024,
    AGENT_MAX_OUTPUT = 65536, /* Bytes that one run may print or search for a string's end. */
};

/* What bytecode can see and do; embed it in the state that the functions need. Only the first two
 * functions are required: an operation whose function is NULL fails. */
struct agent_target {
    unsigned address_size; /* Also the size of printf's long and size_t. */

    /* A register's low eight bytes, by its number in the remote protocol. */
    bool (*read_register)(struct agent_target *target, unsigned number, uint64_t *value);

    /* Reads up to `size` bytes, and returns how many leading ones it could read. */
    size_t (*read_memory)(struct agent_target *target, uint64_t address, void *bytes, size_t size);

    /* All that a successful run printed, at its end. */
    void (*print)(struct agent_target *target, const char *text, size_t size);

    /* Trace state variables. */
    struct error *(*get_variable)(struct agent_target *target, unsigned number, uint64_t *value);
    struct error *(*set_variable)(struct agent_target *target, unsigned number, uint64_t value);

    /* Each adds to the trace frame that is being collected. */
    struct error *(*collect_memory)(struct agent_target *target, uint64_t address, uint64_t size);
    struct error *(*collect_variable)(struct agent_target *target, unsigned number);
};

/* Runs `code`. `*result` gets the value that it leaves on top of the stack, and leaving none is an
 * error; pass NULL for code that is run for its effects. */
MUST_USE struct error *agent_run(struct agent_target *target, const void *code, size_t size,
                                 uint64_t *result);

/* The rest is for translating bytecode. */

struct agent_instruction {
    enum agent_opcode opcode;
    uint64_t operand;
    unsigned pops;
    uint64_t a, b, c; /* What it takes off the stack, deepest first. */
};

/* Reads the instruction at the offset *next, but for `a`, `b` and `c`, and moves *next past it. */
MUST_USE struct error *agent_decode(const uint8_t *code, size_t size, size_t *next,
                                    struct agent_instruction *in);

/* What a constant pushes, or arithmetic or logic other than a division. */
uint64_t agent_compute(const struct agent_instruction *in);
