/* Numbers that a thread can work out from its registers and memory, as trees that become agent
 * bytecode. Terms never change, and may be shared.
 *
 * NULL is a number that bytecode cannot compute, as is one that would take too much code or stack.
 * Every function here accepts it, and `term_absent`, and passes them on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "protocol/agent/opcodes.h"

enum {
    TERM_MAX_STACK = 10
};

struct term {
    enum agent_opcode opcode; /* AGENT_IF_GOTO chooses the second operand or the third. */
    uint64_t number;          /* The opcode's own operand. */
    const struct term *operands[3];
    unsigned width;       /* Any bits from this one up are 0. */
    unsigned size, stack; /* Of its code, at most. */
    unsigned loads;
};

/* The number of a value that the compiler has not kept: nobody can compute that. */
extern const struct term term_absent;

static inline bool term_is_computable(const struct term *term)
{
    return term && term != &term_absent;
}

static inline bool term_is_number(const struct term *term)
{
    return term && term->opcode == AGENT_CONST64;
}

const struct term *term_number(struct arena *arena, uint64_t number);
const struct term *term_register(struct arena *arena, unsigned number);

/* What AGENT_SETV has noted under this number, earlier in the same call. */
const struct term *term_note(struct arena *arena, unsigned number);

/* Of 1, 2, 4 or 8 bytes, extended with zeros. */
const struct term *term_load(struct arena *arena, const struct term *address, uint64_t size);

/* Keeps the low `bits`. */
const struct term *term_extend(struct arena *arena, const struct term *term, uint64_t bits,
                               bool is_signed);

/* For an opcode that takes two numbers and leaves one. */
const struct term *term_apply(struct arena *arena, const struct term *left,
                              enum agent_opcode opcode, const struct term *right);
const struct term *term_apply_number(struct arena *arena, const struct term *left,
                                     enum agent_opcode opcode, uint64_t right);

/* Each is 0 or 1. */
const struct term *term_not(struct arena *arena, const struct term *term);
const struct term *term_truth(struct arena *arena, const struct term *term);

/* Only the one that is chosen is computed. */
const struct term *term_choose(struct arena *arena, const struct term *condition,
                               const struct term *if_true, const struct term *if_false);

/* Splits a computable term into a constant and the rest, which is NULL if there is none. */
const struct term *term_split(const struct term *term, uint64_t *constant);

/* The bytes that it loads from its first operand; 0 if it is no load. */
static inline uint64_t term_load_size(const struct term *term)
{
    return term->opcode >= AGENT_REF8 && term->opcode <= AGENT_REF64 ? term->width / 8 : 0;
}

bool term_uses_note(const struct term *term, unsigned number);
bool terms_equal(const struct term *a, const struct term *b);

/* Appends code that pushes a computable term. `code` must hold the program from its start. */
void term_emit(struct buffer *code, const struct term *term);

/* Appends code that notes a computable term. */
void term_emit_note(struct buffer *code, const struct term *term, unsigned number);
