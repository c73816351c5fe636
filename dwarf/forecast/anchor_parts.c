/* This follows dwarf/machine/ for the operations whose results do not depend on what the numbers
 * look like. After any other that reads nothing, the numbers on the stack are lost to bytecode. */
#include "dwarf/forecast/anchor_parts.h"

#include <dwarf.h>

#include "dwarf/machine/loclist.h"
#include "dwarf/machine/operations.h"
#include "dwarf/unwind/callsite.h"
#include "dwarf/unwind/cfi.h"
#include "dwarf/value/activation.h"

enum {
    WALK_MAX_STACK = 8
};

struct walk {
    struct forecast *forecast;
    struct arena *arena;
    struct context *context;
    const struct expression *expression;
    bool at_entry;
    bool has_branched;
    bool is_frame_base;

    /* Of the piece at hand. */
    bool has_begun;
    enum {
        GIVES_ADDRESS,
        GIVES_NUMBER,
        GIVES_REGISTER,
    } gives;
    uint64_t dwarf;
    const struct term *stack[WALK_MAX_STACK]; /* The top first. */
};

static void run(struct walk *walk, const struct operation *operation);

static void push(struct walk *walk, const struct term *term)
{
    memmove((void *)(walk->stack + 1), (void *)walk->stack,
            sizeof walk->stack - sizeof *walk->stack);
    uint64_t width = UINT64_C(8) * walk->expression->address_size;
    walk->stack[0] = walk->has_branched ? NULL : term_extend(walk->arena, term, width, false);
}

static const struct term *pop(struct walk *walk)
{
    const struct term *top = walk->stack[0];
    memmove((void *)walk->stack, (void *)(walk->stack + 1),
            sizeof walk->stack - sizeof *walk->stack);
    walk->stack[WALK_MAX_STACK - 1] = NULL;
    return top;
}

static void push_sum(struct walk *walk, const struct term *term, uint64_t addend)
{
    push(walk, term_apply_number(walk->arena, term, AGENT_ADD, addend));
}

static void lose_stack(struct walk *walk)
{
    memset((void *)walk->stack, 0, sizeof walk->stack);
}

static struct part read_register(struct walk *walk, uint64_t dwarf, uint64_t bits, bool at_entry)
{
    struct forecast *forecast = walk->forecast;
    struct frame *frame = forecast->frame;
    struct part part = forecast_register(forecast, dwarf, bits);
    const struct function *function =
        at_entry ? function_at(frame->stack->modules, frame->pc) : NULL;
    if (at_entry && (!function || function->entry != frame->pc)) {
        forecast->is_doubtful |= !forecast->has_entry_record;
        part.term = NULL;
    }
    return part;
}

/* As many bits as the machine's plain numbers have. */
static const struct term *register_number(struct walk *walk, uint64_t dwarf, bool at_entry)
{
    return read_register(walk, dwarf, UINT64_C(8) * walk->expression->address_size, at_entry).term;
}

static const struct term *canonical_frame_address(struct walk *walk)
{
    const struct frame *frame = walk->forecast->frame;
    const struct cfi_row *row = cfi_row_at(frame->module, frame->lookup_pc);
    if (!row || row->is_damaged || row->cfa.kind != RULE_REGISTER || walk->at_entry) {
        walk->forecast->is_doubtful = true;
        return NULL;
    }
    return term_apply_number(walk->arena, register_number(walk, row->cfa.source, false), AGENT_ADD,
                             (uint64_t)row->cfa.offset);
}

static const struct term *frame_base(const struct walk *outer)
{
    struct frame *frame = outer->forecast->frame;
    const struct location_list *bases = frame_base_of(frame_host(frame));
    if (!bases || outer->is_frame_base || outer->at_entry) {
        outer->forecast->is_doubtful = true;
        return NULL;
    }
    struct walk walk = { outer->forecast, outer->arena, outer->context,
                         location_list_at(bases, frame->lookup_pc, false), .is_frame_base = true };
    struct operation operation;
    for (size_t at = 0; expression_next(walk.expression, &at, &operation);)
        run(&walk, &operation);
    return walk.gives == GIVES_REGISTER ? register_number(&walk, walk.dwarf, false) : pop(&walk);
}

static void push_static_address(struct walk *walk, const struct operation *operation)
{
    struct machine_host *host = &walk->context->host;
    struct evaluation evaluation = { .arena = walk->arena };
    uint64_t address = operation->operands[0];
    bool is_known =
        operation->meaning == DW_OP_addr ||
        host->ask(host, &evaluation, walk->expression, ASK_ADDRESS_TABLE, address, &address);
    push(walk, is_known ? term_number(walk->arena, address + host->bias) : NULL);
}

/* For 32 bits, clang means some constants to have 64. */
static void push_constant(struct walk *walk, uint64_t number)
{
    bool fits = walk->expression->address_size == sizeof number || number <= UINT32_MAX;
    push(walk, fits ? term_number(walk->arena, number) : NULL);
}

static void push_entry_value(struct walk *walk, const struct expression *inner)
{
    struct operation only;
    bool is_register = expression_only_operation(inner, &only) &&
                       (only.meaning == DW_OP_regx || only.meaning == DW_OP_regval_type);
    walk->forecast->is_doubtful |= !is_register;
    const struct term *term = is_register ? register_number(walk, only.operands[0], true) : NULL;
    push(walk, term && only.meaning == DW_OP_regx ? term : NULL);
}

