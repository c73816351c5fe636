#include "stub/session/step_frames.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "dwarf/module/plt.h"
#include "dwarf/source/prologue.h"
#include "dwarf/source/units.h"
#include "dwarf/where/where.h"

static const struct {
    const char *name;
    enum escape_kind kind;
} escape_functions[] = {
    { "longjmp", ESCAPE_LONGJMP },         { "_longjmp", ESCAPE_LONGJMP },
    { "siglongjmp", ESCAPE_LONGJMP },      { "__longjmp_chk", ESCAPE_LONGJMP },
    { "__cxa_begin_catch", ESCAPE_CATCH }, { "__rust_panic_cleanup", ESCAPE_CATCH },
};

bool frame_has_lines(const struct frame *frame)
{
    struct line_row row;
    return frame->module && line_at(frame->module, frame->lookup_pc, &row);
}

uint64_t machine_function_of(struct frame *frame)
{
    const struct frame *host = frame_host(frame);
    if (host->scope_count)
        return (uintptr_t)host->scopes[host->scope_count - 1].addr;
    return host->module ? (uintptr_t)symbol_at(host->module, host->lookup_pc) : 0;
}

uint64_t frame_body_start(struct frame *frame)
{
    if (!frame->scope_count)
        return frame->pc;
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    uint64_t entry;
    if (!die_entry_address(frame->module, &function, &entry) || entry != frame->pc)
        return frame->pc;
    return prologue_end(frame->module, &function, entry);
}

struct frame *frame_returns_to(struct frame *frame)
{
    while (frame && (frame = frame_outer(frame_host(frame)))) {
        if (frame_host(frame)->kind == FRAME_NORMAL)
            break;
    }
    return frame;
}

struct frame *caller_with_lines(struct frame *frame)
{
    do
        frame = frame_returns_to(frame);
    while (frame && !frame_has_lines(frame));
    return frame;
}

bool machine_frame_is_new(struct frame *frame, uint64_t caller_cfa)
{
    const struct frame *caller = frame_returns_to(frame);
    return caller && (caller->has_cfa ? caller->cfa : caller->stack_floor) == caller_cfa;
}

struct frame *frame_under_handler(struct stack *stack)
{
    struct frame *handler = stack_frame(stack, 0);
    struct frame *trampoline = handler ? frame_outer(frame_host(handler)) : NULL;
    return trampoline && trampoline->kind == FRAME_SIGNAL ? frame_outer(trampoline) : NULL;
}

bool is_in_plt(struct module *module, uint64_t address)
{
    return module && span_holds(plt_around(module, address), address);
}

/* Looking in every library would open all of their debug files. */
static bool is_runtime_library(const struct module *module)
{
    static const char *const patterns[] = { "libc[.-]*", "ld-musl*", "libstdc++*", "libc++abi*" };
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (fnmatch(patterns[i], lbasename(module_path(module)), 0) == 0)
            return true;
    }
    return false;
}

size_t escapes_find(struct modules *modules, struct found_escape *escapes, size_t limit)
{
    size_t count = 0;
    for (size_t i = 0; i < modules_count(modules); i++) {
        struct module *module = modules_at(modules, i);
        if (i > 0 && !is_runtime_library(module))
            continue;
        for (size_t j = 0; j < COUNT_OF(escape_functions) && count < limit; j++) {
            const struct symbol *symbol = symbol_named(module, escape_functions[j].name);
            if (symbol && symbol->type == STT_FUNC)
                escapes[count++] = (struct found_escape){ escape_functions[j].kind, symbol };
        }
    }
    return count;
}
