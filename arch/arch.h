/* What differs between processors, as constant tables and pure functions. Every architecture
 * compiles on every host, and is chosen from the target, never from dwstub's own word size. */
#pragma once

#include "arch/abi.h"
#include "arch/registers.h"

enum {
    HALF_REGISTER_SIZE = 4,
    SMALLEST_PAGE_SIZE = 4096,
    TRAP_MAX_SIZE = 4,
    INSTRUCTION_MAX_SIZE = 16,
    CALL_MAX_SIZE = 8,
    STUB_MAX_SIZE = 20,
    DETOUR_MAX_SIZE = 32,
    ATOMIC_SEQUENCE_MAX_SIZE = 64,
    ATOMIC_SEQUENCE_MAX_EXITS = 4,
};

/* A breakpoint instruction. */
struct trap {
    unsigned kind; /* As the Z0 packet names it. */
    uint8_t size;
    uint8_t bytes[TRAP_MAX_SIZE];
};

/* Machine code as the program has it, without traps. */
struct code {
    uint64_t address;
    const uint8_t *bytes;
    size_t size; /* May reach past the instruction, or fall short at the end of a mapping. */
    const struct trap *trap; /* The trap that fits here, which tells ARM from Thumb. */
};

/* Code that does the work of one instruction at another address: a single instruction, then a
 * jump back. */
struct detour_code {
    uint8_t bytes[DETOUR_MAX_SIZE];
    uint8_t size;
    uint8_t jump_offset;   /* Where the jump back begins. */
    uint8_t original_size; /* Of the instruction that it stands for. */
};

/* The load or store of an emulated instruction, which the caller makes; `size` is 0 for none. */
struct emulated_access {
    uint64_t address;
    uint64_t value;
    uint8_t size;
    const struct reg *load_into; /* If set, it is a load, zero-extended. */
};

/* A signal trampoline, and where the kernel has put the interrupted registers when it runs. */
struct signal_frame {
    uint8_t code[12];
    uint8_t code_size;
    uint8_t second_instruction; /* Its offset in `code`. */

    uint16_t registers_offset; /* From the stack pointer to a word for each of `registers`. */
    const int16_t *registers;  /* DWARF numbers, or NO_DWARF_NUMBER for a word to skip. */
    uint8_t register_count;
    uint8_t pc_index;   /* Which of those words is the PC. */
    uint8_t thumb_flag; /* Set in the word after them if the code there is Thumb. May be 0. */

    /* A run of vector registers, `offset` bytes past the stack pointer or, if `pointer_offset` is
     * not 0, past the address stored that far from the stack pointer. */
    struct {
        uint16_t pointer_offset, offset;
        uint16_t first_dwarf;
        uint8_t count, size;
    } vectors;
};

/* How to find every signal frame in a stack without unwinding it: by a word that each has. */
struct signal_context {
    uint64_t tag;                     /* 0 where no window has an inside, so that none is sought. */
    uint8_t pc_distance, sp_distance; /* In words, before the tag. */
};

/* An instruction's size, which is 0 if it cannot be decoded, what may run after it, and what data
 * it finds from the PC. */
struct instruction_shape {
    size_t size;
    uint64_t jump_target;  /* 0 unless it is a direct jump other than a call. */
    uint64_t call_target;  /* 0 unless it is a direct call. */
    bool ends_path;        /* The next instruction never runs after it. */
    bool is_computed_jump; /* As for a switch. A return is none. */
    bool is_table_jump;    /* A computed jump of a kind that serves only for a switch. */
    unsigned entry_size;   /* If the data is a table of halfwords to jump, from its own start. */
    bool may_not_return;   /* A call or a trap, which anything may follow. */
    bool is_return;
    unsigned thunk_size;   /* Of the retpoline that begins here, and as a whole jumps or returns. */
    unsigned predicates;   /* How many of the next instructions it makes conditional. */
    uint64_t data_address; /* 0 for none. */
    unsigned data_size;    /* 0 if it only takes the address. */
};

/* Reads up to `size` bytes of memory, and returns how many it could. */
typedef size_t memory_reader(void *context, uint64_t address, void *bytes, size_t size);

enum jump_outcome {
    JUMP_UNKNOWN, /* It is no jump, or what it reads is unavailable. */
    JUMP_SKIPPED, /* Its condition is false. */
    JUMP_MADE,
};

/* Names for the low parts of registers: PREFIXnSUFFIX is `size` bytes of WHOLE_PREFIXn. */
struct reg_part {
    const char *prefix, *suffix, *whole_prefix;
    uint8_t size;
};

