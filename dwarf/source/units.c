#include "dwarf/source/units.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "dwarf/module/debuginfo.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/module_private.h"
#include "dwarf/source/discarded.h"
#include "dwarf/source/raw.h"
#include "dwarf/source/split.h"
#include "dwarf/span.h"

/* Unbiased. */
struct unit_range {
    struct span span;
    Dwarf_Off unit; /* Of its header. */
};

/* Several units may claim one copy of an inline function. Linkers keep that of the first, which is
 * put last, where a search finds it. */
static int compare_ranges(const void *first, const void *second)
{
    const struct unit_range *a = first, *b = second;
    return COMPARE(a->span.start, b->span.start)
               ?: COMPARE(b->span.end, a->span.end) ?: COMPARE(b->unit, a->unit);
}

static bool unit_at_offset(struct module *module, Dwarf_Off offset, Dwarf_Die *unit)
{
    return die_in_module(module, offset, unit) && dwarf_diecu(unit, unit, NULL, NULL);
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
                   unit_at_offset(module, offset, &unit) && range_is_live(module, &unit, range);
    if (!is_live)
        *shadow = MAX(*shadow, range.end);
    return is_live;
}

/* Reads one unit's part of .debug_aranges. libdw would read every unit's header for that. */
static void read_listed_ranges(struct reader *section, UT_array *ranges)
{
    const uint8_t *start = section->at;
    uint8_t offset_size;
    struct reader set = read_dwarf_unit(section, &offset_size);
    uint64_t version = read_unsigned(&set, 2);
    struct unit_range range = { .unit = read_unsigned(&set, offset_size) };
    size_t address_size = read_byte(&set), segment_size = read_byte(&set);
    if (set.failed || version != 2 || segment_size || (address_size != 4 && address_size != 8))
        return;
    read_bytes(&set, -(size_t)(set.at - start) % (2 * address_size));
    while (reader_left(&set) >= 2 * address_size) {
        range.span.start = read_unsigned(&set, address_size);
        range.span.end = range.span.start + read_unsigned(&set, address_size);
        if (range.span.end != range.span.start)
            utarray_push_back(ranges, &range);
    }
}

static void add_listed_ranges(struct module *module, UT_array *ranges)
{
    const Elf_Data *data = module_debug_section(module, ".debug_aranges");
    struct reader section = data ? reader_of(data->d_buf, data->d_size) : reader_of(NULL, 0);
    AUTO_ARRAY UT_array listed = ARRAY_OF(struct unit_range);
    while (reader_left(&section))
        read_listed_ranges(&section, &listed);
    spans_sort_by(&listed, compare_ranges);
    uint64_t shadow = 0;
    ARRAY_EACH(const struct unit_range, range, &listed) {
        if (!slow_work_cancelled() &&
            is_listed_range_live(module, range->unit, range->span, &shadow))
            utarray_push_back(ranges, range);
    }
}

static const struct array_kind listed_ranges = { sizeof(struct unit_range), add_listed_ranges };

/* clang leaves its units out of .debug_aranges. Only their own DIEs are read. */
static void add_unlisted_ranges(struct module *module, UT_array *ranges)
{
    Dwarf *dwarf = module_dwarf(module);
    const UT_array *known = shared_array(module, &listed_ranges);
    AUTO_ARRAY UT_array listed = ARRAY_OF(struct span);
    ARRAY_EACH(struct unit_range, range, known) {
        struct span header = { range->unit, range->unit + 1 };
        if (range == utarray_front(known) || range[-1].unit != range->unit)
            utarray_push_back(&listed, &header);
    }
    spans_sort(&listed);

    Dwarf_Die die;
    for (Dwarf_Off offset = 0, next;
         !slow_work_cancelled() && dwarf_nextcu(dwarf, offset, &next, NULL, NULL, NULL, NULL) == 0;
         offset = next) {
        if (!unit_at_offset(module, offset, &die) || spans_find(&listed, offset))
            continue;
        for (struct range_cursor at = { .module = module, .die = &die }; range_next(&at);) {
            struct unit_range range = { { at.start - module->bias, at.end - module->bias },
                                        offset };
            utarray_push_back(ranges, &range);
        }
    }
    spans_sort_by(ranges, compare_ranges);
}

bool unit_claiming(struct module *module, uint64_t address, size_t index, Dwarf_Die *unit)
{
    static const struct array_kind unlisted_ranges = { sizeof(struct unit_range),
                                                       add_unlisted_ranges };
    if (!module_dwarf(module))
        return false;
    address -= module->bias;
    const UT_array *ranges = shared_array(module, &listed_ranges);
    if (!spans_find(ranges, address))
        ranges = shared_array(module, &unlisted_ranges);
    size_t rank = spans_rank(ranges, address);
    const struct unit_range *range =
        index < rank ? ARRAY_AT(struct unit_range, ranges, rank - 1 - index) : NULL;
    if (!range || address >= range->span.end || !unit_at_offset(module, range->unit, unit))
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
            die_in_module(cursor->module, dwarf_dieoffset(&cursor->die), &cursor->die);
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
