#include "arch/arch.h"

#include "base/macros.h"

static const struct arch *const architectures[] = {
    &arch_x86_64,
    &arch_i386,
    &arch_aarch64,
    &arch_arm,
};

const struct arch *arch_for_elf(unsigned machine, unsigned address_size)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        const struct arch *arch = architectures[i];
        if (arch->elf_machine == machine && arch->address_size == address_size)
            return arch;
    }
    return NULL;
}

const struct trap *arch_trap(const struct arch *arch, unsigned kind)
{
    for (size_t i = 0; i < arch->trap_count; i++) {
        if (kind == 0 || arch->traps[i].kind == kind)
            return &arch->traps[i];
    }
    return NULL;
}

const struct trap *arch_trap_for(const struct arch *arch, bool is_thumb)
{
    for (size_t i = 0; is_thumb && i < arch->trap_count; i++)
        if (arch->traps[i].size == sizeof(uint16_t))
            return &arch->traps[i];
    return arch->traps;
}
