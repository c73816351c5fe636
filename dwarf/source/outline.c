#include "dwarf/source/outline.h"

#include "dwarf/module/memo.h"
#include "dwarf/source/raw.h"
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
    struct span bytes; /* Its own address, up to that of the first DIE that is not inside it. */
    size_t parent;     /* Its index, from 1; 0 for the unit. */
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

/* Returns what comes after them. Appends the addresses of subprograms with code to `functions`. */
static const uint8_t *add_children(struct outline *outline, const struct raw_die *die,
                                   size_t parent, unsigned depth, UT_array *functions)
{
    if (depth == DIE_MAX_DEPTH || !die->abbrev->has_children || slow_work_cancelled())
        return raw_die_skip_children(die);
    struct raw_die child;
    for (const uint8_t *at = die->next; raw_die_read(die->unit, at, &child);) {
        int tag = child.abbrev->tag;
        if (tag == DW_TAG_subprogram &&
            (raw_die_has(&child, RAW_LOW_PC) || raw_die_has(&child, RAW_RANGES)))
            utarray_push_back(functions, (const void *)&child.address);
        if (tag == DW_TAG_lexical_block) {
            at = add_children(outline, &child, parent, depth + 1, functions);
        } else if (is_container(outline, tag) && child.abbrev->has_children) {
            size_t index = utarray_len(&outline->containers);
            struct container container = { { .start = (uintptr_t)child.address }, parent };
            utarray_push_back(&outline->containers, &container);
            at = add_children(outline, &child, index + 1, depth + 1, functions);
            ARRAY_AT(struct container, &outline->containers, index)->bytes.end = (uintptr_t)at;
        } else {
            at = raw_die_skip_children(&child);
        }
    }
    return child.next;
}

static void add_unit(struct module *module, struct outline *outline, Dwarf_Die *die)
{
    struct raw_memory *memory = raw_memory_of(module);
    raw_memory_trim(memory);
    struct raw_unit unit;
    struct raw_die root;
    if (!raw_unit_open(memory, raw_file_holding(module, die->cu), raw_unit_start(die), &unit) ||
        !raw_die_read(&unit, unit.root, &root))
        return;
    outline->is_c = language_is_c(raw_die_number(&root, RAW_LANGUAGE));
    AUTO_ARRAY UT_array functions = ARRAY_OF(const uint8_t *);
    add_children(outline, &root, 0, 0, &functions);
    Dwarf_Die function;
    ARRAY_EACH(const uint8_t *, address, &functions) {
        if (!slow_work_cancelled() && die_at_address(die->cu, *address, &function))
            add_function(module, outline, &function);
    }
}

static struct outline *outline_of(struct module *module, Dwarf_Die *die)
{
    static const struct memo_kind kind = { sizeof(struct outline) };
    bool is_new;
    struct outline *outline = shared_record(module, &kind, (uintptr_t)die->cu, &is_new);
    if (!is_new)
        return outline;
    shared_init_array(module, &outline->functions, sizeof(struct function_range));
    shared_init_array(module, &outline->containers, sizeof(struct container));
    if (die->cu)
        add_unit(module, outline, die);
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
    uint64_t address = (uintptr_t)die->addr;
    for (size_t rank = spans_rank(containers, address - 1); rank > 0;) {
        const struct container *container = ARRAY_AT(struct container, containers, rank - 1);
        if (address < container->bytes.end)
            return die_at_address(die->cu, (const uint8_t *)(uintptr_t)container->bytes.start,
                                  parent);
        rank = container->parent;
    }
    return false;
}
