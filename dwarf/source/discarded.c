#include "dwarf/source/discarded.h"

#include <ctype.h>

#include "base/alloc.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/module_private.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/outline.h"
#include "dwarf/source/split.h"
#include "dwarf/source/units.h"

/* The addresses that a unit's discarded sections may seem to have. Only these need a closer look,
 * and most units have none that is also the address of code. */
struct shadow {
    uint64_t end;
    const struct span *ranges; /* Those of the unit that begin in the shadow, and may be live. */
    size_t count;
};

static void list_unit_ranges(struct module *module, Dwarf_CU *cu, UT_array *ranges)
{
    Dwarf_Die unit;
    Dwarf_Addr base, start, end;
    if (!split_skeleton_of(cu, &unit))
        return;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit, at, &base, &start, &end)) > 0;) {
        bool is_tombstone = start >= UINT32_MAX - 1 && !module_keeps_code_at(module, start);
        struct span range =
            is_tombstone ? (struct span){ 0, end - start } : (struct span){ start, end };
        utarray_push_back(ranges, &range);
    }
    spans_sort(ranges);
}

/* The functions of a section follow each other, so the shadow ends at the first wide gap. */
static const struct shadow *shadow_of(struct module *module, Dwarf_CU *cu)
{
    static const struct memo_kind kind = { sizeof(struct shadow) };
    bool is_new;
    struct shadow *shadow = shared_record(module, &kind, (uintptr_t)cu, &is_new);
    if (!is_new)
        return shadow;
    AUTO_ARRAY UT_array all = ARRAY_OF(struct span);
    AUTO_ARRAY UT_array doubtful = ARRAY_OF(struct span);
    list_unit_ranges(module, cu, &all);
    ARRAY_EACH(struct span, range, &all) {
        bool is_code = module_keeps_code_at(module, range->start);
        if (is_code && range->start > shadow->end + FUNCTION_MAX_PADDING)
            break;
        shadow->end = MAX(shadow->end, range->end);
        if (is_code)
            utarray_push_back(&doubtful, range);
    }
    shadow->ranges = shared_keep_array(module, &doubtful, &shadow->count);
    return shadow;
}

static bool unit_may_hold(const struct shadow *shadow, struct span range)
{
    for (size_t i = 0; i < shadow->count && shadow->ranges[i].start <= range.start; i++)
        if (range.end <= shadow->ranges[i].end)
            return true;
    return false;
}

/* Compilers add suffixes such as ".cold" and ".isra.0". */
static bool has_name(const struct symbol *symbol, const char *name)
{
    size_t length = strlen(name);
    return !strncmp(symbol->name, name, length) &&
           (!symbol->name[length] || symbol->name[length] == '.');
}

/* Not every function's DIE has its mangled name. That spells an identifier after its length, but
 * has codes for operators and the like, which leaves only the size to go by. */
static bool symbol_fits(const struct symbol *symbol, Dwarf_Die *function, uint64_t size)
{
    const char *name = dwarf_diename(function), *symbol_name = die_symbol_name(function);
    if (symbol_name && has_name(symbol, symbol_name))
        return true;
    bool is_identifier = name && (isalpha((unsigned char)*name) || *name == '_') &&
                         strncmp(name, "operator", strlen("operator")) != 0;
    if (!is_identifier || !(die_is_in_c(function) || die_is_in_cxx_or_rust(function)))
        return symbol->size == size;
    int length = (int)strcspn(name, "<");
    AUTO_FREE char *mangled = xasprintf("%d%.*s", length, length, name);
    return symbol->size == size && strstr(symbol->name, mangled);
}

/* Discarded functions lose their symbols. Where there is none at all, they may have been stripped,
 * and the function gets the benefit of the doubt. */
static bool symbols_allow(struct module *module, Dwarf_Die *function, struct span range)
{
    uint64_t address = module_bias(module) + range.start;
    const struct symbol *symbol;
    for (size_t i = 0; (symbol = symbol_starting_at(module, address, i)); i++)
        if (symbol_fits(symbol, function, range.end - range.start))
            return true;
    return span_holds(module_section_span(module, ".text"), address) &&
           !symbol_at(module, address) && !symbol_at(module, module_bias(module) + range.end - 1);
}

static const void *function_at(struct module *module, Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Die function;
    return outline_function_at(module, unit, module_bias(module) + address, &function)
               ? function.addr
               : NULL;
}

/* A live range begins or ends with one of its unit's live functions, and cuts none in two. */
static bool fits_live_functions(struct module *module, Dwarf_Die unit, struct span range)
{
    split_follow(module, &unit);
    if (dwarf_haschildren(&unit) <= 0) /* Its .dwo file is missing, or it is assembly code. */
        return true;
    const void *first = function_at(module, &unit, range.start);
    const void *last = function_at(module, &unit, range.end - 1);
    return (first || last) && (!first || first != function_at(module, &unit, range.start - 1)) &&
           (!last || last != function_at(module, &unit, range.end));
}

bool range_is_live(struct module *module, Dwarf_Die *die, struct span range)
{
    if (!module_keeps_code_at(module, range.start))
        return false;
    const struct shadow *shadow = shadow_of(module, die->cu);
    if (range.start >= shadow->end || module->headers.machine == EM_CUDA)
        return true;
    switch (dwarf_tag(die)) {
    case DW_TAG_subprogram:
        return unit_may_hold(shadow, range) && symbols_allow(module, die, range);
    case DW_TAG_compile_unit:
    case DW_TAG_skeleton_unit:
        return fits_live_functions(module, *die, range);
    default:
        return true;
    }
}

static bool is_duplicate(struct module *module, Dwarf_Die *function, uint64_t address)
{
    Dwarf_Die unit, kept;
    if (!unit_at(module, address, &unit) || unit.cu == function->cu ||
        !outline_function_at(module, &unit, address, &kept))
        return false;
    /* With another name, it is a function that the linker merged with an identical one. */
    const char *name = die_symbol_name(function), *kept_name = die_symbol_name(&kept);
    return name && kept_name && !strcmp(name, kept_name);
}

bool function_is_discarded(struct module *module, Dwarf_Die *function)
{
    if (!die_has_code(function))
        return false;
    /* The first range is the entry. A cold part may outlive it, in a section that others share. */
    Dwarf_Addr base, start, end;
    if (dwarf_ranges(function, 0, &base, &start, &end) <= 0)
        return true;
    return !range_is_live(module, function, (struct span){ start, end }) ||
           is_duplicate(module, function, module_bias(module) + start);
}
