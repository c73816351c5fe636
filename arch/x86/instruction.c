/* The few instructions that can be told by their bytes. */
#include "arch/x86/instruction.h"

#include "base/bytes.h"
#include "base/macros.h"

enum {
    REX_B = 0x41, /* Selects r8 to r15. */
    REGISTER_BITS = 7,
    TRAP_FLAG = 0x100,
    USER_ADDRESS_BITS = 47,
};

enum effect {
    NOTHING,
    PUSH_REGISTER, /* The low bits of the last byte name the register. */
    CALL_REGISTER, /* Likewise. */
    CALL_RELATIVE, /* A 32-bit displacement follows the bytes. */
};

static const struct pattern {
    const char *bytes;
    enum effect effect;
} patterns[] = {
    { "\xf3\x0f\x1e\xfa", NOTHING }, /* endbr64 */
    { "\xf3\x0f\x1e\xfb", NOTHING }, /* endbr32 */
    { "\x90", NOTHING },
    { "\x66\x90", NOTHING },
    { "\x50", PUSH_REGISTER },
    { "\xff\xd0", CALL_REGISTER },
    { "\xe8", CALL_RELATIVE },
    { "\x67\xe8", CALL_RELATIVE }, /* What linkers make of a call through the GOT. */
};

struct instruction {
    enum effect effect;
    size_t size;
    unsigned reg; /* As the processor numbers it. */
    int64_t displacement;
};

static bool starts_with(const struct code *code, const char *bytes)
{
    return code->size >= strlen(bytes) && memcmp(code->bytes, bytes, strlen(bytes)) == 0;
}

bool x86_is_syscall(const struct code *code)
{
    return starts_with(code, "\x0f\x05") || starts_with(code, "\x0f\x34") ||
           starts_with(code, "\xcd\x80");
}

static bool match(const struct pattern *pattern, const struct code *code, bool is_64_bit,
                  struct instruction *found)
{
    bool has_register = pattern->effect == PUSH_REGISTER || pattern->effect == CALL_REGISTER;
    size_t prefix = has_register && is_64_bit && code->size > 0 && code->bytes[0] == REX_B;
    size_t length = strlen(pattern->bytes), end = prefix + length;
    size_t size = end + (pattern->effect == CALL_RELATIVE ? sizeof(int32_t) : 0);
    if (code->size < size || memcmp(code->bytes + prefix, pattern->bytes, length - 1) != 0)
        return false;
    unsigned reg = has_register ? code->bytes[end - 1] & REGISTER_BITS : 0;
    if (code->bytes[end - 1] - reg != (uint8_t)pattern->bytes[length - 1])
        return false;
    *found = (struct instruction){
        .effect = pattern->effect,
        .size = size,
        .reg = prefix ? reg + 8 : reg,
        .displacement = sign_extend(load_le(code->bytes + end, size - end), 32),
    };
    return true;
}

static bool recognise(const struct code *code, bool is_64_bit, struct instruction *found)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (match(&patterns[i], code, is_64_bit, found))
            return true;
    }
    return false;
}

static bool get_named(struct regfile *registers, const char *name, uint64_t *value)
{
    const struct reg *reg = reg_by_name(registers->layout, name);
    return reg && regfile_get(registers, reg, value);
}

static bool get_numbered(struct regfile *registers, unsigned number, uint64_t *value)
{
    static const char *const wide[] = { "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                        "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15" };
    static const char *const narrow[] = { "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi" };
    bool is_64_bit = registers->layout->arch->address_size == 8;
    return get_named(registers, (is_64_bit ? wide : narrow)[number], value);
}

bool x86_emulate(const struct code *code, struct regfile *registers, struct emulated_access *access)
{
    const struct reg_layout *layout = registers->layout;
    uint8_t word = layout->arch->address_size;
    struct instruction in;
    uint64_t flags, sp, operand;
    if (!recognise(code, word == 8, &in) || !get_named(registers, "eflags", &flags) ||
        !regfile_get(registers, layout->sp, &sp) || !get_numbered(registers, in.reg, &operand))
        return false;

    uint64_t next = code->address + in.size, pc = next;
    if (in.effect == CALL_RELATIVE)
        pc = low_bits(next + (uint64_t)in.displacement, 8U * word);
    else if (in.effect == CALL_REGISTER)
        pc = operand;

    /* The processor would raise a signal in the first case, and may in the second. */
    if (flags & TRAP_FLAG || pc >> USER_ADDRESS_BITS)
        return false;

    *access = (struct emulated_access){ 0 };
    if (in.effect != NOTHING) {
        sp = low_bits(sp - word, 8U * word);
        *access = (struct emulated_access){ .address = sp,
                                            .value = in.effect == PUSH_REGISTER ? operand : next,
                                            .size = word };
    }
    return regfile_set(registers, layout->sp, sp) && regfile_set(registers, layout->pc, pc);
}
