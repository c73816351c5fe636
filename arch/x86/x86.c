/* The x86-64 and i386 architectures. */
#include <elf.h>

#include "arch/arch.h"
#include "arch/x86/frames.h"
#include "arch/x86/instruction.h"
#include "arch/x86/notes.h"
#include "arch/x86/registers.h"
#include "base/macros.h"

static const struct trap int3 = { .kind = 1, .size = 1, .bytes = { 0xcc } };

static const struct reg_part register_parts[] = { { "e", "", "r", 4 },
                                                  { "r", "d", "r", 4 },
                                                  { 0 } };

const struct arch arch_x86_64 = {
    .abi = &abi_x86_64,
    .name = "x86_64",
    .gdb_name = "i386:x86-64",
    .elf_machine = EM_X86_64,
    .address_size = 8,

    .describe_registers = x86_64_describe_registers,
    .pc_name = "rip",
    .sp_name = "rsp",
    .fp_name = "rbp",
    .syscall_number_name = "orig_rax",
    .syscall_result_name = "rax",
    .restart_register_name = "orig_rax",
    .thread_exit_syscall = 60,
    .thread_pointer_name = "fs_base",
    .register_parts = register_parts,

    .red_zone = 128,

    .has_frame_records = true,
    .direct_call_size = 5,
    .plt_header_size = 16,
    .plt_entry_size = 16,
    .signal_frames = x86_64_signal_frames,
    .signal_frame_count = COUNT_OF(x86_64_signal_frames),
    .signal_context = { UINT64_C(0x002b000000000033), 2, 3 }, /* The selectors ss and cs. */
    .ends_in_call = x86_ends_in_call,
    .frame_effect = x86_64_frame_effect,
    .register_use = x86_64_register_use,
    .memory_operand = x86_64_memory_operand,
    .stub_slot = x86_64_stub_slot,
    .may_refer_to = x86_64_may_refer_to,

    .cpu_from_note = x86_cpu_from_note,

    .traps = &int3,
    .trap_count = 1,
    .trap_advance = 1,
    .is_syscall = x86_is_syscall,
    .measure = x86_64_measure,
    .windows = &x86_64_windows,
    .relocate = x86_64_relocate,
    .emulate = x86_emulate,
    .make_jump = x86_make_jump,
    .replay_store = x86_replay_store,
};

const struct arch arch_i386 = {
    .abi = &abi_i386,
    .name = "i386",
    .gdb_name = "i386",
    .elf_machine = EM_386,
    .address_size = 4,

    .describe_registers = i386_describe_registers,
    .pc_name = "eip",
    .sp_name = "esp",
    .fp_name = "ebp",
    .syscall_number_name = "orig_eax",
    .syscall_result_name = "eax",
    .restart_register_name = "orig_eax",
    .thread_exit_syscall = 1,

    .has_frame_records = true,
    .direct_call_size = 5,
    .plt_header_size = 16,
    .plt_entry_size = 16,
    .signal_frames = i386_signal_frames,
    .signal_frame_count = COUNT_OF(i386_signal_frames),
    .ends_in_call = x86_ends_in_call,
    .frame_effect = i386_frame_effect,
    .register_use = i386_register_use,
    .memory_operand = i386_memory_operand,

    .cpu_from_note = x86_cpu_from_note,
    .thread_pointer_from_note = i386_thread_pointer_from_note,

    .traps = &int3,
    .trap_count = 1,
    .trap_advance = 1,
    .is_syscall = x86_is_syscall,
    .measure = i386_measure,
    .relocate = i386_relocate,
    .emulate = x86_emulate,
    .make_jump = x86_make_jump,
    .replay_store = x86_replay_store,
};
