/* The general registers of x86-64 and i386, as struct user_regs_struct holds them. */
#include <elf.h>

#include "arch/x86/registers.h"
#include "base/macros.h"

/* clang-format off */
static const struct reg_feature core = {
    "org.gnu.gdb.i386.core",
    "<flags id=\"i386_eflags\" size=\"4\">"
    TDESC_FLAG("CF", 0) TDESC_FLAG("", 1) TDESC_FLAG("PF", 2) TDESC_FLAG("AF", 4)
    TDESC_FLAG("ZF", 6) TDESC_FLAG("SF", 7) TDESC_FLAG("TF", 8) TDESC_FLAG("IF", 9)
    TDESC_FLAG("DF", 10) TDESC_FLAG("OF", 11) TDESC_FLAG("NT", 14) TDESC_FLAG("RF", 16)
    TDESC_FLAG("VM", 17) TDESC_FLAG("AC", 18) TDESC_FLAG("VIF", 19) TDESC_FLAG("VIP", 20)
    TDESC_FLAG("ID", 21)
    "</flags>",
};
/* clang-format on */
static const struct reg_feature kernel = { "org.gnu.gdb.i386.linux", NULL };
static const struct reg_feature segments = { "org.gnu.gdb.i386.segments", NULL };

#define SAVED true
#define SCRATCH false
#define GENERAL(word, name_, size_, type_, dwarf_, slot, saved) \
    { .name = #name_,                                           \
      .size = (size_),                                          \
      .type = (type_),                                          \
      .dwarf = (dwarf_),                                        \
      .callee_saved = (saved),                                  \
      .regset_offset = (word) * (slot) }
#define R64(...) GENERAL(8, __VA_ARGS__)
#define R32(...) GENERAL(4, __VA_ARGS__)

enum {
    X86_64_GENERAL_SIZE = 27 * 8,
    I386_GENERAL_SIZE = 17 * 4
};

/* Name, size, type, DWARF number, word in the register set. */
static const struct reg x86_64_core[] = {
    R64(rax, 8, "int64", 0, 10, SCRATCH),     R64(rbx, 8, "int64", 3, 5, SAVED),
    R64(rcx, 8, "int64", 2, 11, SCRATCH),     R64(rdx, 8, "int64", 1, 12, SCRATCH),
    R64(rsi, 8, "int64", 4, 13, SCRATCH),     R64(rdi, 8, "int64", 5, 14, SCRATCH),
    R64(rbp, 8, "data_ptr", 6, 4, SAVED),     R64(rsp, 8, "data_ptr", 7, 19, SAVED),
    R64(r8, 8, "int64", 8, 9, SCRATCH),       R64(r9, 8, "int64", 9, 8, SCRATCH),
    R64(r10, 8, "int64", 10, 7, SCRATCH),     R64(r11, 8, "int64", 11, 6, SCRATCH),
    R64(r12, 8, "int64", 12, 3, SAVED),       R64(r13, 8, "int64", 13, 2, SAVED),
    R64(r14, 8, "int64", 14, 1, SAVED),       R64(r15, 8, "int64", 15, 0, SAVED),
    R64(rip, 8, "code_ptr", 16, 16, SCRATCH), R64(eflags, 4, "i386_eflags", 49, 18, SCRATCH),
    R64(cs, 4, "int32", 51, 17, SAVED),       R64(ss, 4, "int32", 52, 20, SAVED),
    R64(ds, 4, "int32", 53, 23, SAVED),       R64(es, 4, "int32", 50, 24, SAVED),
    R64(fs, 4, "int32", 54, 25, SAVED),       R64(gs, 4, "int32", 55, 26, SAVED),
};

static const struct reg x86_64_kernel[] = {
    R64(orig_rax, 8, "int", NO_DWARF_NUMBER, 15, SCRATCH),
};

static const struct reg x86_64_segments[] = {
    R64(fs_base, 8, "int", 58, 21, SAVED),
    R64(gs_base, 8, "int", 59, 22, SAVED),
};

static const struct reg i386_core[] = {
    R32(eax, 4, "int32", 0, 6, SCRATCH),     R32(ecx, 4, "int32", 1, 1, SCRATCH),
    R32(edx, 4, "int32", 2, 2, SCRATCH),     R32(ebx, 4, "int32", 3, 0, SAVED),
    R32(esp, 4, "data_ptr", 4, 15, SAVED),   R32(ebp, 4, "data_ptr", 5, 5, SAVED),
    R32(esi, 4, "int32", 6, 3, SAVED),       R32(edi, 4, "int32", 7, 4, SAVED),
    R32(eip, 4, "code_ptr", 8, 12, SCRATCH), R32(eflags, 4, "i386_eflags", 9, 14, SCRATCH),
    R32(cs, 4, "int32", 41, 13, SAVED),      R32(ss, 4, "int32", 42, 16, SAVED),
    R32(ds, 4, "int32", 43, 7, SAVED),       R32(es, 4, "int32", 40, 8, SAVED),
    R32(fs, 4, "int32", 44, 9, SAVED),       R32(gs, 4, "int32", 45, 10, SAVED),
};

static const struct reg i386_kernel[] = {
    R32(orig_eax, 4, "int", NO_DWARF_NUMBER, 11, SCRATCH),
};

static void add_table(struct reg_layout *layout, const struct reg_feature *feature,
                      const struct reg *table, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct reg reg = table[i];
        reg.group = feature == &kernel ? "system" : NULL;
        reg_layout_add(layout, feature, reg);
    }
}

void x86_64_describe_registers(struct reg_layout *layout)
{
    reg_layout_add_regset(layout, NT_PRSTATUS, X86_64_GENERAL_SIZE);
    add_table(layout, &core, x86_64_core, COUNT_OF(x86_64_core));
    x86_add_x87_registers(layout, &core);
    x86_add_sse_registers(layout);
    add_table(layout, &kernel, x86_64_kernel, COUNT_OF(x86_64_kernel));
    add_table(layout, &segments, x86_64_segments, COUNT_OF(x86_64_segments));
    layout->classic_count = utarray_len(&layout->regs);
    x86_add_xsave_registers(layout);
}

void i386_describe_registers(struct reg_layout *layout)
{
    reg_layout_add_regset(layout, NT_PRSTATUS, I386_GENERAL_SIZE);
    add_table(layout, &core, i386_core, COUNT_OF(i386_core));
    x86_add_x87_registers(layout, &core);
    x86_add_sse_registers(layout);
    add_table(layout, &kernel, i386_kernel, COUNT_OF(i386_kernel));
    layout->classic_count = utarray_len(&layout->regs);
    x86_add_xsave_registers(layout);
}
