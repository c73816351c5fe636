/* The AArch64 architecture. */
#include "arch/aarch64/aarch64.h"

#include <elf.h>

#include "base/macros.h"

static const struct trap brk0 = { .kind = 4, .size = 4, .bytes = { 0x00, 0x00, 0x20, 0xd4 } };

/* x0 to x30, sp and pc. */
static const int16_t context_registers[] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32,
};

/* struct rt_sigframe: a siginfo, then a ucontext whose first extra record is the FP state. */
static const struct signal_frame signal_frame = {
    .code = { 0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4 }, /* mov x8, #139; svc #0 */
    .code_size = 8,
    .second_instruction = 4,
    .registers_offset = 312,
    .registers = context_registers,
    .register_count = COUNT_OF(context_registers),
    .pc_index = AARCH64_PC,
    .vectors = { .offset = 608,
                 .first_dwarf = AARCH64_DWARF_V0,
                 .count = AARCH64_VECTOR_COUNT,
                 .size = AARCH64_VECTOR_SIZE },
};

static const struct reg_part register_parts[] = { { "w", "", "x", 4 }, { 0 } };

const struct arch arch_aarch64 = {
    .name = "aarch64",
    .gdb_name = "aarch64",
    .elf_machine = EM_AARCH64,
    .address_size = 8,
    .address_tag_mask = UINT64_C(0xff) << 56,

    .abi = &abi_aarch64,

    .describe_registers = aarch64_describe_registers,
    .cpu_from_note = aarch64_cpu_from_note,
    .pc_name = "pc",
    .sp_name = "sp",
    .fp_name = "x29",
    .syscall_number_name = "x8",
    .syscall_result_name = "x0",
    .thread_exit_syscall = 93,
    .thread_pointer_name = "tpidr",
    .register_parts = register_parts,

    .tls_above_pointer = true,
    .tls_gap = 16,

    .llvm_zero_register = AARCH64_SP,

    .link_register_name = "x30",
    .has_frame_records = true,
    .direct_call_size = AARCH64_INSTRUCTION_SIZE,
    .plt_header_size = 32,
    .plt_entry_size = 16,
    .signal_frames = &signal_frame,
    .signal_frame_count = 1,
    .ends_in_call = aarch64_ends_in_call,
    .frame_effect = aarch64_frame_effect,
    .register_use = aarch64_register_use,
    .memory_operand = aarch64_memory_operand,
    .stub_slot = aarch64_stub_slot,
    .may_refer_to = aarch64_may_refer_to,
    .measure = aarch64_measure,
    .has_mapping_symbols = true,
    .strip_return_address = aarch64_strip_return_address,

    .traps = &brk0,
    .trap_count = 1,
    .hardware_traps_again = true,
    .rewinds_syscalls_early = true,
    .is_predicated = aarch64_is_predicated,
    .is_syscall = aarch64_is_syscall,
    .windows = &aarch64_windows,
    .relocate = aarch64_relocate,
    .emulate = aarch64_emulate,
    .make_jump = aarch64_make_jump,
    .atomic_sequence_exits = aarch64_atomic_sequence_exits,
};
