/* Does an instruction's work on given registers: to learn where it leads or what it has stored, or
 * to get past a trap. */
#include "arch/x86/decode.h"
#include "arch/x86/instruction.h"
#include "base/bytes.h"
#include "base/macros.h"

enum {
    USER_ADDRESS_BITS = 47,
    OPCODE_NOP = 0x90,
    OPCODE_LOOPNE = 0xe0,
    OPCODE_LOOPE,
    OPCODE_LOOP,
    OPCODE_JCXZ,
};

struct machine {
    struct regfile *registers;
    memory_reader *read;
    void *context;
    uint8_t word;
    uint64_t next; /* The address of the following instruction. */
    bool failed;
};

static uint64_t get(struct machine *machine, const struct reg *reg)
{
    uint64_t value = 0;
    machine->failed |= !reg || !regfile_get(machine->registers, reg, &value);
    return value;
}

static uint64_t get_general(struct machine *machine, ZydisRegister reg)
{
    if (reg == ZYDIS_REGISTER_NONE || reg == ZYDIS_REGISTER_RIP)
        return reg == ZYDIS_REGISTER_RIP ? machine->next : 0;
    int dwarf = x86_dwarf_number(reg, machine->word == 8);
    return get(machine, dwarf == NO_DWARF_NUMBER
                            ? NULL
                            : reg_by_dwarf(machine->registers->layout, (unsigned)dwarf));
}

static uint64_t get_flags(struct machine *machine)
{
    return get(machine, reg_by_name(machine->registers->layout, "eflags"));
}

static uint64_t load(struct machine *machine, uint64_t address)
{
    uint64_t value = 0;
    machine->failed |=
        machine->read(machine->context, address, &value, machine->word) != machine->word;
    return value;
}

static uint64_t address_of(struct machine *machine, const struct decoded *decoded)
{
    const ZydisDecodedOperandMem *memory = &decoded->operands[0].mem;
    uint64_t address = low_bits(get_general(machine, memory->base) +
                                    get_general(machine, memory->index) * memory->scale +
                                    (uint64_t)memory->disp.value,
                                decoded->in.address_width);
    if (memory->segment != ZYDIS_REGISTER_FS && memory->segment != ZYDIS_REGISTER_GS)
        return address;
    const char *base = memory->segment == ZYDIS_REGISTER_FS ? "fs_base" : "gs_base";
    return address + get(machine, reg_by_name(machine->registers->layout, base));
}

