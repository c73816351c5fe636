/* Telling where a stack began from where its trail is merely lost. */
#include <elf.h>

#include "dwarf/module/symbols.h"
#include "dwarf/unwind/cfi.h"
#include "dwarf/unwind/unwind.h"

enum {
    MAX_ENTRY_CODE_SIZE = 256,
    MAX_SIZE_ABOVE_FIRST_FRAME = 256 << 10, /* Arguments and environment, or thread-locals. */
};

/* A library has an entry point too, which is often just its first function. */
bool is_in_entry_function(const struct frame *frame)
{
    struct stack *stack = frame->stack;
    struct module *module = frame->module;
    if (!module || (module != modules_at(stack->modules, 0) &&
                    module_start(module) != view_auxv_value(stack->view, AT_BASE) &&
                    module_entry(module) != view_auxv_value(stack->view, AT_ENTRY)))
        return false;
    const struct symbol *symbol = symbol_at(module, frame->lookup_pc);
    return symbol && symbol->address == plain_code_address(stack, module_entry(module)) &&
           (symbol->size || frame->pc - symbol->address < MAX_ENTRY_CODE_SIZE);
}

bool nothing_calls_from_above(struct stack *stack, uint64_t floor)
{
    if (stack->trial_depth) /* trial.c meets many zeros, and has a cheaper test. */
        return true;
    const struct region *region = modules_region_at(stack->modules, floor - 1);
    if (!region || region->end - floor > MAX_SIZE_ABOVE_FIRST_FRAME)
        return false;
    uint64_t entry = view_auxv_value(stack->view, AT_ENTRY), word;
    for (uint64_t at = floor; at < region->end; at += stack->view->arch->address_size) {
        if (!view_read_word(stack->view, at, &word) ||
            (word != entry && is_return_address(stack, word)))
            return false;
    }
    return true;
}

/* Inside a function with tables, the address may be where a runtime such as Go's interrupted it.
 * Generated code, too, may make its calls with jumps. */
bool was_never_called(const struct frame *caller)
{
    if (caller->interrupted || !caller->module)
        return false;
    const struct cfi_row *row = frame_cfi_row(caller);
    if ((row && (row->is_signal_frame || module_bias(caller->module) + row->end > caller->pc)) ||
        is_return_address(caller->stack, caller->pc | caller->is_thumb))
        return false;
    struct cfi_entry entry;
    if (row)
        return cfi_find_entry(caller->module, caller->lookup_pc, &entry) && entry.end == caller->pc;
    return !exidx_cfa_rule(caller, &(struct cfa_rule){ 0 });
}

/* The tables of these functions do not say so, and would lead to the remains of earlier calls. */
bool has_switched_stacks(const struct frame *frame)
{
    static const char prefix[] = "runtime.";
    static const char *const names[] = { "mcall",      "morestack", "systemstack", "clone",
                                         "asmcgocall", "nanotime1", "walltime" };
    const struct symbol *symbol =
        frame->module && !frame->interrupted ? symbol_at(frame->module, frame->lookup_pc) : NULL;
    if (!symbol || strncmp(symbol->name, prefix, strlen(prefix)) != 0)
        return false;
    const char *name = symbol->name + strlen(prefix);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t length = strlen(names[i]);
        if (!strncmp(name, names[i], length) && (!name[length] || !strcmp(name + length, ".abi0")))
            return true;
    }
    return false;
}
