/* Code that runs only while a panic unwinds the stack. */
#include "dwarf/module/plt.h"
#include "dwarf/where/resolver.h"

enum {
    CLEANUP_MAX_INSTRUCTIONS = 1000
};

static bool resumes_unwinding(struct module *module, uint64_t function)
{
    const struct symbol *symbol = symbol_at(module, function);
    const char *name = plt_function_at(module, function) ?: symbol ? symbol->name : "";
    return !strcmp(name, "_Unwind_Resume");
}

static void add_once(UT_array *addresses, uint64_t address)
{
    ARRAY_EACH(const uint64_t, known, addresses)
        if (*known == address)
            return;
    utarray_push_back(addresses, &address);
}

bool where_only_unwinds(struct module *module, uint64_t address)
{
    const struct arch *arch = module_arch(module);
    const struct symbol *symbol = symbol_at(module, address);
    if (!arch || !symbol)
        return false;
    uint64_t mask = arch->abi->code_address_mask;
    AUTO_ARRAY UT_array reached = ARRAY_OF(uint64_t);
    add_once(&reached, address);
    bool resumes = false;
    for (size_t i = 0; i < utarray_len(&reached); i++) {
        struct code code = { *ARRAY_AT(uint64_t, &reached, i),
                             .trap = arch_trap_for(arch, symbol->is_thumb) };
        code.bytes = module_file_bytes(module, code.address, &code.size);
        if (!code.bytes || i > CLEANUP_MAX_INSTRUCTIONS ||
            symbol_at(module, code.address) != symbol)
            return false;
        struct frame_effect effect = arch->frame_effect(&code);
        if (!effect.size || effect.kind == EFFECT_UNKNOWN || effect.kind == EFFECT_RETURN ||
            effect.kind == EFFECT_COMPUTED_JUMP)
            return false;
        bool ends = effect.kind == EFFECT_CALL && resumes_unwinding(module, effect.target & mask);
        resumes |= ends;
        if (effect.kind == EFFECT_JUMP || effect.kind == EFFECT_BRANCH)
            add_once(&reached, effect.target & mask);
        if (!ends && (effect.kind != EFFECT_JUMP || effect.is_conditional))
            add_once(&reached, code.address + effect.size);
    }
    return resumes;
}
