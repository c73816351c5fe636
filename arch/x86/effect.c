/* What an instruction does to its function's frame, with Zydis to decode it. */
#include "arch/x86/frames.h"

#include "arch/x86/decode.h"
#include "base/bytes.h"
#include "base/macros.h"

static void describe_assignment(const struct decoded *decoded, struct frame_effect *effect)
{
    const ZydisDecodedOperand *from = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->in.mnemonic;
    effect->reg = x86_whole_register(decoded, 0);
    if (mnemonic == ZYDIS_MNEMONIC_MOV) {
        effect->source = x86_whole_register(decoded, 1);
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA && from->mem.index == ZYDIS_REGISTER_NONE) {
        effect->source = x86_dwarf_number(from->mem.base, decoded->is_64_bit);
        effect->offset = (uint64_t)from->mem.disp.value;
    } else if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        effect->source = effect->reg;
        effect->offset = mnemonic == ZYDIS_MNEMONIC_SUB ? -from->imm.value.u : from->imm.value.u;
    }
    if (effect->reg != NO_DWARF_NUMBER && effect->source != NO_DWARF_NUMBER)
        effect->kind = EFFECT_ASSIGN;
}

static uint64_t direct_target(const struct decoded *decoded, uint64_t address)
{
    const ZydisDecodedOperand *to = &decoded->operands[0];
    if (to->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return 0;
    return low_bits(address + decoded->in.length + to->imm.value.u, decoded->is_64_bit ? 64 : 32);
}

static enum frame_effect_kind describe_jump(const struct decoded *decoded, uint64_t address,
                                            struct frame_effect *effect)
{
    const ZydisDecodedOperand *to = &decoded->operands[0];
    effect->target = direct_target(decoded, address);
    if (effect->target)
        return decoded->in.mnemonic == ZYDIS_MNEMONIC_JMP ? EFFECT_JUMP : EFFECT_BRANCH;
    /* A jump through a pointer, as in a PLT, is a tail call. */
    effect->is_tail_call =
        to->type == ZYDIS_OPERAND_TYPE_MEMORY && to->mem.index == ZYDIS_REGISTER_NONE;
    return effect->is_tail_call ? EFFECT_RETURN : EFFECT_COMPUTED_JUMP;
}

static void describe_by_mnemonic(const struct decoded *decoded, uint64_t address,
                                 struct frame_effect *effect)
{
    switch (decoded->in.mnemonic) {
    case ZYDIS_MNEMONIC_RET:
        effect->kind = EFFECT_RETURN;
        break;
    case ZYDIS_MNEMONIC_CALL:
        effect->kind = EFFECT_CALL;
        effect->target = direct_target(decoded, address);
        break;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
        effect->kind = decoded->in.mnemonic == ZYDIS_MNEMONIC_PUSH ? EFFECT_PUSH : EFFECT_POP;
        effect->reg = x86_whole_register(decoded, 0);
        break;
    case ZYDIS_MNEMONIC_LEAVE:
        effect->kind = EFFECT_LEAVE;
        break;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        describe_assignment(decoded, effect);
        break;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD2:
        effect->kind = EFFECT_UNKNOWN;
        break;
    default:
        if (decoded->in.meta.category == ZYDIS_CATEGORY_COND_BR ||
            decoded->in.meta.category == ZYDIS_CATEGORY_UNCOND_BR)
            effect->kind = describe_jump(decoded, address, effect);
    }
}

static struct frame_effect describe(const struct code *code, bool is_64_bit)
{
    struct decoded decoded;
    if (!x86_decode(code, is_64_bit, &decoded))
        return (struct frame_effect){ .kind = EFFECT_UNKNOWN };
    struct frame_effect effect = {
        .kind = EFFECT_OTHER,
        .size = decoded.in.length,
        .reg = NO_DWARF_NUMBER,
        .source = NO_DWARF_NUMBER,
        .written = x86_written_registers(&decoded),
    };
    if (decoded.in.meta.category == ZYDIS_CATEGORY_DATAXFER &&
        decoded.in.operand_count_visible == 2 &&
        decoded.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        effect.moved_size = (uint8_t)(decoded.operands[1].size / 8);
    describe_by_mnemonic(&decoded, code->address, &effect);
    return effect;
}

struct frame_effect x86_64_frame_effect(const struct code *code)
{
    return describe(code, true);
}

struct frame_effect i386_frame_effect(const struct code *code)
{
    return describe(code, false);
}
