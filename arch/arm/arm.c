/* The 32-bit ARM architecture, with hardware floating point. */
#include "arch/arm/arm.h"

#include <elf.h>

#include "base/macros.h"

enum {
    GENERAL_SIZE = 18 * 4,
    DOUBLE_COUNT = 32,
    FPSCR_OFFSET = DOUBLE_COUNT * 8,
    SIGINFO_SIZE = 128,
};

static const struct reg_feature core = { "org.gnu.gdb.arm.core", NULL };
static const struct reg_feature vfp = { "org.gnu.gdb.arm.vfp", NULL };
static const struct reg_feature tls = { "org.gnu.gdb.arm.tls", NULL };

#define WORD(name_, type_, dwarf_, saved, regset_, offset)                                     \
    (struct reg)                                                                               \
    {                                                                                          \
        .name = name_, .size = 4, .type = (type_), .dwarf = (dwarf_), .callee_saved = (saved), \
        .regset = (regset_), .regset_offset = (offset)                                         \
    }

static void add_general_registers(struct reg_layout *layout)
{
    uint8_t set = reg_layout_add_regset(layout, NT_PRSTATUS, GENERAL_SIZE);
    reg_layout_add_series(layout, &core, WORD("r%u", "uint32", 0, false, set, 0), 0, 4, 4);
    reg_layout_add_series(layout, &core, WORD("r%u", "uint32", 4, true, set, 4 * 4), 4, 8, 4);
    reg_layout_add(layout, &core, WORD("r12", "uint32", 12, false, set, 4 * 12));
    reg_layout_add(layout, &core, WORD("sp", "data_ptr", ARM_SP, true, set, 4 * ARM_SP));
    reg_layout_add(layout, &core, WORD("lr", "int", ARM_LR, false, set, 4 * ARM_LR));
    reg_layout_add(layout, &core, WORD("pc", "code_ptr", ARM_PC, false, set, 4 * ARM_PC));
    /* Without a description, gdb expects the obsolete FPA registers next. */
    layout->classic_count = utarray_len(&layout->regs);
    reg_layout_add(layout, &core, WORD("cpsr", "int", NO_DWARF_NUMBER, false, set, 4 * ARM_CPSR));
}

static void add_vfp_registers(struct reg_layout *layout)
{
    uint8_t set = reg_layout_add_regset(layout, NT_ARM_VFP, FPSCR_OFFSET + 4);
    for (unsigned i = 0; i < DOUBLE_COUNT; i++) {
        struct reg reg = { .name = "d%u",
                           .size = 8,
                           .type = "ieee_double",
                           .dwarf = (int16_t)(ARM_DWARF_D0 + i),
                           .callee_saved = i >= 8 && i < 16,
                           .regset = set,
                           .regset_offset = 8 * i };
        reg_layout_add_series(layout, &vfp, reg, i, 1, 0);
    }
    struct reg fpscr = WORD("fpscr", "int", NO_DWARF_NUMBER, false, set, FPSCR_OFFSET);
    fpscr.group = "float";
    reg_layout_add(layout, &vfp, fpscr);
}

static void describe_registers(struct reg_layout *layout)
{
    add_general_registers(layout);
    add_vfp_registers(layout);
    uint8_t set = reg_layout_add_regset(layout, NT_ARM_TLS, 4);
    reg_layout_add(layout, &tls, WORD("tpidruro", "data_ptr", NO_DWARF_NUMBER, true, set, 0));
}

static const int16_t context_registers[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };

/* `mov r7, #number; svc`, with a ucontext that lies `context` bytes above the stack pointer. */
#define SIGNAL_FRAME(context, second, ...)             \
    { .code = { __VA_ARGS__ },                         \
      .code_size = sizeof((uint8_t[]){ __VA_ARGS__ }), \
      .second_instruction = (second),                  \
      .registers_offset = (context) + 32,              \
      .registers = context_registers,                  \
      .register_count = COUNT_OF(context_registers),   \
      .pc_index = ARM_PC,                              \
      .thumb_flag = ARM_CPSR_THUMB,                    \
      .vectors = { .offset = (context) + 240,          \
                   .first_dwarf = ARM_DWARF_D0,        \
                   .count = DOUBLE_COUNT,              \
                   .size = 8 } }

/* The C libraries' trampolines use svc #0, and the kernel's repeat the number. */
#define SIGNAL_FRAMES(number, context)                                                \
    SIGNAL_FRAME(context, 4, number, 0x70, 0xa0, 0xe3, 0x00, 0x00, 0x00, 0xef),       \
        SIGNAL_FRAME(context, 4, number, 0x70, 0xa0, 0xe3, number, 0x00, 0x00, 0xef), \
        SIGNAL_FRAME(context, 4, 0x4f, 0xf0, number, 0x07, 0x00, 0xdf),               \
        SIGNAL_FRAME(context, 2, number, 0x27, 0x00, 0xdf),                           \
        SIGNAL_FRAME(context, 2, number, 0x27, number, 0xdf)

static const struct signal_frame signal_frames[] = {
    SIGNAL_FRAMES(119, 0),            /* sigreturn */
    SIGNAL_FRAMES(173, SIGINFO_SIZE), /* rt_sigreturn */
};

const struct arch arch_arm = {
    .name = "arm",
    .gdb_name = "arm",
    .gdb_marker_feature = "org.gnu.gdb.arm.neon", /* For q0 to q15. */
    .elf_machine = EM_ARM,
    .address_size = 4,

    .abi = &abi_arm,

    .describe_registers = describe_registers,
    .pc_name = "pc",
    .sp_name = "sp",
    .fp_name = "r11",
    .syscall_number_name = "r7",
    .syscall_result_name = "r0",
    .thread_exit_syscall = 1,
    .thread_pointer_name = "tpidruro",
    .halves = { ARM_DWARF_S0, 32, ARM_DWARF_D0 },

    .tls_above_pointer = true,
    .tls_gap = 8,

    .gcc_faulty_frame_pointer = 7,

    .link_register_name = "lr",
    .has_thumb_bit = true,
    .direct_call_size = 4,
    .plt_header_size = 20,
    .plt_entry_size = 12,
    .signal_frames = signal_frames,
    .signal_frame_count = COUNT_OF(signal_frames),
    .ends_in_call = arm_ends_in_call,
    .frame_effect = arm_frame_effect,
    .stub_slot = arm_stub_slot,
    .measure = arm_measure,
    .has_mapping_symbols = true,

    .traps = arm_traps,
    .trap_count = COUNT_OF(arm_traps),
    .hardware_traps_again = true,
    .rewinds_syscalls_early = true,
    .trap_at_pc = arm_trap_at_pc,
    .fit_trap = arm_fit_trap,
    .is_predicated = arm_is_predicated,
    .is_syscall = arm_is_syscall,
    .relocate = arm_relocate,
    .emulate = arm_emulate,
    .make_jump = arm_make_jump,
    .atomic_sequence_exits = arm_atomic_sequence_exits,
};
