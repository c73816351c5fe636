#include "arch/x86/frames.h"

#include "base/bytes.h"
#include "base/macros.h"

#define SKIP NO_DWARF_NUMBER

/* struct sigcontext: r8 to r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, eflags. */
static const int16_t x86_64_context[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5,
                                          4, 6, 3,  1,  0,  2,  7,  16, 49 };

const struct signal_frame x86_64_signal_frames[] = { {
    .code = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 }, /* mov $15, %rax; syscall */
    .code_size = 9,
    .second_instruction = 7,
    .registers_offset = 40,
    .registers = x86_64_context,
    .register_count = COUNT_OF(x86_64_context),
    .pc_index = 16,
    .vectors = { .pointer_offset = 224, .offset = 160, .first_dwarf = 17, .count = 16, .size = 16 },
} };

/* Four segments, edi, esi, ebp, esp, ebx, edx, ecx, eax, the trap and its error, eip. */
static const int16_t i386_context[] = { SKIP, SKIP, SKIP, SKIP, 7,    6,    5, 4,
                                        3,    2,    1,    0,    SKIP, SKIP, 8 };

#define I386_CONTEXT_AT(start)                                                                   \
    .registers_offset = (start), .registers = i386_context,                                      \
    .register_count = COUNT_OF(i386_context), .pc_index = 14,                                    \
    .vectors = {                                                                                 \
        .pointer_offset = (start) + 76, .offset = 272, .first_dwarf = 21, .count = 8, .size = 16 \
    }

const struct signal_frame i386_signal_frames[] = {
    /* With SA_SIGINFO: mov $173, %eax; int $0x80 */
    { { 0xb8, 0xad, 0, 0, 0, 0xcd, 0x80 }, 7, .second_instruction = 5, I386_CONTEXT_AT(160) },
    /* Without: pop %eax; mov $119, %eax; int $0x80. Past the pop, the offsets would be wrong. */
    { { 0x58, 0xb8, 0x77, 0, 0, 0, 0xcd, 0x80 }, 8, I386_CONTEXT_AT(4) },
};

size_t x86_operand_size(uint8_t modrm, uint8_t next)
{
    static const uint8_t displacement_sizes[] = { 0, 1, 4, 0 };
    unsigned mode = modrm >> 6;
    bool has_index = mode != 3 && (modrm & 7) == 4;
    unsigned base = (has_index ? next : modrm) & 7;
    return 1U + has_index + (mode == 0 && base == 5 ? 4U : displacement_sizes[mode]);
}

bool x86_ends_in_call(const uint8_t *bytes, uint64_t return_address UNUSED)
{
    const uint8_t *end = bytes + CALL_MAX_SIZE;
    if (end[-5] == 0xe8)
        return true;
    for (const uint8_t *call = end - 7; call <= end - 2; call++) {
        bool is_call = call[0] == 0xff && (call[1] >> 3 & 7) == 2;
        if (is_call && call + 1 + x86_operand_size(call[1], call + 2 < end ? call[2] : 0) == end)
            return true;
    }
    return false;
}

/* The address that the displacement at `offset` names, if its instruction ends with it. */
static uint64_t displaced(const struct code *code, size_t offset)
{
    return code->address + offset + sizeof(int32_t) +
           (uint64_t)sign_extend(load_le(code->bytes + offset, sizeof(int32_t)), 32);
}

uint64_t x86_64_stub_slot(const struct code *code)
{
    /* jmp *slot(%rip), alone, after endbr64, and with a bnd prefix too. */
    static const char *const starts[] = { "\xff\x25", "\xf3\x0f\x1e\xfa\xff\x25",
                                          "\xf3\x0f\x1e\xfa\xf2\xff\x25" };
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        size_t size = strlen(starts[i]);
        if (code->size >= size + sizeof(int32_t) && memcmp(code->bytes, starts[i], size) == 0)
            return displaced(code, size);
    }
    return 0;
}

/* Any four bytes are taken for an operand, and any two for a short jump, so nothing is decoded. */
bool x86_64_may_refer_to(const struct code *code, uint64_t address)
{
    for (size_t at = 1; at + sizeof(int32_t) <= code->size; at++) {
        uint8_t opcode = code->bytes[at - 1];
        /* A long nop just before the function ends in zeros. */
        bool is_padding = code->address + at + sizeof(int32_t) == address && opcode != 0xe9;
        uint64_t near = code->address + at + 1 + (uint64_t)sign_extend(code->bytes[at], 8);
        if ((opcode != 0xe8 && !is_padding && displaced(code, at) == address) ||
            ((opcode == 0xeb || opcode >> 4 == 7) && near == address) ||
            load_le(code->bytes + at, sizeof(int32_t)) == address)
            return true;
    }
    return false;
}
