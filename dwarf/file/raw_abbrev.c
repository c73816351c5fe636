#include "dwarf/file/raw_abbrev.h"

#include <dwarf.h>

#include "base/containers.h"

enum {
    MAX_ATTRIBUTES = 1000, /* Of one DIE. */
    MAX_ABBREVS = 1 << 20, /* In one table. */
};

/* By DW_AT_, and counted from 1. */
static const uint8_t slots[] = {
    [DW_AT_name] = 1 + RAW_NAME,
    [DW_AT_linkage_name] = 1 + RAW_LINKAGE_NAME,
    [DW_AT_sibling] = 1 + RAW_SIBLING,
    [DW_AT_abstract_origin] = 1 + RAW_ABSTRACT_ORIGIN,
    [DW_AT_specification] = 1 + RAW_SPECIFICATION,
    [DW_AT_signature] = 1 + RAW_SIGNATURE,
    [DW_AT_import] = 1 + RAW_IMPORT,
    [DW_AT_type] = 1 + RAW_TYPE,
    [DW_AT_decl_line] = 1 + RAW_DECL_LINE,
    [DW_AT_byte_size] = 1 + RAW_BYTE_SIZE,
    [DW_AT_const_value] = 1 + RAW_CONST_VALUE,
    [DW_AT_location] = 1 + RAW_LOCATION,
    [DW_AT_low_pc] = 1 + RAW_LOW_PC,
    [DW_AT_ranges] = 1 + RAW_RANGES,
    [DW_AT_declaration] = 1 + RAW_DECLARATION,
    [DW_AT_external] = 1 + RAW_EXTERNAL,
    [DW_AT_enum_class] = 1 + RAW_ENUM_CLASS,
    [DW_AT_language] = 1 + RAW_LANGUAGE,
    [DW_AT_stmt_list] = 1 + RAW_STMT_LIST,
    [DW_AT_str_offsets_base] = 1 + RAW_STR_OFFSETS_BASE,
};

bool raw_spec_next(struct reader *specs, struct raw_spec *spec)
{
    spec->name = read_uleb(specs);
    spec->form = read_uleb(specs);
    spec->constant = specs->at;
    if (spec->form == DW_FORM_implicit_const)
        read_sleb(specs);
    return !specs->failed && (spec->name || spec->form);
}

static void note_place(struct raw_abbrev *abbrev, struct raw_spec spec)
{
    uint64_t name = spec.name == DW_AT_MIPS_linkage_name ? DW_AT_linkage_name : spec.name;
    uint32_t offset = spec.form == DW_FORM_implicit_const
                          ? (uint32_t)(spec.constant - abbrev->specs.at)
                          : abbrev->last_size;
    struct raw_place *place =
        name < COUNT_OF(slots) && slots[name] ? &abbrev->places[slots[name] - 1] : NULL;
    if (place && !place->form)
        *place = (struct raw_place){ (uint16_t)spec.form, abbrev->step_count, offset };
}

static bool read_abbrev(struct reader *table, struct raw_format format, struct arena *arena,
                        struct raw_abbrev *abbrev)
{
    *abbrev = (struct raw_abbrev){ .code = read_uleb(table) };
    if (!abbrev->code)
        return false;
    uint64_t tag = read_uleb(table);
    abbrev->tag = (uint16_t)MIN(tag, DW_TAG_hi_user);
    abbrev->has_children = read_byte(table) == DW_CHILDREN_yes;
    abbrev->specs = *table;
    struct raw_step steps[MAX_ATTRIBUTES];
    struct raw_spec spec;
    for (size_t count = 0; raw_spec_next(table, &spec); count++) {
        if (count == MAX_ATTRIBUTES || spec.form > UINT16_MAX)
            return false;
        note_place(abbrev, spec);
        int size = raw_form_size(format, spec.form);
        if (size == RAW_SIZE_VARIES)
            steps[abbrev->step_count++] =
                (struct raw_step){ abbrev->last_size, (uint32_t)spec.form };
        abbrev->last_size = size == RAW_SIZE_VARIES ? 0 : abbrev->last_size + (uint32_t)size;
    }
    abbrev->specs.end = table->at;
    if (abbrev->step_count)
        abbrev->steps = arena_copy(arena, steps, abbrev->step_count * sizeof *steps);
    return !table->failed;
}

static int compare_codes(const void *first, const void *second)
{
    const struct raw_abbrev *a = first, *b = second;
    return COMPARE(a->code, b->code);
}

struct raw_abbrevs raw_abbrevs_read(struct reader *table, struct raw_format format,
                                    struct arena *arena)
{
    AUTO_ARRAY UT_array all = ARRAY_OF(struct raw_abbrev);
    struct raw_abbrev abbrev;
    bool is_sorted = true;
    while (utarray_len(&all) < MAX_ABBREVS && read_abbrev(table, format, arena, &abbrev)) {
        utarray_push_back(&all, &abbrev);
        is_sorted &= abbrev.code == utarray_len(&all);
    }
    if (!is_sorted)
        utarray_sort(&all, compare_codes);
    return (struct raw_abbrevs){ arena_copy(arena, all.d, utarray_len(&all) * sizeof abbrev),
                                 utarray_len(&all) };
}

const struct raw_abbrev *raw_abbrev_search(struct raw_abbrevs abbrevs, uint64_t code)
{
    return bsearch(&(struct raw_abbrev){ .code = code }, abbrevs.all, abbrevs.count,
                   sizeof *abbrevs.all, compare_codes);
}
