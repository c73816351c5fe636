#include "dwarf/forecast/term.h"

#include "base/bytes.h"

enum {
    TERM_MAX_SIZE = 16384,
    MAX_OPERATION_SIZE = 9,
    JUMP_SIZE = 2,
};

const struct term term_absent;

static const struct term *make(struct arena *arena, struct term term, size_t operand_count)
{
    term.size = MAX_OPERATION_SIZE;
    term.stack = 1;
    term.loads = term_load_size(&term) > 0;
    for (unsigned i = 0; i < operand_count; i++) {
        const struct term *operand = term.operands[i];
        if (!term_is_computable(operand))
            return i > 0 && term.opcode == AGENT_IF_GOTO ? NULL : operand;
        term.size += operand->size;
        term.loads += operand->loads;
        term.stack = MAX(term.stack, operand->stack + (term.opcode == AGENT_IF_GOTO ? 0 : i));
    }
    if (term.size > TERM_MAX_SIZE || term.stack > TERM_MAX_STACK)
        return NULL;
    return arena_copy(arena, &term, sizeof term);
}

const struct term *term_number(struct arena *arena, uint64_t number)
{
    unsigned width = 64 - (unsigned)__builtin_clzll(number | 1);
    return make(arena, (struct term){ AGENT_CONST64, number, .width = width }, 0);
}

const struct term *term_register(struct arena *arena, unsigned number)
{
    return make(arena, (struct term){ AGENT_REG, number, .width = 64 }, 0);
}

const struct term *term_note(struct arena *arena, unsigned number)
{
    return make(arena, (struct term){ AGENT_GETV, number, .width = 64 }, 0);
}

const struct term *term_load(struct arena *arena, const struct term *address, uint64_t size)
{
    if (size == 0 || size > sizeof(uint64_t) || (size & (size - 1)) != 0)
        return NULL;
    enum agent_opcode opcode = AGENT_REF8 + (unsigned)__builtin_ctzll(size);
    return make(arena, (struct term){ opcode, 0, { address }, .width = 8 * (unsigned)size }, 1);
}

const struct term *term_extend(struct arena *arena, const struct term *term, uint64_t bits,
                               bool is_signed)
{
    if (bits == 0 || bits > 64)
        return NULL;
    if (!term_is_computable(term) || bits == 64 || term->width + is_signed <= bits ||
        (is_signed && term->opcode == AGENT_EXT && term->number <= bits))
        return term;
    if (term_is_number(term))
        return term_number(arena, is_signed ? (uint64_t)sign_extend(term->number, (unsigned)bits)
                                            : low_bits(term->number, (unsigned)bits));
    if ((term->opcode == AGENT_EXT || term->opcode == AGENT_ZERO_EXT) && term->number >= bits)
        term = term->operands[0];
    struct term extended = { is_signed ? AGENT_EXT : AGENT_ZERO_EXT,
                             bits,
                             { term },
                             .width = is_signed ? 64 : (unsigned)bits };
    return make(arena, extended, 1);
}

const struct term *term_split(const struct term *term, uint64_t *constant)
{
    bool is_sum = term->opcode == AGENT_ADD && term_is_number(term->operands[1]);
    if (is_sum) {
        *constant = term->operands[1]->number;
        return term->operands[0];
    }
    *constant = term_is_number(term) ? term->number : 0;
    return term_is_number(term) ? NULL : term;
}

/* An address is kept as one sum with a constant, so that neighbours can be told. */
static const struct term *add_constant(struct arena *arena, const struct term *term, uint64_t more)
{
    uint64_t constant;
    const struct term *rest = term_split(term, &constant);
    const struct term *sum = term_number(arena, constant + more);
    if (!rest || sum->number == 0)
        return rest ?: sum;
    return make(arena, (struct term){ AGENT_ADD, 0, { rest, sum }, .width = 64 }, 2);
}

