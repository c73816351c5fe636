/* This follows evaluate.c node by node. A number on the bytecode's stack is always extended to 64
 * bits as its type says. */
#include "dwarf/expr/bytecode.h"

#include "dwarf/expr/tree.h"
#include "dwarf/value/anchor.h"
#include "protocol/agent/opcodes.h"

struct translator {
    const struct expr_context *context;
    struct buffer *code;
    bool has_failed;
};

static void require(struct translator *out, bool holds)
{
    out->has_failed |= !holds;
}

/* With an operand of `size` bytes. */
static void emit(struct translator *out, enum agent_opcode opcode, uint64_t operand, unsigned size)
{
    buffer_add_char(out->code, (char)opcode);
    while (size-- > 0)
        buffer_add_char(out->code, (char)(operand >> 8 * size));
}

static void apply(struct translator *out, enum agent_opcode opcode)
{
    emit(out, opcode, 0, 0);
}

static void push(struct translator *out, uint64_t number)
{
    emit(out, AGENT_CONST64, number, sizeof number);
}

static void add_offset(struct translator *out, uint64_t offset)
{
    push(out, offset);
    apply(out, AGENT_ADD);
}

/* Cuts the number to its type. */
static void extend(struct translator *out, const struct type *type)
{
    require(out, type_is_scalar(type) && type->kind != TYPE_FLOAT && type->size > 0 &&
                     type->size <= sizeof(uint64_t) && (type->size & (type->size - 1)) == 0);
    emit(out, type->is_signed ? AGENT_EXT : AGENT_ZERO_EXT, 8 * type->size, 1);
}

static void make_truth(struct translator *out)
{
    apply(out, AGENT_LOG_NOT);
    apply(out, AGENT_LOG_NOT);
}

static void convert(struct translator *out, const struct type *type)
{
    if (type->kind == TYPE_BOOL)
        make_truth(out);
    extend(out, type);
}

static void load(struct translator *out, const struct type *type)
{
    apply(out, AGENT_REF8 + (unsigned)__builtin_ctzll(type->size | sizeof(uint64_t)));
    extend(out, type);
}

static void push_value(struct translator *out, const struct node *node);
static void push_address(struct translator *out, const struct node *node);

static const struct type *object_type(const struct node *node)
{
    return node->type->kind == TYPE_REFERENCE ? node->type->target : node->type;
}

/* The address of an operand, or of what it refers to. */
static void push_object_address(struct translator *out, const struct node *node)
{
    (node->type->kind == TYPE_REFERENCE ? push_value : push_address)(out, node);
}

/* An operand as a number: what a reference refers to, and an array as a pointer. */
static void push_scalar(struct translator *out, const struct node *node)
{
    if (object_type(node)->kind == TYPE_ARRAY) {
        push_object_address(out, node);
        return;
    }
    push_value(out, node);
    if (node->type->kind == TYPE_REFERENCE)
        load(out, node->type->target);
}

static bool points(const struct node *node)
{
    return object_type(node)->kind == TYPE_POINTER || object_type(node)->kind == TYPE_ARRAY;
}

static struct anchor anchor_of(const struct translator *out, const struct node *node)
{
    if (node->kind == NODE_OBJECT)
        return (struct anchor){ ANCHOR_IN_MEMORY, .offset = (uint64_t)node->number };
    if (node->kind != NODE_LOCAL && node->kind != NODE_VARIABLE)
        return (struct anchor){ .kind = ANCHOR_NONE };
    return variable_anchor(out->context->evaluator, node->variable, out->context->frame);
}

static void push_element_address(struct translator *out, const struct node *node)
{
    require(out, points(node->operands[0]) && !node->type->is_dynamic &&
                     (!node->is_strict || node->kind == NODE_DEREFERENCE));
    push_scalar(out, node->operands[0]);
    if (node->kind == NODE_DEREFERENCE)
        return;
    require(out, node->type->size > 0);
    push_scalar(out, node->operands[1]);
    push(out, node->type->size);
    apply(out, AGENT_MUL);
    apply(out, AGENT_ADD);
}

