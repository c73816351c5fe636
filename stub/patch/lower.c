/* The bytecode's stack is followed as the code is read. Each entry has its own cell, but constants
 * and offsets from a register are only written there when paths meet. */
#include "stub/patch/lower.h"

#include "arch/trampoline.h"
#include "base/alloc.h"
#include "base/bytes.h"
#include "protocol/agent/agent.h"

enum {
    SPARE_CELLS = 1, /* Above the stack, for any one operation. */
};

struct entry {
    struct lowered_address known; /* Without its `value`. */

    /* Extending it from so many bits, with zeros or with its sign, would change nothing. */
    unsigned zero_bits, sign_bits;
};

/* An offset that is jumped to. */
struct landing {
    bool is_awaited;
    unsigned label, depth;
};

struct lowerer {
    struct lowering *lowering;
    struct ir *ir;
    size_t size, next;
    struct landing *landings; /* By offset. */
    unsigned awaited_count;
    bool is_reached; /* The last instruction can run on into the next. */
    bool has_result;
    unsigned done; /* A label. */
    struct entry stack[IR_CELL_COUNT + SPARE_CELLS + 1];
    unsigned depth;
};

static struct entry computed(unsigned zero_bits)
{
    return (struct entry){ { .kind = ADDRESS_COMPUTED }, zero_bits, MIN(zero_bits + 1, 64U) };
}

static struct entry fixed(uint64_t number)
{
    return (struct entry){ { .kind = ADDRESS_FIXED, .offset = number }, 64, 64 };
}

static bool is_fixed(const struct lowerer *self, unsigned at)
{
    return self->stack[at].known.kind == ADDRESS_FIXED;
}

static unsigned cell_of(const struct lowerer *self, unsigned at)
{
    return self->lowering->first_cell + at;
}

static struct ir_value value_of(struct lowerer *self, unsigned at)
{
    const struct lowered_address *known = &self->stack[at].known;
    if (known->kind == ADDRESS_FIXED)
        return ir_number(known->offset);
    if (known->kind == ADDRESS_RELATIVE) {
        struct ir_value reg = { IR_REGISTER, known->dwarf };
        if (!known->offset)
            return reg;
        ir_compute(self->ir, cell_of(self, at), reg, IR_ADD, ir_number(known->offset));
    }
    return ir_cell(cell_of(self, at));
}

static struct lowered_address address_of(struct lowerer *self, unsigned at)
{
    struct lowered_address address = self->stack[at].known;
    address.value = value_of(self, at);
    return address;
}

/* The entry `to` becomes that at `from` OP b. */
static void compute(struct lowerer *self, unsigned to, unsigned from, enum ir_kind kind,
                    struct ir_value b)
{
    ir_compute(self->ir, cell_of(self, to), value_of(self, from), kind, b);
    self->stack[to] = computed(kind >= IR_EQUAL ? 1 : 64);
}

static void change(struct lowerer *self, unsigned at, enum ir_kind kind, uint64_t number)
{
    compute(self, at, at, kind, ir_number(number));
}

/* Puts an entry in its cell, and returns that. */
static unsigned settle(struct lowerer *self, unsigned at)
{
    struct ir_value value = value_of(self, at);
    if (value.kind != IR_CELL)
        ir_move(self->ir, cell_of(self, at), value);
    self->stack[at] = computed(64);
    return cell_of(self, at);
}

static void settle_all(struct lowerer *self)
{
    for (unsigned at = 0; at < self->depth; at++)
        settle(self, at);
}

static void copy(struct lowerer *self, unsigned to, unsigned from)
{
    if (self->stack[from].known.kind == ADDRESS_COMPUTED)
        ir_move(self->ir, cell_of(self, to), ir_cell(cell_of(self, from)));
    self->stack[to] = self->stack[from];
}

/* Each of these finds its operands from `at` on, which is the new depth, and is false to give up.
 */
typedef bool handler(struct lowerer *self, const struct agent_instruction *in, unsigned at);

