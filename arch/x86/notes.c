#include "arch/x86/notes.h"

#include <elf.h>

#include "arch/x86/registers.h"
#include "base/bytes.h"

enum {
    XSAVE_MAX_SIZE = 1 << 16,
    INTEL_AVX512_END = 2688,
    USER_DESC_SIZE = 16, /* A segment's number, base, limit and flags. */
};

/* A core does not say where the components are. AMD's processors leave no gap for MPX, and so have
 * a smaller area. */
void x86_cpu_from_note(unsigned note, const uint8_t *bytes, size_t size, struct cpu *cpu)
{
    if (note != NT_X86_XSTATE || size < XSAVE_LEGACY_SIZE || size > XSAVE_MAX_SIZE)
        return;
    uint32_t opmask = size < INTEL_AVX512_END ? 832 : 1088;
    *cpu = (struct cpu){
        .xcr0 = load_le(bytes + XSAVE_XCR0_OFFSET, sizeof(uint64_t)),
        .xsave_size = (uint32_t)size,
        .xsave_offsets = { [XSAVE_AVX] = XSAVE_LEGACY_SIZE,
                           [XSAVE_OPMASK] = opmask,
                           [XSAVE_ZMM_HIGH_HALVES] = opmask + 64,
                           [XSAVE_ZMM_16_TO_31] = opmask + 576 },
    };
}

/* It is the base of the segment that gs selects. */
uint64_t i386_thread_pointer_from_note(unsigned note, const uint8_t *bytes, size_t size,
                                       struct regfile *registers)
{
    uint64_t selector;
    if (note != NT_386_TLS ||
        !regfile_get(registers, reg_by_name(registers->layout, "gs"), &selector))
        return 0;
    for (size_t at = 0; at + USER_DESC_SIZE <= size; at += USER_DESC_SIZE) {
        if (load_le(bytes + at, 4) == selector >> 3)
            return load_le(bytes + at + 4, 4);
    }
    return 0;
}
