/* Traces the target of a computed jump back through the instructions before it. */
#include "arch/x86/decode.h"
#include "arch/x86/instruction.h"

/* A place on the path, which leads backwards. */
struct trace {
    const struct code *path;
    size_t count, index;
    struct decoded decoded; /* The instruction there. */
};

static bool writes(const struct decoded *decoded, ZydisRegister reg)
{
    int dwarf = x86_dwarf_number(reg, true);
    return dwarf != NO_DWARF_NUMBER && x86_written_registers(decoded) >> dwarf & 1;
}

static bool copies_register(const struct decoded *decoded)
{
    return decoded->in.mnemonic == ZYDIS_MNEMONIC_MOV && decoded->in.operand_width == 64 &&
           decoded->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
}

/* Goes back to the instruction that made the value of `reg`. False if the path does not show it. */
static bool find_maker(struct trace *trace, ZydisRegister reg)
{
    while (++trace->index < trace->count &&
           x86_decode(&trace->path[trace->index], true, &trace->decoded) &&
           trace->decoded.in.meta.category != ZYDIS_CATEGORY_CALL) {
        if (!writes(&trace->decoded, reg))
            continue;
        if (!copies_register(&trace->decoded))
            return true;
        reg = trace->decoded.operands[1].reg.value;
    }
    return false;
}

/* What a lea from the PC computes; 0 for any other instruction. */
static uint64_t address_taken(const struct trace *trace)
{
    const struct decoded *decoded = &trace->decoded;
    if (decoded->in.mnemonic != ZYDIS_MNEMONIC_LEA ||
        decoded->operands[1].mem.base != ZYDIS_REGISTER_RIP)
        return 0;
    return trace->path[trace->index].address + decoded->in.length +
           (uint64_t)decoded->operands[1].mem.disp.value;
}

static bool loads(const struct decoded *decoded, ZydisMnemonic mnemonic, unsigned bits)
{
    return decoded->in.mnemonic == mnemonic &&
           decoded->operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY &&
           decoded->operands[1].size == bits;
}

/* Unoptimised code loads it first, and extends it then. */
static bool is_table_entry(struct trace trace, ZydisRegister reg)
{
    if (!find_maker(&trace, reg))
        return false;
    if (trace.decoded.in.mnemonic == ZYDIS_MNEMONIC_CDQE)
        return find_maker(&trace, reg) && loads(&trace.decoded, ZYDIS_MNEMONIC_MOV, 32);
    return loads(&trace.decoded, ZYDIS_MNEMONIC_MOVSXD, 32);
}

static struct jump_origin origin_of_sum(struct trace trace, ZydisRegister left, ZydisRegister right)
{
    bool is_left = is_table_entry(trace, left);
    if (!is_left && !is_table_entry(trace, right))
        return (struct jump_origin){ .kind = ORIGIN_ARITHMETIC };
    if (!find_maker(&trace, is_left ? right : left) ||
        loads(&trace.decoded, ZYDIS_MNEMONIC_MOV, 64))
        return (struct jump_origin){ .kind = ORIGIN_TABLE };
    uint64_t base = address_taken(&trace);
    return (struct jump_origin){ base ? ORIGIN_TABLE : ORIGIN_ARITHMETIC, base };
}

/* glibc keeps some pointers scrambled with a word of the thread's. */
static bool makes_pointer(const struct trace *trace)
{
    const struct decoded *decoded = &trace->decoded;
    return loads(decoded, ZYDIS_MNEMONIC_MOV, 64) || decoded->in.mnemonic == ZYDIS_MNEMONIC_POP ||
           address_taken(trace) ||
           (decoded->in.mnemonic == ZYDIS_MNEMONIC_MOV &&
            decoded->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) ||
           (loads(decoded, ZYDIS_MNEMONIC_XOR, 64) &&
            decoded->operands[1].mem.segment == ZYDIS_REGISTER_FS);
}

static struct jump_origin origin_of_register(struct trace trace, ZydisRegister reg)
{
    const ZydisDecodedInstruction *in = &trace.decoded.in;
    const ZydisDecodedOperand *to = &trace.decoded.operands[0], *from = to + 1;
    if (!find_maker(&trace, reg) || in->meta.category == ZYDIS_CATEGORY_CMOV)
        return (struct jump_origin){ .kind = ORIGIN_UNSEEN };
    if (in->mnemonic == ZYDIS_MNEMONIC_ADD && from->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return origin_of_sum(trace, to->reg.value, from->reg.value);
    if (in->mnemonic == ZYDIS_MNEMONIC_LEA && from->mem.base != ZYDIS_REGISTER_NONE &&
        from->mem.scale == 1 && !from->mem.disp.value)
        return origin_of_sum(trace, from->mem.base, from->mem.index);
    return (struct jump_origin){ .kind =
                                     makes_pointer(&trace) ? ORIGIN_POINTER : ORIGIN_ARITHMETIC };
}

struct jump_origin x86_64_jump_origin(const struct code *path, size_t count)
{
    struct trace trace = { path, count, .index = 0 };
    const ZydisDecodedOperand *to = &trace.decoded.operands[0];
    if (!x86_decode(path, true, &trace.decoded))
        return (struct jump_origin){ .kind = ORIGIN_ARITHMETIC };
    if (to->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return (struct jump_origin){ .kind = ORIGIN_POINTER };
    if (to->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return origin_of_register(trace, to->reg.value);
    return (struct jump_origin){ .kind = ORIGIN_UNSEEN }; /* A retpoline. */
}
