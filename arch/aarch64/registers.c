/* AArch64's register layout. */
#include <elf.h>

#include "arch/aarch64/aarch64.h"

enum {
    GENERAL_SIZE = 34 * 8,
    FIRST_CALLEE_SAVED = 19,
    DWARF_TPIDR = 36,
    PAC_MASKS_SIZE = 16,
};

/* clang-format off */
static const struct reg_feature core = {
    "org.gnu.gdb.aarch64.core",
    "<flags id=\"cpsr_flags\" size=\"4\">"
    TDESC_FLAG("SP", 0) TDESC_FIELD("EL", 2, 3) TDESC_FLAG("nRW", 4) TDESC_FLAG("F", 6)
    TDESC_FLAG("I", 7) TDESC_FLAG("A", 8) TDESC_FLAG("D", 9) TDESC_FIELD("BTYPE", 10, 11)
    TDESC_FLAG("SSBS", 12) TDESC_FLAG("IL", 20) TDESC_FLAG("SS", 21) TDESC_FLAG("PAN", 22)
    TDESC_FLAG("UAO", 23) TDESC_FLAG("DIT", 24) TDESC_FLAG("TCO", 25) TDESC_FLAG("V", 28)
    TDESC_FLAG("C", 29) TDESC_FLAG("Z", 30) TDESC_FLAG("N", 31)
    "</flags>",
};
/* clang-format on */
static const struct reg_feature pauth = { "org.gnu.gdb.aarch64.pauth", NULL };
static const struct reg_feature tls = { "org.gnu.gdb.aarch64.tls", NULL };

#define WORD(name_, type_, dwarf_, regset_, index)                                         \
    (struct reg)                                                                           \
    {                                                                                      \
        .name = name_, .size = 8, .type = (type_), .dwarf = (dwarf_), .regset = (regset_), \
        .regset_offset = 8 * (index)                                                       \
    }

static struct reg callee_saved(struct reg reg)
{
    reg.callee_saved = true;
    return reg;
}

static void add_general_registers(struct reg_layout *layout)
{
    uint8_t set = reg_layout_add_regset(layout, NT_PRSTATUS, GENERAL_SIZE);
    reg_layout_add_series(layout, &core, WORD("x%u", "int", 0, set, 0), 0, FIRST_CALLEE_SAVED, 8);
    reg_layout_add_series(
        layout, &core,
        callee_saved(WORD("x%u", "int", FIRST_CALLEE_SAVED, set, FIRST_CALLEE_SAVED)),
        FIRST_CALLEE_SAVED, AARCH64_LR - FIRST_CALLEE_SAVED, 8);
    reg_layout_add(layout, &core, WORD("x30", "int", AARCH64_LR, set, AARCH64_LR));
    reg_layout_add(layout, &core,
                   callee_saved(WORD("sp", "data_ptr", AARCH64_SP, set, AARCH64_SP)));
    reg_layout_add(layout, &core, WORD("pc", "code_ptr", AARCH64_PC, set, AARCH64_PC));
    struct reg cpsr = WORD("cpsr", "cpsr_flags", NO_DWARF_NUMBER, set, AARCH64_CPSR);
    cpsr.size = 4;
    reg_layout_add(layout, &core, cpsr);
}

void aarch64_describe_registers(struct reg_layout *layout)
{
    add_general_registers(layout);
    layout->classic_count = utarray_len(&layout->regs);
    aarch64_add_vector_registers(layout);
    if (!layout->cpu.sve_size)
        layout->classic_count = utarray_len(&layout->regs);

    uint8_t pointer = reg_layout_add_regset(layout, NT_ARM_TLS, 8);
    reg_layout_add(layout, &tls, callee_saved(WORD("tpidr", "data_ptr", DWARF_TPIDR, pointer, 0)));
    if (layout->cpu.has_pointer_authentication) { /* The code mask must come last. */
        uint8_t masks = reg_layout_add_regset(layout, NT_ARM_PAC_MASK, PAC_MASKS_SIZE);
        reg_layout_add(layout, &pauth, WORD("pauth_dmask", "int", NO_DWARF_NUMBER, masks, 0));
        reg_layout_add(layout, &pauth, WORD("pauth_cmask", "int", NO_DWARF_NUMBER, masks, 1));
    }
}

void aarch64_cpu_from_note(unsigned note, const uint8_t *bytes, size_t size, struct cpu *cpu)
{
    struct sve_header header;
    if (note == NT_ARM_PAC_MASK) {
        cpu->has_pointer_authentication = true;
    } else if (note == NT_ARM_SVE && size >= sizeof header) {
        memcpy(&header, bytes, sizeof header);
        if (header.vector_size <= REG_MAX_SIZE && header.vector_size % AARCH64_VECTOR_SIZE == 0)
            cpu->sve_size = header.vector_size;
    }
}

uint64_t aarch64_strip_return_address(struct regfile *registers, uint64_t address)
{
    const struct reg_layout *layout = registers->layout;
    uint64_t mask = 0;
    if (layout->cpu.has_pointer_authentication)
        regfile_get(registers, reg_by_number(layout, utarray_len(&layout->regs) - 1), &mask);
    return address & ~mask;
}
