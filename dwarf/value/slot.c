#include "dwarf/value/slot.h"

#include "base/bytes.h"
#include "dwarf/module/memo.h"
#include "dwarf/source/die.h"
#include "dwarf/source/units.h"
#include "dwarf/unwind/cfi.h"

enum {
    CALLS_BEFORE_STORES = 1, /* That of a profiler, or i386's for its own address. */
    FOLLOWED_BYTES = 64,     /* Of a slot: one bit each. */
};

/* A pass over instructions in the order of their addresses. */
struct sweep {
    const struct frame *host;
    uint64_t pc;
    bool knows_sp;
    int64_t sp; /* From the CFA. */

    /* Of the instruction before `pc`. */
    struct frame_effect effect;
    bool names_frame;
    int64_t offset; /* From the CFA. */
    unsigned stored;
};

/* Beside a frame pointer, the unwind tables do not tell where the stack pointer is. */
static void follow_sp(struct sweep *sweep, int sp)
{
    const struct frame_effect *effect = &sweep->effect;
    if (effect->kind == EFFECT_ASSIGN && effect->reg == sp && effect->source == sp)
        sweep->sp += (int64_t)effect->offset;
    else if (effect->written >> sp & 1 || (effect->kind == EFFECT_ASSIGN && effect->reg == sp))
        sweep->knows_sp = false;
}

/* False where the instruction or its frame is not understood. */
static bool sweep_next(struct sweep *sweep)
{
    const struct stack *stack = sweep->host->stack;
    const struct arch *arch = stack->view->arch;
    struct code code = { .address = sweep->pc, .trap = arch->traps };
    code.bytes = module_file_bytes(sweep->host->module, sweep->pc, &code.size);
    const struct cfi_row *row = cfi_row_at(sweep->host->module, sweep->pc);
    if (!arch->memory_operand || !code.bytes || !row || row->cfa.kind != RULE_REGISTER)
        return false;
    int sp = stack->thread.registers->layout->sp->dwarf;
    int64_t base = (int32_t)-(uint64_t)row->cfa.offset;
    if (row->cfa.source == sp) {
        sweep->knows_sp = true;
        sweep->sp = base;
    }
    struct memory_operand operand = arch->memory_operand(&code);
    sweep->names_frame = operand.base == row->cfa.source || (operand.base == sp && sweep->knows_sp);
    if (sweep->names_frame)
        sweep->offset = (operand.base == sp ? sweep->sp : base) + operand.offset;
    sweep->stored = operand.stored;
    sweep->effect = arch->frame_effect(&code);
    follow_sp(sweep, sp);
    sweep->pc += operand.instruction_size;
    return operand.instruction_size > 0;
}

static bool may_be_named(const struct frame *host, uint64_t offset, uint64_t size)
{
    Dwarf_Die function = host->scopes[host->scope_count - 1];
    uint64_t bias = module_bias(host->module);
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&function, at, &base, &start, &end)) > 0;) {
        for (struct sweep sweep = { host, .pc = start + bias }; sweep.pc < end + bias;) {
            if (!sweep_next(&sweep) ||
                (sweep.names_frame && (uint64_t)sweep.offset - offset < size))
                return true;
        }
    }
    return false;
}

bool slot_may_be_named(const struct frame *host, const struct variable *variable, uint64_t address)
{
    static const struct memo_kind kind = { sizeof(bool) };
    bool is_new;
    bool *answer = memo_record(host->module, &kind, (uintptr_t)variable->die.addr, &is_new);
    if (is_new)
        *answer = may_be_named(host, address - host->cfa, variable->type->size);
    return *answer;
}

/* A bit for each byte of the slot at `offset` that the last instruction has written. */
static uint64_t bytes_stored(const struct sweep *sweep, uint64_t offset)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; sweep->names_frame && i < sweep->stored; i++) {
        uint64_t byte = (uint64_t)sweep->offset + i - offset;
        bytes |= byte < FOLLOWED_BYTES ? UINT64_C(1) << byte : 0;
    }
    return bytes;
}

/* The code from the function's entry up to the last store that fills a part of the slot. */
static struct span find_filling(const struct frame *host, uint64_t offset, uint64_t size)
{
    Dwarf_Die function = host->scopes[host->scope_count - 1];
    struct sweep sweep = { .host = host };
    if (!die_entry_address(host->module, &function, &sweep.pc))
        return (struct span){ 0 };
    struct span filling = { sweep.pc, sweep.pc };
    uint64_t empty = low_bits(UINT64_MAX, (unsigned)MIN(size, FOLLOWED_BYTES));
    for (unsigned calls = 0; empty && calls <= CALLS_BEFORE_STORES && sweep_next(&sweep);) {
        uint64_t filled = empty & bytes_stored(&sweep, offset);
        empty &= ~filled;
        filling.end = filled ? sweep.pc : filling.end;
        calls += sweep.effect.kind == EFFECT_CALL;
        if (!die_holds_address(host->module, &function, sweep.pc))
            break;
    }
    return filling;
}

bool slot_awaits_store(const struct frame *host, const struct variable *variable, uint64_t address)
{
    static const struct memo_kind kind = { sizeof(struct span) };
    bool is_new;
    struct span *filling = memo_record(host->module, &kind, (uintptr_t)variable->die.addr, &is_new);
    if (is_new)
        *filling = find_filling(host, address - host->cfa, variable->type->size);
    return host->pc >= filling->start && host->pc < filling->end;
}
