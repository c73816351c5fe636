/* What is known of a place without its source: its function's bounds, its name and its trap. */
#include <inttypes.h>

#include "base/alloc.h"
#include "dwarf/module/mapping.h"
#include "dwarf/module/plt.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/units.h"
#include "dwarf/unwind/cfientry.h"
#include "dwarf/unwind/frame.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/where.h"

static struct span function_by_symbol(struct module *module, uint64_t address)
{
    const struct symbol *symbol = symbol_at(module, address);
    if (!symbol || (symbol->type != STT_FUNC && symbol->type != STT_GNU_IFUNC))
        return (struct span){ 0 };
    return (struct span){ symbol->address, symbol_end(module, symbol) };
}

/* .debug_frame keeps the entries of discarded code, and that of a signal's trampoline begins a byte
 * before its code. */
static struct span function_by_unwind_entry(struct module *module, uint64_t address)
{
    struct cfi_entry entry;
    if (!cfi_find_entry(module, address, &entry) || !entry.in_eh_frame || entry.is_signal_frame)
        return (struct span){ 0 };
    return (struct span){ entry.start, entry.end };
}

static struct span function_by_subprogram(struct module *module, uint64_t address)
{
    Dwarf_Die function;
    if (!scopes_subprogram_at(module, address, &function))
        return (struct span){ 0 };
    for (struct range_cursor at = { .module = module, .die = &function }; range_next(&at);)
        if (address >= at.start && address < at.end)
            return (struct span){ at.start, at.end };
    return (struct span){ 0 };
}

/* It ends with the file's bytes, so that a damaged size costs no more work than the file has code.
 */
struct span code_function_around(struct module *module, uint64_t address)
{
    static struct span (*const ways[])(struct module *,
                                       uint64_t) = { function_by_symbol, function_by_unwind_entry,
                                                     function_by_subprogram, plt_around };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        struct span function = ways[i](module, address);
        if (span_holds(function, address) &&
            code_in(module, (struct span){ address, address + 1 }).size)
            function.end = function.start + code_in(module, function).size;
        if (span_holds(function, address))
            return function;
    }
    return (struct span){ 0 };
}

char *code_place_name(struct module *module, uint64_t address)
{
    const struct symbol *symbol = symbol_at(module, address);
    if (!address)
        return xstrdup("a caller");
    if (!symbol || symbol->type != STT_FUNC || strchr(symbol->name, '.'))
        return xasprintf("*0x%" PRIx64, address);
    return xasprintf("%s+0x%" PRIx64, symbol->name, address - symbol->address);
}

struct error *where_place_trap(const struct where_place *place, const struct arch *arch,
                               const struct trap **trap)
{
    enum mapping_kind mapping = mapping_at(place->module, place->address).kind;
    if (mapping == MAPPING_CODE || mapping == MAPPING_THUMB) {
        *trap = arch_trap_for(arch, mapping == MAPPING_THUMB);
        return NULL;
    }
    bool is_halfway =
        arch->has_thumb_bit && place->may_be_thumb && place->address % arch->traps->size != 0;
    if (arch->has_thumb_bit && place->may_be_thumb && !is_halfway)
        return error_new(ERROR_UNSUPPORTED,
                         "no symbol tells whether 0x%" PRIx64 " is ARM or Thumb code; run a copy "
                         "of the program that is not stripped",
                         place->address);
    *trap = arch_trap_for(arch, place->is_thumb || is_halfway);
    return NULL;
}

struct where_place where_place_reached(struct modules *modules, uint64_t address, bool is_thumb)
{
    return (struct where_place){ modules_find(modules, address), address, .is_thumb = is_thumb,
                                 .is_reached = true };
}

struct where_place where_place_of_frame(const struct frame *frame)
{
    struct where_place place =
        where_place_reached(frame->stack->modules, frame->pc, frame->is_thumb);
    place.is_reached = frame->unwound_by != UNWOUND_BY_FRAME_POINTER;
    return place;
}
