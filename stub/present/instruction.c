#include "stub/present/instruction.h"

#include <Zydis/Zydis.h>
#include <capstone/capstone.h>

#include "base/bytes.h"

enum {
    A64_SIZE = 4,
    TEXT_MAX_SIZE = 256,
};

struct error *render_check_instructions(const struct arch *arch)
{
    return arch != &arch_arm
               ? NULL
               : error_new(ERROR_UNSUPPORTED, "dwstub cannot disassemble 32-bit ARM; use gdb");
}

static size_t render_x86(struct buffer *out, const struct code *code, bool is_64_bit)
{
    static const ZydisFormatterProperty plain[] = { ZYDIS_FORMATTER_PROP_HEX_UPPERCASE,
                                                    ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                                    ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                                    ZYDIS_FORMATTER_PROP_IMM_PADDING };
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    ZydisDecoderInit(&decoder,
                     is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                     is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        ZydisFormatterSetProperty(&formatter, plain[i], 0);

    ZydisDecodedInstruction in;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    char text[TEXT_MAX_SIZE];
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->bytes, code->size, &in, operands)) ||
        !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &in, operands,
                                                      in.operand_count_visible, text, sizeof text,
                                                      code->address, NULL)))
        return 0;
    buffer_add_text(out, text);
    return in.length;
}

static size_t render_a64(struct buffer *out, const struct code *code)
{
    csh handle;
    cs_insn *in;
    if (code->size < A64_SIZE || cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle) != CS_ERR_OK)
        return 0;
    if (cs_disasm(handle, code->bytes, A64_SIZE, code->address, 1, &in) == 1) {
        buffer_printf(out, "%s%s%s", in->mnemonic, *in->op_str ? " " : "", in->op_str);
        cs_free(in, 1);
    } else {
        buffer_printf(out, ".inst 0x%08jx", (uintmax_t)load_le(code->bytes, A64_SIZE));
    }
    cs_close(&handle);
    return A64_SIZE;
}

size_t render_instruction(struct buffer *out, const struct arch *arch, const struct code *code)
{
    size_t size =
        arch == &arch_aarch64 ? render_a64(out, code) : render_x86(out, code, arch == &arch_x86_64);
    if (!size)
        buffer_printf(out, ".byte 0x%02x", code->bytes[0]);
    return size ?: 1;
}
