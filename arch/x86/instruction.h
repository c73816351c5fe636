/* Getting past an x86 instruction without lifting the trap that covers it. These are the hooks of
 * the same names in struct arch. */
#pragma once

#include "arch/window.h"

bool x86_is_syscall(const struct code *code);

struct instruction_shape x86_64_measure(const struct code *code);
struct instruction_shape i386_measure(const struct code *code);
bool x86_64_relocate(const struct code *code, uint64_t address, struct detour_code *detour);
bool i386_relocate(const struct code *code, uint64_t address, struct detour_code *detour);

/* Direct and register calls, pushes of a register, and the short instructions that do nothing. */
bool x86_emulate(const struct code *code, struct regfile *registers,
                 struct emulated_access *access);

bool x86_replay_store(const struct code *code, struct regfile *registers, uint64_t address,
                      size_t size, const uint64_t *old, uint64_t *stored);
enum jump_outcome x86_make_jump(const struct code *code, struct regfile *registers,
                                memory_reader *read, void *context);

/* And those of struct window_arch. */
extern const struct window_arch x86_64_windows;
bool x86_64_move(const struct code *code, uint64_t address, struct moved *moved);
struct jump_origin x86_64_jump_origin(const struct code *path, size_t count);
struct pointer_flow x86_64_pointer_flow(const struct code *code);
