/* What the register notes of an x86 thread say beyond its registers. See struct arch. */
#pragma once

#include "arch/registers.h"

void x86_cpu_from_note(unsigned note, const uint8_t *bytes, size_t size, struct cpu *cpu);

uint64_t i386_thread_pointer_from_note(unsigned note, const uint8_t *bytes, size_t size,
                                       struct regfile *registers);
