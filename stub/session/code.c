#include "stub/session/code.h"

#include "base/alloc.h"
#include "dwarf/module/plt.h"
#include "dwarf/module/symbols.h"

void instruction_read(struct modules *modules, uint64_t address, struct instruction *instruction)
{
    struct view *view = modules_view(modules);
    struct module *module = view->arch->has_thumb_bit ? modules_find(modules, address) : NULL;
    const struct symbol *symbol = module ? symbol_at(module, address) : NULL;
    size_t size = view->read(view, address, instruction->bytes, sizeof instruction->bytes);
    instruction->code = (struct code){ address, instruction->bytes, size,
                                       arch_trap_for(view->arch, symbol && symbol->is_thumb) };
    instruction->shape =
        size ? view->arch->measure(&instruction->code) : (struct instruction_shape){ 0 };
}

bool instruction_is_call(struct modules *modules, const struct instruction *instruction)
{
    return instruction->shape.call_target ||
           (instruction->shape.may_not_return &&
            modules_view(modules)->arch->frame_effect(&instruction->code).kind == EFFECT_CALL);
}

char *code_address_name(struct modules *modules, uint64_t address)
{
    struct module *module = modules_find(modules, address);
    const char *stub = module ? plt_function_at(module, address) : NULL;
    const struct symbol *symbol = module && !stub ? symbol_at(module, address) : NULL;
    if (!stub && !symbol)
        return NULL;
    AUTO_FREE char *name = symbol_demangle(stub ?: symbol->name, false);
    if (stub)
        return xasprintf("%s@plt", name);
    return address == symbol->address
               ? TAKE(name)
               : xasprintf("%s+%ju", name, (uintmax_t)(address - symbol->address));
}
