#include "dwarf/source/units.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/module_private.h"
#include "dwarf/source/discarded.h"
#include "dwarf/source/split.h"
#include "dwarf/span.h"

/* Unbiased. */
struct unit_range {
    struct span span;
    Dwarf_Off die;
};

/* Several units may claim one copy of an inline function. Linkers keep that of the first, which is
 * put last, where a search finds it. */
static int compare_ranges(const void *first, const void *second)
{
    const struct unit_range *a = first, *b = second;
    return COMPARE(a->span.start, b->span.start)
               ?: COMPARE(b->span.end, a->span.end) ?: COMPARE(b->die, a->die);
}

static void sort_ranges(UT_array *ranges)
{
    if (utarray_len(ranges))
        utarray_sort(ranges, compare_ranges);
}

/* The ranges come sorted. `shadow` is how far the discarded ones among them may reach, so far; for
 * those beyond that, no unit need be read. */
static bool is_listed_range_live(struct module *module, Dwarf_Off offset, struct span range,
                                 uint64_t *shadow)
{
    if (range.start > *shadow + FUNCTION_MAX_PADDING)
        return module_keeps_code_at(module, range.start);
    Dwarf_Die unit;
    bool is_live = module_keeps_code_at(module, range.start) &&
                   dwarf_offdie(module_dwarf(module), offset, &unit) &&
                   range_is_live(module, &unit, range);
    if (!is_live)
        *shadow = MAX(*shadow, range.end);
    return is_live;
}

static void add_listed_ranges(struct module *module, UT_array *ranges)
{
    Dwarf_Aranges *listed;
    size_t count;
    uint64_t shadow = 0;
    if (dwarf_getaranges(module_dwarf(module), &listed, &count) != 0)
        return;
    for (size_t i = 0; i < count && !slow_work_cancelled(); i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        struct unit_range range;
        if (dwarf_getarangeinfo(dwarf_onearange(listed, i), &start, &size, &range.die) != 0 ||
            size == 0)
            continue;
        range.span = (struct span){ start, start + size };
        if (is_listed_range_live(module, range.die, range.span, &shadow))
            utarray_push_back(ranges, &range);
    }
    sort_ranges(ranges);
}

static const struct array_kind listed_ranges = { sizeof(struct unit_range), add_listed_ranges };

static int compare_offsets(const void *first, const void *second)
{
    return COMPARE(*(const Dwarf_Off *)first, *(const Dwarf_Off *)second);
}

/* clang leaves its units out of .debug_aranges. Only their own DIEs are read. */
static void add_unlisted_ranges(struct module *module, UT_array *ranges)
{
    Dwarf *dwarf = module_dwarf(module);
    const UT_array *known = shared_array(module, &listed_ranges);
    size_t count = 0;
    AUTO_FREE Dwarf_Off *listed = xcalloc(utarray_len(known), sizeof *listed);
    ARRAY_EACH(struct unit_range, range, known)
        listed[count++] = range->die;
    qsort(listed, count, sizeof *listed, compare_offsets);

    size_t header_size;
    for (Dwarf_Off unit = 0, next;
         !slow_work_cancelled() &&
         dwarf_nextcu(dwarf, unit, &next, &header_size, NULL, NULL, NULL) == 0;
         unit = next) {
        Dwarf_Off offset = unit + header_size;
        Dwarf_Die die;
        if (bsearch(&offset, listed, count, sizeof *listed, compare_offsets) ||
            !dwarf_offdie(dwarf, offset, &die))
            continue;
        for (struct range_cursor at = { .module = module, .die = &die }; range_next(&at);) {
            struct unit_range range = { { at.start - module->bias, at.end - module->bias },
                                        offset };
            utarray_push_back(ranges, &range);
        }
    }
    sort_ranges(ranges);
}

bool unit_claiming(struct module *module, uint64_t address, size_t index, Dwarf_Die *unit)
{
    static const struct array_kind unlisted_ranges = { sizeof(struct unit_range),
                                                       add_unlisted_ranges };
    Dwarf *dwarf = module_dwarf(module);
    if (!dwarf)
        return false;
    address -= module->bias;
    const UT_array *ranges = shared_array(module, &listed_ranges);
    if (!spans_find(ranges, address))
        ranges = shared_array(module, &unlisted_ranges);
    size_t rank = spans_rank(ranges, address);
    const struct unit_range *range =
        index < rank ? ARRAY_AT(struct unit_range, ranges, rank - 1 - index) : NULL;
    if (!range || address >= range->span.end || !dwarf_offdie(dwarf, range->die, unit))
        return false;
    split_follow(module, unit);
    return true;
}

bool unit_at(struct module *module, uint64_t address, Dwarf_Die *unit)
{
    return unit_claiming(module, address, 0, unit);
}

bool unit_next(struct unit_cursor *cursor)
{
    Dwarf *dwarf = module_dwarf(cursor->module);
    uint8_t type;
    while (dwarf && !slow_work_cancelled() &&
           dwarf_get_units(dwarf, cursor->position, &cursor->position, NULL, &type, &cursor->die,
                           NULL) == 0) {
        if (type == DW_UT_compile || type == DW_UT_skeleton) {
            split_follow(cursor->module, &cursor->die);
            return true;
        }
    }
    return false;
}

bool range_next(struct range_cursor *cursor)
{
    Dwarf_Addr start, end;
    while ((cursor->position =
                dwarf_ranges(cursor->die, cursor->position, &cursor->base, &start, &end)) > 0) {
        if (start < end &&
            range_is_live(cursor->module, cursor->die, (struct span){ start, end })) {
            cursor->start = cursor->module->bias + start;
            cursor->end = cursor->module->bias + end;
            return true;
        }
    }
    return false;
}

bool die_holds_address(struct module *module, Dwarf_Die *die, uint64_t address)
{
    for (struct range_cursor at = { .module = module, .die = die }; range_next(&at);) {
        if (address >= at.start && address < at.end)
            return true;
    }
    return false;
}

bool die_entry_address(struct module *module, Dwarf_Die *die, uint64_t *address)
{
    /* Compilers list the range with the entry first, and cold parts after it. */
    struct range_cursor first = { .module = module, .die = die };
    if (!range_next(&first))
        return false;
    Dwarf_Attribute attribute;
    Dwarf_Word entry;
    *address = first.start;
    if (!dwarf_attr(die, DW_AT_entry_pc, &attribute))
        return true;
    if (dwarf_formaddr(&attribute, &entry) == 0)
        *address = module->bias + entry;
    else if (dwarf_formudata(&attribute, &entry) == 0)
        *address += entry;
    return true;
}
