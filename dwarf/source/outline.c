#include "dwarf/source/outline.h"

#include "dwarf/module/memo.h"
#include "dwarf/source/units.h"
#include "dwarf/span.h"

enum {
    MAX_OVERLAPPING_FUNCTIONS = 8
};

struct function_range {
    struct span span;
    Dwarf_Die die;
};

/* A DIE that declares others. */
struct container {
    struct span offsets; /* Its own, up to that of the first DIE that is not inside it. */
    size_t parent;       /* Its index, from 1; 0 for the unit. */
    Dwarf_Die die;
};

struct outline {
    bool is_c;
    UT_array functions;  /* struct function_range, unbiased */
    UT_array containers; /* struct container, in the file's order */
};

static bool is_container(const struct outline *outline, int tag)
{
    switch (tag) {
    case DW_TAG_subprogram:
    case DW_TAG_namespace:
    case DW_TAG_module:
        return true;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return !outline->is_c;
    default:
        return false;
    }
}

static void add_function(struct module *module, struct outline *outline, Dwarf_Die *die)
{
    uint64_t bias = module_bias(module);
    for (struct range_cursor at = { .module = module, .die = die }; range_next(&at);) {
        struct function_range range = { { at.start - bias, at.end - bias }, *die };
        utarray_push_back(&outline->functions, &range);
    }
}

/* `end` is the offset past the last DIE inside `die`. */
static void add_children(struct module *module, struct outline *outline, Dwarf_Die *die,
                         Dwarf_Off end, size_t parent, unsigned depth)
{
    Dwarf_Die child, next;
    if (depth == DIE_MAX_DEPTH || dwarf_child(die, &next) != 0)
        return;
    /* A damaged DW_AT_sibling can lead out of the parent, and so to the same DIEs many times. */
    for (bool more = true; more && dwarf_dieoffset(&next) < end && !slow_work_cancelled();) {
        child = next;
        more = dwarf_siblingof(&child, &next) == 0;
        Dwarf_Off child_end = more ? MIN(end, dwarf_dieoffset(&next)) : end;
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram)
            add_function(module, outline, &child);
        if (tag == DW_TAG_lexical_block) {
            add_children(module, outline, &child, child_end, parent, depth + 1);
        } else if (is_container(outline, tag) && dwarf_haschildren(&child) > 0) {
            struct container container = { { dwarf_dieoffset(&child), child_end }, parent, child };
            utarray_push_back(&outline->containers, &container);
            add_children(module, outline, &child, child_end, utarray_len(&outline->containers),
                         depth + 1);
        }
    }
}

static struct outline *outline_of(struct module *module, Dwarf_Die *die)
{
    static const struct memo_kind kind = { sizeof(struct outline) };
    bool is_new;
    struct outline *outline = shared_record(module, &kind, (uintptr_t)die->cu, &is_new);
    if (!is_new)
        return outline;
    outline->is_c = die_is_in_c(die);
    shared_init_array(module, &outline->functions, sizeof(struct function_range));
    shared_init_array(module, &outline->containers, sizeof(struct container));
    Dwarf_Die unit;
    if (dwarf_diecu(die, &unit, NULL, NULL))
        add_children(module, outline, &unit, UINT64_MAX, 0, 0);
    spans_sort(&outline->functions);
    return outline;
}

bool outline_twin_at(struct module *module, Dwarf_Die *unit, uint64_t address, size_t index,
                     Dwarf_Die *function)
{
    /* In assembly code, one function can have the entries of others inside it. */
    const UT_array *functions = &outline_of(module, unit)->functions;
    address -= module_bias(module);
    size_t rank = spans_rank(functions, address);
    for (size_t back = 1; back <= MIN(rank, MAX_OVERLAPPING_FUNCTIONS); back++) {
        const struct function_range *range =
            ARRAY_AT(struct function_range, functions, rank - back);
        if (address >= range->span.end)
            continue;
        if (index > rank - back || (range - index)->span.start != range->span.start ||
            (range - index)->span.end != range->span.end)
            return false;
        *function = (range - index)->die;
        return true;
    }
    return false;
}

bool outline_function_at(struct module *module, Dwarf_Die *unit, uint64_t address,
                         Dwarf_Die *function)
{
    return outline_twin_at(module, unit, address, 0, function);
}

bool outline_parent(struct module *module, Dwarf_Die *die, Dwarf_Die *parent)
{
    const UT_array *containers = &outline_of(module, die)->containers;
    Dwarf_Off offset = dwarf_dieoffset(die);
    for (size_t rank = spans_rank(containers, offset - 1); rank > 0;) {
        const struct container *container = ARRAY_AT(struct container, containers, rank - 1);
        if (offset < container->offsets.end) {
            *parent = container->die;
            return true;
        }
        rank = container->parent;
    }
    return false;
}
