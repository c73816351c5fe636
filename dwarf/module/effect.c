#include "dwarf/module/effect.h"

#include "dwarf/module/symbols.h"

struct frame_effect module_effect_at(struct module *module, uint64_t address)
{
    const struct arch *arch = module_arch(module);
    struct code code = { .address = address };
    code.bytes = arch ? module_file_bytes(module, address, &code.size) : NULL;
    if (!code.bytes)
        return (struct frame_effect){ .kind = EFFECT_UNKNOWN };
    const struct symbol *symbol = arch->has_thumb_bit ? symbol_at(module, address) : NULL;
    code.trap = arch_trap_for(arch, symbol && symbol->is_thumb);
    return arch->frame_effect(&code);
}