static uint64_t target_of(struct machine *machine, const struct decoded *decoded)
{
    const ZydisDecodedOperand *to = &decoded->operands[0];
    if (to->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return machine->next + to->imm.value.u;
    if (to->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return get_general(machine, to->reg.value);
    return load(machine, address_of(machine, decoded));
}

static bool condition_is_met(struct machine *machine, const ZydisDecodedInstruction *in)
{
    uint64_t flags = get_flags(machine);
    bool carry = flags & ZYDIS_CPUFLAG_CF, zero = flags & ZYDIS_CPUFLAG_ZF,
         sign = flags & ZYDIS_CPUFLAG_SF, overflow = flags & ZYDIS_CPUFLAG_OF,
         parity = flags & ZYDIS_CPUFLAG_PF, less = sign != overflow;
    if (in->opcode >= OPCODE_LOOPNE) {
        uint64_t count = low_bits(get_general(machine, ZYDIS_REGISTER_RCX), in->address_width);
        if (in->opcode == OPCODE_JCXZ)
            return count == 0;
        return count != 1 && (in->opcode == OPCODE_LOOP || zero == (in->opcode == OPCODE_LOOPE));
    }
    const bool even_conditions[] = { overflow, carry,  zero, carry || zero,
                                     sign,     parity, less, less || zero };
    return even_conditions[in->opcode >> 1 & 7] != (in->opcode & 1);
}

static uint64_t pop(struct machine *machine, uint64_t argument_size)
{
    const struct reg *sp = machine->registers->layout->sp;
    uint64_t top = get(machine, sp);
    regfile_set(machine->registers, sp, top + machine->word + argument_size);
    return load(machine, top);
}

enum jump_outcome x86_make_jump(const struct code *code, struct regfile *registers,
                                memory_reader *read, void *context)
{
    uint8_t word = registers->layout->arch->address_size;
    struct decoded decoded;
    const ZydisDecodedInstruction *in = &decoded.in;
    if (!x86_decode(code, word == 8, &decoded) || in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        in->meta.branch_type == ZYDIS_BRANCH_TYPE_NONE || in->operand_width == 16)
        return JUMP_UNKNOWN;

    struct machine machine = { registers, read, context, word, .next = code->address + in->length };
    struct retpoline retpoline = x86_retpoline(code, &decoded);
    uint64_t pc;
    if (retpoline.size)
        pc = retpoline.target ? get_general(&machine, retpoline.target) : pop(&machine, 0);
    else if (in->mnemonic == ZYDIS_MNEMONIC_RET)
        pc = pop(&machine, in->raw.imm[0].value.u);
    else if (in->mnemonic != ZYDIS_MNEMONIC_JMP && in->meta.category != ZYDIS_CATEGORY_COND_BR)
        return JUMP_UNKNOWN;
    else if (in->mnemonic == ZYDIS_MNEMONIC_JMP || condition_is_met(&machine, in))
        pc = target_of(&machine, &decoded);
    else
        return machine.failed ? JUMP_UNKNOWN : JUMP_SKIPPED;
    return !machine.failed && regfile_set(registers, registers->layout->pc, pc) ? JUMP_MADE
                                                                                : JUMP_UNKNOWN;
}

bool x86_emulate(const struct code *code, struct regfile *registers, struct emulated_access *access)
{
    const struct reg_layout *layout = registers->layout;
    uint8_t word = layout->arch->address_size;
    struct decoded decoded;
    const ZydisDecodedInstruction *in = &decoded.in;
    if (!x86_decode(code, word == 8, &decoded))
        return false;
    ZydisOperandType type = decoded.operands[0].type;
    bool is_call = in->mnemonic == ZYDIS_MNEMONIC_CALL;
    bool pushes =
        (is_call || in->mnemonic == ZYDIS_MNEMONIC_PUSH) &&
        !(in->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) &&
        (type == ZYDIS_OPERAND_TYPE_REGISTER || (is_call && type == ZYDIS_OPERAND_TYPE_IMMEDIATE));
    if (!pushes && in->mnemonic != ZYDIS_MNEMONIC_ENDBR64 &&
        in->mnemonic != ZYDIS_MNEMONIC_ENDBR32 &&
        !(in->mnemonic == ZYDIS_MNEMONIC_NOP && in->opcode == OPCODE_NOP))
        return false;

    struct machine machine = { registers, .word = word, .next = code->address + in->length };
    uint64_t operand = pushes ? low_bits(target_of(&machine, &decoded), 8U * word) : 0;
    uint64_t pc = is_call ? operand : machine.next;
    uint64_t sp = low_bits(get(&machine, layout->sp) - (pushes ? word : 0), 8U * word);
    /* The processor would raise a signal in the first case, and may in the second. */
    if (get_flags(&machine) & ZYDIS_CPUFLAG_TF || pc >> USER_ADDRESS_BITS || machine.failed)
        return false;
    *access =
        (struct emulated_access){ sp, is_call ? machine.next : operand, .size = pushes ? word : 0 };
    return regfile_set(registers, layout->sp, sp) && regfile_set(registers, layout->pc, pc);
}

/* False for an instruction that does not make its first operand from these two alone. */
static bool combine(ZydisMnemonic mnemonic, uint64_t old, uint64_t source, uint64_t *result)
{
    const struct {
        ZydisMnemonic mnemonic;
        uint64_t result;
    } results[] = {
        { ZYDIS_MNEMONIC_MOV, source },       { ZYDIS_MNEMONIC_ADD, old + source },
        { ZYDIS_MNEMONIC_SUB, old - source }, { ZYDIS_MNEMONIC_INC, old + 1 },
        { ZYDIS_MNEMONIC_DEC, old - 1 },      { ZYDIS_MNEMONIC_AND, old & source },
        { ZYDIS_MNEMONIC_OR, old | source },  { ZYDIS_MNEMONIC_XOR, old ^ source },
    };
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        *result = results[i].result;
        if (results[i].mnemonic == mnemonic)
            return true;
    }
    return false;
}

bool x86_replay_store(const struct code *code, struct regfile *registers, uint64_t address,
                      size_t size, const uint64_t *old, uint64_t *stored)
{
    uint8_t word = registers->layout->arch->address_size;
    struct decoded decoded;
    const ZydisDecodedOperand *to = &decoded.operands[0], *from = to + 1;
    if (!x86_decode(code, word == 8, &decoded) || !decoded.in.operand_count_visible ||
        to->type != ZYDIS_OPERAND_TYPE_MEMORY || to->size != 8 * size ||
        (!old && decoded.in.mnemonic != ZYDIS_MNEMONIC_MOV))
        return false;
    struct machine machine = { registers, .word = word, .next = code->address + decoded.in.length };
    uint64_t source = 0;
    if (decoded.in.operand_count_visible > 1 && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        source = from->imm.value.u;
    } else if (decoded.in.operand_count_visible > 1) {
        bool is_high_byte =
            from->reg.value >= ZYDIS_REGISTER_AH && from->reg.value <= ZYDIS_REGISTER_BH;
        source = get_general(&machine, from->reg.value) >> 8 * is_high_byte;
    }
    bool is_known = combine(decoded.in.mnemonic, old ? *old : 0, source, stored);
    *stored = low_bits(*stored, 8 * (unsigned)size);
    return is_known && address_of(&machine, &decoded) == address && !machine.failed;
}