enum frame_effect_kind {
    EFFECT_UNKNOWN,       /* It cannot be told what runs next. */
    EFFECT_OTHER,         /* It changes the registers in `written`. */
    EFFECT_RETURN,        /* To the address on top of the stack, or in the link register. */
    EFFECT_CALL,          /* Of `target`, or 0 if that is computed. */
    EFFECT_COMPUTED_JUMP, /* A switch or a tail call. */
    EFFECT_JUMP,          /* To `target`. */
    EFFECT_BRANCH,        /* To `target`, or on. */
    EFFECT_PUSH,          /* Of `reg`, or of something else for NO_DWARF_NUMBER. */
    EFFECT_POP,           /* Likewise. */
    EFFECT_LEAVE,         /* Moves the frame pointer to the stack pointer, and pops it. */
    EFFECT_ASSIGN,        /* `reg` becomes `source` plus `offset`. */
    EFFECT_CONSTANT,      /* `reg` becomes `offset`. */
};

/* What an instruction does to its function's frame. Registers are DWARF numbers, below 16 on x86.
 * On ARM and AArch64 only the stack pointer and the first argument's register are followed, and a
 * target has its Thumb bit. */
struct frame_effect {
    enum frame_effect_kind kind;
    uint8_t size;
    int reg, source;
    uint64_t offset, target;
    uint64_t written;    /* A bit for each register that it may change. */
    uint8_t moved_size;  /* On x86, how many bytes a move takes from its source; else 0. */
    bool is_tail_call;   /* An EFFECT_RETURN that leaves by a jump through a pointer. */
    bool is_conditional; /* It may do nothing. */
    uint8_t predicates;  /* How many of the next instructions it makes conditional. */
};

/* What an instruction does with the value that a register held before it. */
enum register_use {
    REGISTER_MAY_BE_LOST,
    REGISTER_IS_KEPT,
    REGISTER_IS_USED, /* The result depends on it. */
};

/* The memory that an instruction names, to access it or to take its address. */
struct memory_operand {
    uint8_t instruction_size; /* 0 if it is not known. */
    int base;                 /* NO_DWARF_NUMBER without a register, or without any operand. */
    int64_t offset;
    unsigned stored; /* How many bytes it writes there. */
};

struct arch {
    const char *name;     /* As the JSON output spells it. */
    const char *gdb_name; /* The <architecture> of a target description. */
    uint16_t elf_machine;
    uint8_t address_size;
    uint64_t address_tag_mask;      /* The bits of a pointer that loads and stores ignore. */
    const char *gdb_marker_feature; /* A feature without registers for the description, or NULL. */

    /* Registers. */
    void (*describe_registers)(struct reg_layout *layout);
    const char *pc_name, *sp_name, *fp_name;
    const char *syscall_number_name, *syscall_result_name;
    const char *restart_register_name; /* -1 in it cancels a system call's restart. May be NULL. */
    uint16_t thread_exit_syscall;      /* exit, as opposed to exit_group. */
    const char *thread_pointer_name;   /* NULL where no register holds it. */
    const struct reg_part *register_parts; /* Ends with a zeroed one. May be NULL. */

    /* `count` DWARF numbers from `first` on name the halves of the registers from `first_whole` on,
     * as ARM's s0 and s1 do of d0. */
    struct {
        uint16_t first, count, first_whole;
    } halves;

    /* The calling convention. */
    const struct abi *abi;
    uint8_t red_zone; /* Bytes below the stack pointer that a function may use. */

    /* Thread-local blocks lie below the thread pointer (variant II of the ELF ABI), or above it
     * after a gap (variant I). */
    bool tls_above_pointer;
    uint8_t tls_gap;

    /* Compilers' faults (dwarf/value/misplaced.h), each a DWARF number or 0. */
    uint8_t llvm_zero_register;       /* Names both the stack pointer and the zero register. */
    uint8_t gcc_faulty_frame_pointer; /* Thumb's, where location lists misplace stack slots. */

    /* Unwinding. */
    const char *link_register_name; /* NULL where a call pushes the return address. */
    bool has_frame_records; /* The frame pointer points at its saved self and a return address. */
    bool has_thumb_bit;     /* Bit 0 of a code address selects the instruction set. */
    uint8_t direct_call_size;
    uint8_t plt_header_size, plt_entry_size;
    const struct signal_frame *signal_frames;
    size_t signal_frame_count;
    struct signal_context signal_context;

    /* Whether the CALL_MAX_SIZE bytes before `return_address` end in a call. May be NULL. */
    bool (*ends_in_call)(const uint8_t *bytes, uint64_t return_address);

    /* Lets the unwinder follow a function's code. */
    struct frame_effect (*frame_effect)(const struct code *code);

    /* For a register that results are returned in, and any instruction but a call. May be NULL. */
    enum register_use (*register_use)(const struct code *code, unsigned dwarf);

    /* Only a register plus a constant need be known. May be NULL. */
    struct memory_operand (*memory_operand)(const struct code *code);

