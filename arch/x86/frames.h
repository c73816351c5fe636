/* What the unwinder needs to know of x86 code that has no CFI. See struct arch. */
#pragma once

#include "arch/arch.h"

extern const struct signal_frame x86_64_signal_frames[1], i386_signal_frames[2];

/* The size of an operand whose ModRM byte is followed by `next`, with that byte. */
size_t x86_operand_size(uint8_t modrm, uint8_t next);

bool x86_ends_in_call(const uint8_t *bytes, uint64_t return_address);

struct frame_effect x86_64_frame_effect(const struct code *code);
struct frame_effect i386_frame_effect(const struct code *code);
enum register_use x86_64_register_use(const struct code *code, unsigned dwarf);
enum register_use i386_register_use(const struct code *code, unsigned dwarf);
struct memory_operand x86_64_memory_operand(const struct code *code);
struct memory_operand i386_memory_operand(const struct code *code);
uint64_t x86_64_stub_slot(const struct code *code);
bool x86_64_may_refer_to(const struct code *code, uint64_t address);