static const enum ir_kind kinds[] = {
    [AGENT_ADD] = IR_ADD,
    [AGENT_SUB] = IR_SUBTRACT,
    [AGENT_MUL] = IR_MULTIPLY,
    [AGENT_DIV_SIGNED] = IR_DIVIDE_SIGNED,
    [AGENT_DIV_UNSIGNED] = IR_DIVIDE_UNSIGNED,
    [AGENT_REM_SIGNED] = IR_REMAINDER_SIGNED,
    [AGENT_REM_UNSIGNED] = IR_REMAINDER_UNSIGNED,
    [AGENT_LSH] = IR_SHIFT_LEFT,
    [AGENT_RSH_SIGNED] = IR_SHIFT_RIGHT_SIGNED,
    [AGENT_RSH_UNSIGNED] = IR_SHIFT_RIGHT_UNSIGNED,
    [AGENT_BIT_AND] = IR_AND,
    [AGENT_BIT_OR] = IR_OR,
    [AGENT_BIT_XOR] = IR_XOR,
    [AGENT_EQUAL] = IR_EQUAL,
    [AGENT_LESS_SIGNED] = IR_LESS_SIGNED,
    [AGENT_LESS_UNSIGNED] = IR_LESS_UNSIGNED,
};

static bool combine(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    compute(self, at, at, kinds[in->opcode], value_of(self, at + 1));
    return true;
}

static bool add(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    struct entry *a = &self->stack[at], *b = a + 1;
    bool adds = in->opcode == AGENT_ADD;
    if (adds && is_fixed(self, at) && b->known.kind == ADDRESS_RELATIVE) {
        b->known.offset += a->known.offset;
        *a = *b;
    } else if (is_fixed(self, at + 1) && (a->known.kind == ADDRESS_RELATIVE || !b->known.offset)) {
        a->known.offset += adds ? b->known.offset : -b->known.offset;
    } else {
        combine(self, in, at);
    }
    return true;
}

static bool divide(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    unsigned b = at + 1, spare = at + 2, failed = self->lowering->failed;
    uint64_t divisor = self->stack[b].known.offset;
    if (is_fixed(self, b) && divisor != 0 && divisor != UINT64_MAX)
        return combine(self, in, at);

    ir_jump_if_zero(self->ir, settle(self, b), failed);
    if (in->opcode == AGENT_DIV_SIGNED || in->opcode == AGENT_REM_SIGNED) {
        unsigned fits = ir_new_label(self->ir);
        settle(self, at);
        compute(self, spare, b, IR_ADD, ir_number(1));
        ir_jump_unless_zero(self->ir, cell_of(self, spare), fits);
        compute(self, spare, at, IR_XOR, ir_number((uint64_t)INT64_MIN));
        ir_jump_if_zero(self->ir, cell_of(self, spare), failed);
        ir_label(self->ir, fits);
    }
    return combine(self, in, at);
}

/* Past 63 bits, only the sign is left, or nothing. */
static bool shift(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    unsigned count = at + 1, spare = at + 2;
    if (is_fixed(self, count) && self->stack[count].known.offset < 64)
        return combine(self, in, at);

    unsigned fits = ir_new_label(self->ir);
    settle(self, at);
    settle(self, count);
    compute(self, spare, count, IR_LESS_UNSIGNED, ir_number(64));
    ir_jump_unless_zero(self->ir, cell_of(self, spare), fits);
    ir_move(self->ir, cell_of(self, count), ir_number(63));
    if (in->opcode != AGENT_RSH_SIGNED)
        ir_move(self->ir, cell_of(self, at), ir_number(0));
    ir_label(self->ir, fits);
    return combine(self, in, at);
}

static bool negate(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    if (in->opcode == AGENT_LOG_NOT)
        change(self, at, IR_EQUAL, 0);
    else
        change(self, at, IR_XOR, UINT64_MAX);
    return true;
}