const struct term *term_apply(struct arena *arena, const struct term *left,
                              enum agent_opcode opcode, const struct term *right)
{
    if (term_is_computable(left) && term_is_number(right)) {
        if (opcode == AGENT_ADD || opcode == AGENT_SUB)
            return add_constant(arena, left, opcode == AGENT_ADD ? right->number : -right->number);
        if (opcode == AGENT_MUL && term_is_number(left))
            return term_number(arena, left->number * right->number);
        if ((opcode == AGENT_MUL && right->number == 1) ||
            (opcode == AGENT_RSH_UNSIGNED && right->number == 0))
            return left;
    }
    bool compares = opcode >= AGENT_EQUAL && opcode <= AGENT_LESS_UNSIGNED;
    return make(arena, (struct term){ opcode, 0, { left, right }, .width = compares ? 1 : 64 }, 2);
}

const struct term *term_apply_number(struct arena *arena, const struct term *left,
                                     enum agent_opcode opcode, uint64_t right)
{
    return term_apply(arena, left, opcode, term_number(arena, right));
}

const struct term *term_not(struct arena *arena, const struct term *term)
{
    if (term_is_number(term))
        return term_number(arena, !term->number);
    return make(arena, (struct term){ AGENT_LOG_NOT, 0, { term }, .width = 1 }, 1);
}

const struct term *term_truth(struct arena *arena, const struct term *term)
{
    return term && term->width == 1 ? term : term_not(arena, term_not(arena, term));
}

const struct term *term_choose(struct arena *arena, const struct term *condition,
                               const struct term *if_true, const struct term *if_false)
{
    if (term_is_number(condition))
        return condition->number ? if_true : if_false;
    unsigned width = if_true && if_false ? MAX(if_true->width, if_false->width) : 64;
    struct term choice = { AGENT_IF_GOTO, 0, { condition, if_true, if_false }, .width = width };
    return make(arena, choice, 3);
}

bool term_uses_note(const struct term *term, unsigned number)
{
    bool uses = term->opcode == AGENT_GETV && term->number == number;
    for (size_t i = 0; !uses && i < COUNT_OF(term->operands) && term->operands[i]; i++)
        uses = term_uses_note(term->operands[i], number);
    return uses;
}

bool terms_equal(const struct term *a, const struct term *b)
{
    if (a == b || !a || !b)
        return a == b;
    bool are_equal = a->opcode == b->opcode && a->number == b->number;
    for (size_t i = 0; are_equal && i < COUNT_OF(a->operands); i++)
        are_equal = terms_equal(a->operands[i], b->operands[i]);
    return are_equal;
}

/* With an operand of `size` bytes. Returns where that ends. */
static size_t emit(struct buffer *code, enum agent_opcode opcode, uint64_t operand, unsigned size)
{
    buffer_add_char(code, (char)opcode);
    while (size-- > 0)
        buffer_add_char(code, (char)(operand >> 8 * size));
    return code->size;
}

static void land_jump(struct buffer *code, size_t after_jump)
{
    code->data[after_jump - 2] = (char)(code->size >> 8);
    code->data[after_jump - 1] = (char)code->size;
}

static void emit_choice(struct buffer *code, const struct term *choice)
{
    term_emit(code, choice->operands[0]);
    size_t if_true = emit(code, AGENT_IF_GOTO, 0, JUMP_SIZE);
    term_emit(code, choice->operands[2]);
    size_t to_end = emit(code, AGENT_GOTO, 0, JUMP_SIZE);
    land_jump(code, if_true);
    term_emit(code, choice->operands[1]);
    land_jump(code, to_end);
}

void term_emit(struct buffer *code, const struct term *term)
{
    static const uint8_t operand_sizes[UINT8_MAX] = {
        [AGENT_CONST64] = 8, [AGENT_REG] = 2,      [AGENT_GETV] = 2,
        [AGENT_EXT] = 1,     [AGENT_ZERO_EXT] = 1,
    };
    if (term->opcode == AGENT_IF_GOTO) {
        emit_choice(code, term);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(term->operands) && term->operands[i]; i++)
        term_emit(code, term->operands[i]);
    emit(code, term->opcode, term->number, operand_sizes[term->opcode]);
}

void term_emit_note(struct buffer *code, const struct term *term, unsigned number)
{
    term_emit(code, term);
    emit(code, AGENT_SETV, number, 2);
}
