/* What an x86-64 instruction does with pointers. Only the commonest instructions are understood. */
#include "arch/x86/decode.h"
#include "arch/x86/frames.h"
#include "arch/x86/instruction.h"

/* Each of these is sure to access its operand: it has no mask or count, and is no hint. */
static bool is_plain(const ZydisDecodedInstruction *in)
{
    switch (in->meta.category) {
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_UNCOND_BR:
        return in->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
               in->mnemonic != ZYDIS_MNEMONIC_DIV && in->mnemonic != ZYDIS_MNEMONIC_IDIV;
    default:
        return in->mnemonic == ZYDIS_MNEMONIC_LEA;
    }
}

/* False if it is an access whose address is more than a register and a constant. The module's and
 * the thread's own data can be read without a fault. */
static bool add_operand(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                        struct pointer_flow *flow)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    bool is_lea = decoded->in.mnemonic == ZYDIS_MNEMONIC_LEA;
    bool is_store = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    bool has_segment = memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS;
    if (memory->index != ZYDIS_REGISTER_NONE || decoded->in.address_width != 64)
        return is_lea;
    flow->base = x86_dwarf_number(memory->base, true);
    if (flow->base == NO_DWARF_NUMBER)
        return !is_store;
    flow->kind = is_lea ? POINTER_ADDED : is_store ? POINTER_WRITTEN : POINTER_READ;
    flow->offset = memory->disp.value;
    if (is_lea || decoded->in.mnemonic == ZYDIS_MNEMONIC_MOV)
        flow->to = x86_whole_register(decoded, 0);
    return !has_segment;
}

static bool add_plain(const struct code *code, const struct decoded *decoded,
                      struct pointer_flow *flow)
{
    struct frame_effect effect = x86_64_frame_effect(code);
    flow->spoiled = effect.written;
    if (effect.kind != EFFECT_OTHER && effect.kind != EFFECT_ASSIGN)
        flow->next = effect.kind == EFFECT_JUMP ? effect.target : 0;
    for (size_t i = 0; i < decoded->in.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            return i < decoded->in.operand_count_visible && add_operand(decoded, operand, flow);
    }
    if (effect.kind == EFFECT_ASSIGN) {
        flow->kind = POINTER_ADDED;
        flow->to = effect.reg;
        flow->base = effect.source;
        flow->offset = (int64_t)effect.offset;
    }
    return true;
}

struct pointer_flow x86_64_pointer_flow(const struct code *code)
{
    struct decoded decoded;
    const ZydisDecodedInstruction *in = &decoded.in;
    if (!x86_decode(code, true, &decoded))
        return (struct pointer_flow){ 0 };
    struct pointer_flow flow = { in->length, code->address + in->length, .to = NO_DWARF_NUMBER };
    if (in->mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
        (in->mnemonic == ZYDIS_MNEMONIC_NOP && !x86_may_be_redefined(in)))
        return flow;
    if (in->mnemonic == ZYDIS_MNEMONIC_PUSH && x86_whole_register(&decoded, 0) != NO_DWARF_NUMBER) {
        flow.kind = POINTER_WRITTEN;
        flow.base = x86_dwarf_number(ZYDIS_REGISTER_RSP, true);
        flow.offset = flow.advance = -(int64_t)sizeof(uint64_t);
        return flow;
    }
    return is_plain(in) && add_plain(code, &decoded, &flow) ? flow : (struct pointer_flow){ 0 };
}