    /* If `code` is a PLT stub, the address of the pointer that it jumps through; else 0. May be
     * NULL. */
    uint64_t (*stub_slot)(const struct code *code);

    /* False if no instruction in all of `code` can compute `address` or jump to it; calls do not
     * count. NULL where that cannot be told. */
    bool (*may_refer_to)(const struct code *code, uint64_t address);

    /* A return address without its signature. May be NULL. */
    uint64_t (*strip_return_address)(struct regfile *registers, uint64_t address);

    /* Cores. Each is shown every note of a thread, and may be NULL. */
    void (*cpu_from_note)(unsigned note, const uint8_t *bytes, size_t size, struct cpu *cpu);
    uint64_t (*thread_pointer_from_note)(unsigned note, const uint8_t *bytes, size_t size,
                                         struct regfile *registers); /* 0 if it is not there. */

    /* Telling instructions from each other, and from data. */
    struct instruction_shape (*measure)(const struct code *code);
    bool has_mapping_symbols; /* See dwarf/module/mapping.h. */

    const struct window_arch *windows; /* See arch/window.h. NULL if no jumps are written. */

    /* Run control. Functions may be NULL where they have nothing to say. */
    const struct trap *traps; /* The first is the default. */
    size_t trap_count;
    uint8_t trap_advance;      /* How far past a trap the kernel leaves the PC. */
    bool hardware_traps_again; /* Resuming at a hardware breakpoint or watchpoint hits it again. */
    bool rewinds_syscalls_early; /* An interrupted one has its PC moved back before the stop. */

    /* The trap for the instruction that a thread is about to run. NULL for the default. */
    const struct trap *(*trap_at_pc)(struct regfile *registers);

    /* code->trap, or the trap of the same instruction set that is as wide as the instruction. */
    const struct trap *(*fit_trap)(const struct code *code);

    /* Whether an earlier instruction has changed what the next one does, as Thumb's IT and
     * AArch64's pacm do. The thread may then take no detour. */
    bool (*is_predicated)(struct regfile *registers);

    bool (*is_syscall)(const struct code *code);

    /* False if the instruction cannot run at `address`. */
    bool (*relocate)(const struct code *code, uint64_t address, struct detour_code *detour);

    /* Does the instruction's work on `registers`, PC included, or is false and changes nothing.
     * For those that `relocate` refuses. */
    bool (*emulate)(const struct code *code, struct regfile *registers,
                    struct emulated_access *access);

    /* Does the work of a jump or a return on `registers`, PC included, to learn where it leads.
     * They mean nothing afterwards unless it is made, and are never fit to give to a thread. */
    enum jump_outcome (*make_jump)(const struct code *code, struct regfile *registers,
                                   memory_reader *read, void *context);

    /* What an instruction that has just run, and has left `registers`, stored in the `size` bytes
     * at `address`. `old` is what they held, or NULL. False if that cannot be told. May be NULL. */
    bool (*replay_store)(const struct code *code, struct regfile *registers, uint64_t address,
                         size_t size, const uint64_t *old, uint64_t *stored);

    /* If a load-exclusive sequence starts here, which a single step would restart for ever: the
     * addresses at which it can be left. Returns their count. */
    size_t (*atomic_sequence_exits)(const struct code *code,
                                    uint64_t exits[ATOMIC_SEQUENCE_MAX_EXITS]);
};

extern const struct arch arch_x86_64, arch_i386, arch_aarch64, arch_arm;

/* The register that holds DWARF register `dwarf`: itself, unless it is a half. */
static inline unsigned arch_whole_register(const struct arch *arch, unsigned dwarf)
{
    unsigned index = dwarf - arch->halves.first;
    return index < arch->halves.count ? arch->halves.first_whole + index / 2 : dwarf;
}

static inline bool arch_is_high_half(const struct arch *arch, unsigned dwarf)
{
    unsigned index = dwarf - arch->halves.first;
    return index < arch->halves.count && index % 2 == 1;
}

/* How much a call pushes. */
static inline unsigned arch_pushed_size(const struct arch *arch)
{
    return arch->link_register_name ? 0 : arch->address_size;
}

/* A code address without its Thumb bit. */
static inline uint64_t arch_code_address(const struct arch *arch, uint64_t address)
{
    return address & ~(uint64_t)arch->has_thumb_bit;
}

/* A data address as the processor takes it. */
static inline uint64_t arch_untag(const struct arch *arch, uint64_t address)
{
    return address & ~arch->address_tag_mask;
}

/* The architecture of an ELF file with this e_machine and address size, or NULL. */
const struct arch *arch_for_elf(unsigned machine, unsigned address_size);

/* The trap of this kind, the default one for kind 0, or NULL. */
const struct trap *arch_trap(const struct arch *arch, unsigned kind);

/* The trap for Thumb code, or else the default one. */
const struct trap *arch_trap_for(const struct arch *arch, bool is_thumb);