static bool extend(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    struct entry *entry = &self->stack[at];
    unsigned bits = (unsigned)in->operand;
    if (bits == 0) {
        *entry = fixed(0);
    } else if (in->opcode == AGENT_ZERO_EXT && bits < entry->zero_bits) {
        change(self, at, IR_AND, low_bits(UINT64_MAX, bits));
        *entry = computed(bits);
    } else if (in->opcode == AGENT_EXT && bits < entry->sign_bits) {
        change(self, at, IR_SHIFT_LEFT, 64 - bits);
        change(self, at, IR_SHIFT_RIGHT_SIGNED, 64 - bits);
        entry->sign_bits = bits;
    }
    return true;
}

static bool load_memory(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    unsigned size = 1U << (in->opcode - AGENT_REF8);
    self->lowering->read(self->lowering, cell_of(self, at), address_of(self, at), size);
    self->stack[at] = computed(8 * size);
    return true;
}

static bool load_register(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    const struct reg_layout *layout = self->lowering->layout;
    const struct reg *reg = reg_by_number(layout, in->operand);
    if (reg == layout->pc) {
        self->stack[at] = fixed(self->lowering->pc);
        return true;
    }
    if (!reg || !trampoline_keeps(layout->arch, reg))
        return false;
    self->stack[at] =
        (struct entry){ { .kind = ADDRESS_RELATIVE, .dwarf = (unsigned)reg->dwarf }, 64, 64 };
    return true;
}

static bool collect(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    bool is_string = in->opcode == AGENT_TRACENZ;
    if (!self->lowering->collect || (in->pops == 2 && !is_fixed(self, at + 1)))
        return false;
    uint64_t size = in->pops == 2 ? self->stack[at + 1].known.offset : in->operand;
    self->lowering->collect(self->lowering, address_of(self, at),
                            is_string ? MIN(size, (uint64_t)AGENT_MAX_OUTPUT) : size, is_string);
    return true;
}

static bool get_variable(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    if (!self->lowering->get_variable)
        return false;
    self->lowering->get_variable(self->lowering, cell_of(self, at), (unsigned)in->operand);
    self->stack[at] = computed(64);
    return true;
}

static bool set_variable(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    if (!self->lowering->set_variable)
        return false;
    self->lowering->set_variable(self->lowering, (unsigned)in->operand, value_of(self, at));
    return true;
}

/* dup is pick 0. */
static bool pick(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    if (in->operand >= at)
        return false;
    copy(self, at, at - 1 - (unsigned)in->operand);
    return true;
}

/* swap and rot both put the top entry under the others. */
static bool rotate(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    for (unsigned to = at + in->pops; to > at; to--)
        copy(self, to, to - 1);
    copy(self, at, at + in->pops);
    return true;
}

static bool pop(struct lowerer *self UNUSED, const struct agent_instruction *in UNUSED,
                unsigned at UNUSED)
{
    return true;
}

static bool jump(struct lowerer *self, const struct agent_instruction *in, unsigned at)
{
    if (in->operand < self->next || in->operand >= self->size)
        return false;
    struct landing *landing = &self->landings[in->operand];
    if (!landing->is_awaited) {
        *landing = (struct landing){ true, ir_new_label(self->ir), at };
        self->awaited_count++;
    }
    settle_all(self);
    self->is_reached = in->opcode == AGENT_IF_GOTO;
    if (self->is_reached)
        ir_jump_unless_zero(self->ir, settle(self, at), landing->label);
    else
        ir_jump(self->ir, landing->label);
    return landing->depth == at;
}

static bool end(struct lowerer *self, const struct agent_instruction *in UNUSED, unsigned at)
{
    if (self->has_result) {
        if (at == 0)
            return false;
        if (at > 1)
            copy(self, 0, at - 1);
        settle(self, 0);
    }
    if (self->awaited_count)
        ir_jump(self->ir, self->done);
    self->is_reached = false;
    return true;
}