static void push_address(struct translator *out, const struct node *node)
{
    if (node->kind == NODE_DEREFERENCE || node->kind == NODE_INDEX) {
        push_element_address(out, node);
    } else if (node->kind == NODE_MEMBER) {
        const struct member *member = node->member;
        require(out, !member->is_computed && !member->bit_size && member->bit_offset % 8 == 0);
        (points(node->operands[0]) ? push_scalar : push_object_address)(out, node->operands[0]);
        add_offset(out, member->bit_offset / 8);
    } else {
        struct anchor anchor = anchor_of(out, node);
        require(out, anchor.kind == ANCHOR_IN_MEMORY);
        if (anchor.reg)
            emit(out, AGENT_REG, anchor.reg->number, 2);
        else
            push(out, 0);
        add_offset(out, anchor.offset);
    }
    emit(out, AGENT_ZERO_EXT, UINT64_C(8) * out->context->evaluator->view->arch->address_size, 1);
}

static void push_object(struct translator *out, const struct node *node)
{
    struct anchor anchor = anchor_of(out, node);
    if (anchor.kind == ANCHOR_IN_REGISTER) {
        emit(out, AGENT_REG, anchor.reg->number, 2);
        extend(out, node->type);
    } else {
        push_address(out, node);
        load(out, node->type);
    }
}

static void push_constant(struct translator *out, const struct node *node)
{
    require(out, value_is_number(node->constant));
    push(out, out->has_failed ? 0 : (uint64_t)value_integer(node->constant));
    extend(out, node->type);
}

/* NODE_PLUS, NODE_NEGATE, NODE_COMPLEMENT, NODE_NOT and NODE_CAST. */
static void push_unary(struct translator *out, const struct node *node)
{
    require(out, !node->number && !(node->is_strict && node->kind == NODE_NEGATE));
    push_scalar(out, node->operands[0]);
    if (node->kind == NODE_NEGATE || node->kind == NODE_COMPLEMENT)
        apply(out, AGENT_BIT_NOT);
    if (node->kind == NODE_NEGATE)
        add_offset(out, 1);
    if (node->kind == NODE_NOT)
        apply(out, AGENT_LOG_NOT);
    convert(out, node->type);
}

/* The second operand is skipped where the first decides, which stays on the stack for that. */
static void push_logic(struct translator *out, const struct node *node)
{
    push_scalar(out, node->operands[0]);
    apply(out, AGENT_DUP);
    if (node->kind == NODE_AND)
        apply(out, AGENT_LOG_NOT);
    emit(out, AGENT_IF_GOTO, 0, 2);
    size_t after_jump = out->code->size;
    apply(out, AGENT_POP);
    push_scalar(out, node->operands[1]);
    out->code->data[after_jump - 2] = (char)(out->code->size >> 8);
    out->code->data[after_jump - 1] = (char)out->code->size;
    make_truth(out);
}

/* Whether a literal operand is from `low` on and below `end`. */
static bool is_constant_in(const struct node *node, int128_t low, int128_t end)
{
    return node->constant && value_is_number(node->constant) &&
           value_integer(node->constant) >= low && value_integer(node->constant) < end;
}

/* Where the conversion of an operand may lose something, a strict operator has no result. */
static bool surely_fits(const struct node *node, const struct type *type)
{
    const struct type *own = object_type(node);
    return (own->size == type->size && own->is_signed == type->is_signed) ||
           (type->size - 1 < sizeof(uint64_t) &&
            is_constant_in(node, 0, (int128_t)1 << (8 * type->size - 1)));
}

