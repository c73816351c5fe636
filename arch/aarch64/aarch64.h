/* The parts of the AArch64 architecture. */
#pragma once

#include "arch/window.h"

/* Register numbers in every AArch64 layout. */
enum {
    AARCH64_LR = 30,
    AARCH64_SP,
    AARCH64_PC,
    AARCH64_CPSR,
};

enum {
    AARCH64_INSTRUCTION_SIZE = 4,
    AARCH64_DWARF_V0 = 64,
    AARCH64_VECTOR_SIZE = 16,
    AARCH64_VECTOR_COUNT = 32,

    /* struct user_fpsimd_state: the vectors, then fpsr and fpcr. */
    FPSIMD_STATUS_OFFSET = AARCH64_VECTOR_COUNT * AARCH64_VECTOR_SIZE,
    FPSIMD_SIZE = FPSIMD_STATUS_OFFSET + 16,
};

/* struct user_sve_header, with which NT_ARM_SVE begins. */
struct sve_header {
    uint32_t size, max_size;
    uint16_t vector_size, max_vector_size;
    uint16_t flags, reserved;
};

/* registers.c */
void aarch64_describe_registers(struct reg_layout *layout);
void aarch64_cpu_from_note(unsigned note, const uint8_t *bytes, size_t size, struct cpu *cpu);
uint64_t aarch64_strip_return_address(struct regfile *registers, uint64_t address);

/* vectors.c: v0 to v31, or with SVE z0 to z31 and the predicates; and fpsr and fpcr. */
void aarch64_add_vector_registers(struct reg_layout *layout);

/* sve.c: codecs for NT_ARM_SVE. A register's regset_offset is its index among its kind. */
extern const struct reg_codec sve_vector_codec, sve_predicate_codec, sve_status_codec,
    sve_granules_codec;
size_t sve_regset_size(unsigned vector_size);

/* window.c and pointers.c */
struct pointer_flow aarch64_pointer_flow(const struct code *code);
extern const struct window_arch aarch64_windows;

/* effect.c, use.c and operand.c */
struct frame_effect aarch64_frame_effect(const struct code *code);
enum register_use aarch64_register_use(const struct code *code, unsigned dwarf);
struct memory_operand aarch64_memory_operand(const struct code *code);

/* instructions.c. The first tells only where the instruction leads. */
struct frame_effect aarch64_control_effect(const struct code *code);
uint64_t aarch64_stub_slot(const struct code *code);
bool aarch64_may_refer_to(const struct code *code, uint64_t address);
bool aarch64_ends_in_call(const uint8_t *bytes, uint64_t return_address);
struct instruction_shape aarch64_measure(const struct code *code);
bool aarch64_is_predicated(struct regfile *registers);
bool aarch64_is_syscall(const struct code *code);
bool aarch64_relocate(const struct code *code, uint64_t address, struct detour_code *detour);
bool aarch64_emulate(const struct code *code, struct regfile *registers,
                     struct emulated_access *access);
enum jump_outcome aarch64_make_jump(const struct code *code, struct regfile *registers,
                                    memory_reader *read, void *context);
size_t aarch64_atomic_sequence_exits(const struct code *code,
                                     uint64_t exits[ATOMIC_SEQUENCE_MAX_EXITS]);