static const struct rule {
    handler *handle; /* Constants need none. */
    uint8_t pushes;
    bool folds; /* agent_compute knows its result. */
} rules[UINT8_MAX + 1] = {
    [AGENT_ADD... AGENT_SUB] = { add, 1, true },
    [AGENT_MUL] = { combine, 1, true },
    [AGENT_DIV_SIGNED... AGENT_REM_UNSIGNED] = { divide, 1, false },
    [AGENT_LSH... AGENT_RSH_UNSIGNED] = { shift, 1, true },
    [AGENT_TRACE] = { collect, 0, false },
    [AGENT_TRACE_QUICK] = { collect, 1, false },
    [AGENT_LOG_NOT] = { negate, 1, true },
    [AGENT_BIT_AND... AGENT_BIT_XOR] = { combine, 1, true },
    [AGENT_BIT_NOT] = { negate, 1, true },
    [AGENT_EQUAL... AGENT_LESS_UNSIGNED] = { combine, 1, true },
    [AGENT_EXT] = { extend, 1, true },
    [AGENT_REF8... AGENT_REF64] = { load_memory, 1, false },
    [AGENT_IF_GOTO... AGENT_GOTO] = { jump, 0, false },
    [AGENT_CONST8... AGENT_CONST64] = { NULL, 1, true },
    [AGENT_REG] = { load_register, 1, false },
    [AGENT_END] = { end, 0, false },
    [AGENT_DUP] = { pick, 1, false },
    [AGENT_POP] = { pop, 0, false },
    [AGENT_ZERO_EXT] = { extend, 1, true },
    [AGENT_SWAP] = { rotate, 2, false },
    [AGENT_GETV] = { get_variable, 1, false },
    [AGENT_SETV] = { set_variable, 1, false },
    [AGENT_TRACENZ] = { collect, 0, false },
    [AGENT_TRACE16] = { collect, 1, false },
    [AGENT_PICK] = { pick, 1, false },
    [AGENT_ROT] = { rotate, 3, false },
};

static bool lower_instruction(struct lowerer *self, const uint8_t *code)
{
    struct agent_instruction in = { 0 };
    if (error_discard(agent_decode(code, self->size, &self->next, &in)) || in.pops > self->depth)
        return false;
    const struct rule *rule = &rules[in.opcode];
    unsigned at = self->depth -= in.pops;

    if (rule->folds && (in.pops < 1 || is_fixed(self, at)) &&
        (in.pops < 2 || is_fixed(self, at + 1))) {
        in.a = self->stack[at].known.offset;
        in.b = self->stack[at + 1].known.offset;
        self->stack[at] = fixed(agent_compute(&in));
    } else if (!rule->handle || !rule->handle(self, &in, at)) {
        return false;
    }
    self->depth += rule->pushes;
    return cell_of(self, self->depth) + SPARE_CELLS <= IR_CELL_COUNT;
}

static bool land(struct lowerer *self, const struct landing *landing)
{
    if (self->is_reached) {
        if (self->depth != landing->depth)
            return false;
        settle_all(self);
    }
    ir_label(self->ir, landing->label);
    for (self->depth = 0; self->depth < landing->depth; self->depth++)
        self->stack[self->depth] = computed(64);
    self->is_reached = true;
    self->awaited_count--;
    return true;
}

/* A jump into the midst of an instruction is still awaited at the end. */
static bool lower_all(struct lowerer *self, const uint8_t *code)
{
    while (self->next < self->size) {
        const struct landing *landing = &self->landings[self->next];
        if (landing->is_awaited && !land(self, landing))
            return false;
        if (!self->is_reached)
            self->next++;
        else if (!lower_instruction(self, code))
            return false;
    }
    ir_label(self->ir, self->done);
    return !self->is_reached && !self->awaited_count;
}

bool lower_bytecode(struct lowering *lowering, const void *code, size_t size, bool has_result)
{
    struct ir *ir = lowering->ir;
    unsigned op_count = utarray_len(&ir->ops);
    if (size > AGENT_MAX_STEPS)
        return false;
    AUTO_FREE struct landing *landings = xcalloc(size + 1, sizeof *landings);
    struct lowerer self = { lowering,
                            ir,
                            size,
                            .landings = landings,
                            .is_reached = true,
                            .has_result = has_result,
                            .done = ir_new_label(ir) };
    if (lower_all(&self, code))
        return true;
    utarray_resize(&ir->ops, op_count);
    return false;
}