static const struct binary_form {
    enum agent_opcode if_signed, if_unsigned;
    bool swaps, negates;
    bool may_overflow;
} binary_forms[NODE_KIND_COUNT] = {
    [NODE_MULTIPLY] = { AGENT_MUL, AGENT_MUL, .may_overflow = true },
    [NODE_ADD] = { AGENT_ADD, AGENT_ADD, .may_overflow = true },
    [NODE_SUBTRACT] = { AGENT_SUB, AGENT_SUB, .may_overflow = true },
    [NODE_DIVIDE] = { AGENT_DIV_SIGNED, .if_unsigned = AGENT_DIV_UNSIGNED },
    [NODE_REMAINDER] = { AGENT_REM_SIGNED, .if_unsigned = AGENT_REM_UNSIGNED },
    [NODE_SHIFT_LEFT] = { AGENT_LSH, .if_unsigned = AGENT_LSH },
    [NODE_SHIFT_RIGHT] = { AGENT_RSH_SIGNED, .if_unsigned = AGENT_RSH_UNSIGNED },
    [NODE_BIT_AND] = { AGENT_BIT_AND, .if_unsigned = AGENT_BIT_AND },
    [NODE_BIT_XOR] = { AGENT_BIT_XOR, .if_unsigned = AGENT_BIT_XOR },
    [NODE_BIT_OR] = { AGENT_BIT_OR, .if_unsigned = AGENT_BIT_OR },
    [NODE_LESS] = { AGENT_LESS_SIGNED, .if_unsigned = AGENT_LESS_UNSIGNED },
    [NODE_LESS_EQUAL] = { AGENT_LESS_SIGNED, AGENT_LESS_UNSIGNED, .swaps = true, .negates = true },
    [NODE_GREATER] = { AGENT_LESS_SIGNED, AGENT_LESS_UNSIGNED, .swaps = true },
    [NODE_GREATER_EQUAL] = { AGENT_LESS_SIGNED, AGENT_LESS_UNSIGNED, .negates = true },
    [NODE_EQUAL] = { AGENT_EQUAL, .if_unsigned = AGENT_EQUAL },
    [NODE_NOT_EQUAL] = { AGENT_EQUAL, AGENT_EQUAL, .negates = true },
};

/* Divisors and shift counts must be literals: some others have no result. */
static void push_binary(struct translator *out, const struct node *node)
{
    const struct binary_form *form = &binary_forms[node->kind];
    bool shifts = node->kind == NODE_SHIFT_LEFT || node->kind == NODE_SHIFT_RIGHT;
    const struct type *type = shifts ? node->type : node->operand_type;
    require(out, type && !(node->is_strict && form->may_overflow));
    if (out->has_failed)
        return;
    if (shifts)
        require(out, is_constant_in(node->operands[1], 0, (int128_t)8 * type->size));
    if (node->kind == NODE_DIVIDE || node->kind == NODE_REMAINDER)
        require(out, is_constant_in(node->operands[1], 1, INT32_MAX));
    for (size_t i = 0; i < 2; i++) {
        require(out, !node->is_strict || surely_fits(node->operands[i], type));
        push_scalar(out, node->operands[i]);
        convert(out, type);
    }
    if (form->swaps)
        apply(out, AGENT_SWAP);
    apply(out, type->is_signed ? form->if_signed : form->if_unsigned);
    if (form->negates)
        apply(out, AGENT_LOG_NOT);
    convert(out, node->type);
}

static void push_value(struct translator *out, const struct node *node)
{
    static void (*const pushers[NODE_KIND_COUNT])(struct translator *, const struct node *) = {
        [NODE_LITERAL] = push_constant,
        [NODE_INTEGER] = push_constant,
        [NODE_VARIABLE] = push_object,
        [NODE_LOCAL] = push_object,
        [NODE_OBJECT] = push_object,
        [NODE_DEREFERENCE] = push_object,
        [NODE_MEMBER] = push_object,
        [NODE_INDEX] = push_object,
        [NODE_PLUS... NODE_NOT] = push_unary,
        [NODE_CAST] = push_unary,
        [NODE_MULTIPLY... NODE_NOT_EQUAL] = push_binary,
        [NODE_AND] = push_logic,
        [NODE_OR] = push_logic,
    };
    require(out, pushers[node->kind]);
    if (!out->has_failed)
        pushers[node->kind](out, node);
}

bool expr_to_bytecode(const struct expr *condition, const struct expr_context *context,
                      struct buffer *code)
{
    struct translator out = { context, .code = code };
    push_scalar(&out, condition->root);
    apply(&out, AGENT_END);
    return !out.has_failed && code->size <= UINT16_MAX;
}