static void dereference(struct walk *walk, const struct operation *operation)
{
    size_t word = walk->expression->address_size;
    uint64_t size = operation->meaning == DW_OP_deref ? word : operation->operands[0];
    const struct term *address = pop(walk);
    forecast_read(walk->forecast, size && !walk->at_entry ? address : NULL, size);
    bool is_plain = operation->meaning != DW_OP_deref_type && size <= word && !walk->at_entry;
    push(walk, is_plain ? term_load(walk->arena, address, size) : NULL);
}

static void compute(struct walk *walk, const struct operation *operation)
{
    static const uint8_t opcodes[256] = {
        [DW_OP_plus] = AGENT_ADD,    [DW_OP_minus] = AGENT_SUB, [DW_OP_mul] = AGENT_MUL,
        [DW_OP_and] = AGENT_BIT_AND, [DW_OP_or] = AGENT_BIT_OR, [DW_OP_xor] = AGENT_BIT_XOR,
        [DW_OP_shl] = AGENT_LSH,
    };
    enum agent_opcode opcode = opcodes[operation->meaning];
    const struct term *right = pop(walk);
    if (operation->meaning == DW_OP_plus_uconst) {
        push_sum(walk, right, operation->operands[0]);
    } else if (operation->meaning == DW_OP_neg || operation->meaning == DW_OP_not) {
        const struct term *minuend =
            term_number(walk->arena, -(uint64_t)(operation->meaning == DW_OP_not));
        push(walk, term_apply(walk->arena, minuend, AGENT_SUB, right));
    } else if (operation->meaning == DW_OP_dup) {
        push(walk, right);
        push(walk, right);
    } else if (opcode && (opcode != AGENT_LSH || (term_is_number(right) && right->number < 32))) {
        push(walk, term_apply(walk->arena, pop(walk), opcode, right));
    } else {
        walk->forecast->is_doubtful |= !stack_operations[operation->meaning];
        lose_stack(walk);
    }
}

static void describe_bytes(struct walk *walk, const struct expression *block)
{
    bool fits = block->size == walk->expression->address_size;
    push(walk, fits ? term_number(walk->arena, load_le(block->bytes, block->size)) : NULL);
    walk->gives = GIVES_NUMBER;
}

static void run(struct walk *walk, const struct operation *operation)
{
    uint64_t operand = operation->operands[0];
    walk->has_begun = true;
    switch (operation->meaning) {
    case DW_OP_constu:
        push_constant(walk, operand);
        break;
    case DW_OP_addr:
    case DW_OP_addrx:
        push_static_address(walk, operation);
        break;
    case DW_OP_bregx:
        push_sum(walk, register_number(walk, operand, walk->at_entry), operation->operands[1]);
        break;
    case DW_OP_regval_type:
        register_number(walk, operand, walk->at_entry);
        push(walk, NULL);
        break;
    case DW_OP_fbreg:
        push_sum(walk, frame_base(walk), operand);
        break;
    case DW_OP_call_frame_cfa:
        push(walk, canonical_frame_address(walk));
        break;
    case DW_OP_entry_value:
        push_entry_value(walk, &operation->block);
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
    case DW_OP_deref_type:
        dereference(walk, operation);
        break;
    case DW_OP_regx:
        walk->gives = GIVES_REGISTER;
        walk->dwarf = operand;
        break;
    case DW_OP_implicit_value:
        describe_bytes(walk, &operation->block);
        break;
    case DW_OP_stack_value:
        walk->gives = GIVES_NUMBER;
        break;
    case DW_OP_GNU_uninit:
        push(walk, &term_absent);
        walk->gives = GIVES_NUMBER;
        break;
    case DW_OP_bra:
    case DW_OP_skip:
        walk->has_branched = true;
        lose_stack(walk);
        break;
    default:
        compute(walk, operation);
    }
}

static struct part describe(struct walk *walk, uint64_t bit_size)
{
    if (!walk->has_begun)
        return (struct part){ false, &term_absent, bit_size };
    if (walk->gives == GIVES_REGISTER)
        return read_register(walk, walk->dwarf, bit_size, walk->at_entry);
    if (walk->gives == GIVES_ADDRESS) /* What memory held at the entry, only a call site tells. */
        return (struct part){ true, walk->at_entry ? NULL : pop(walk), bit_size };
    bool fits = bit_size <= UINT64_C(8) * walk->expression->address_size;
    return (struct part){ false, fits ? pop(walk) : NULL, bit_size };
}

static struct part end_piece(struct walk *walk, const struct operation *operation)
{
    uint64_t size = MIN(operation->operands[0], TYPE_MAX_SIZE);
    struct part part = describe(walk, operation->meaning == DW_OP_piece ? 8 * size : size);
    if (operation->operands[1] != 0) {
        walk->forecast->is_doubtful = true;
        part.term = NULL;
    }
    walk->has_begun = false;
    walk->gives = GIVES_ADDRESS;
    lose_stack(walk);
    return part;
}

void anchor_list_parts(struct forecast *forecast, struct context *context,
                       const struct expression *expression, uint64_t size, bool at_entry,
                       UT_array *parts)
{
    struct walk walk = { forecast, forecast_arena(forecast), context, expression,
                         .at_entry = at_entry };
    struct operation operation;
    for (size_t at = 0; expression_next(expression, &at, &operation);) {
        if (operation.meaning == DW_OP_piece || operation.meaning == DW_OP_bit_piece) {
            struct part part = end_piece(&walk, &operation);
            utarray_push_back(parts, &part);
        } else {
            run(&walk, &operation);
        }
    }
    if (utarray_len(parts) > 0)
        return;
    struct part whole = describe(&walk, walk.gives == GIVES_ADDRESS ? PIECE_WHOLE : 8 * size);
    utarray_push_back(parts, &whole);
}
