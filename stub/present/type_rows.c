#include "stub/present/type_rows.h"

#include "dwarf/expr/printer.h"
#include "dwarf/source/die.h"
#include "stub/present/value.h"

enum {
    LAYOUT_MAX_DEPTH = 20,
    BASES_MAX_VISITS = 1000,
    LAYOUT_MAX_ROWS = 10000, /* Past this, no more members are opened. */
};

static int compare_rows(const void *first, const void *second)
{
    const struct row *a = first, *b = second;
    return COMPARE(a->member->is_computed, b->member->is_computed)
               ?: COMPARE(a->is_variant, b->is_variant)
               ?: COMPARE(a->bit_offset, b->bit_offset) ?: COMPARE(a->order, b->order);
}

static void add_member(const struct layout *layout, UT_array *rows, const struct member *member,
                       uint64_t start, bool is_variant)
{
    const struct type *type = type_complete(layout->evaluator, member->type);
    struct row row = { member,
                       type,
                       start + member->bit_offset,
                       member->bit_size ?: 8 * type->size,
                       is_variant,
                       .order = utarray_len(rows) };
    utarray_push_back(rows, &row);
}

static const struct member *named_tag(const struct layout *layout,
                                      const struct member *discriminant)
{
    struct member *tag = arena_copy(&layout->evaluator->arena, discriminant, sizeof *tag);
    tag->name = tag->name ?: "(tag)";
    return tag;
}

static void list_members(const struct layout *layout, const struct type *type, uint64_t start,
                         UT_array *rows)
{
    size_t count;
    const struct member *members = type_members(type, &count), *discriminant, *variant;
    for (size_t i = 0; i < count; i++)
        add_member(layout, rows, &members[i], start, false);
    bool has_variants = type_has_variants(type, &discriminant);
    if (has_variants && discriminant)
        add_member(layout, rows, named_tag(layout, discriminant), start, false);
    for (size_t i = 0; has_variants && (variant = type_variant_at(type, i)); i++)
        add_member(layout, rows, variant, start, true);
    if (utarray_len(rows))
        utarray_sort(rows, compare_rows);
}

/* Whether it has bytes that its members do not account for, although they are in use. */
static bool has_unplaced_part(const struct layout *layout, const struct type *type,
                              unsigned *visits)
{
    size_t count;
    const struct member *members = type_members(type, &count);
    for (size_t i = 0; i < count; i++)
        if (members[i].is_computed ||
            (members[i].is_base && ++*visits < BASES_MAX_VISITS &&
             has_unplaced_part(layout, type_complete(layout->evaluator, members[i].type), visits)))
            return true;
    return false;
}

/* Members may overlap: in a union, as empty bases, or in a base's padding. A variant's gaps may
 * hold its discriminant, and a virtual base may lie in any. */
UT_array layout_rows(const struct layout *layout, struct row whole)
{
    AUTO_ARRAY UT_array members = ARRAY_OF(struct row);
    UT_array rows = ARRAY_OF(struct row);
    list_members(layout, whole.type, whole.bit_offset, &members);
    uint64_t end = whole.bit_offset, limit = end + 8 * whole.type->size;
    bool is_sure = !whole.is_variant;
    ARRAY_EACH(struct row, row, &members) {
        struct row hole = { .bit_offset = end, .bit_size = row->bit_offset - end };
        if (is_sure && row->bit_offset > end && !row->member->is_computed)
            utarray_push_back(&rows, &hole);
        utarray_push_back(&rows, row);
        is_sure = !whole.is_variant &&
                  (row->bit_size || !(row->type->is_incomplete || row->type->is_dynamic));
        end = MAX(end, row->bit_offset + row->bit_size);
    }
    struct row padding = { .bit_offset = end, .bit_size = limit - end, .is_padding = true };
    if (is_sure && limit > end && utarray_len(&rows) &&
        !has_unplaced_part(layout, whole.type, &(unsigned){ 0 }))
        utarray_push_back(&rows, &padding);
    return rows;
}

bool layout_is_composite(const struct type *type)
{
    return type_has_members(type) && !type->is_incomplete;
}

/* A library's containers stay closed. */
bool layout_opens(struct layout *layout, const struct row *row)
{
    if (!layout_is_composite(row->type) || row->member->is_computed ||
        layout->depth >= LAYOUT_MAX_DEPTH || ++layout->rows > LAYOUT_MAX_ROWS ||
        type_is_member_pointer(row->type))
        return false;
    const struct printer *printer = printer_for(layout->evaluator, row->type);
    return !printer || printer->is_for_expressions;
}

const char *layout_keyword(const struct type *type)
{
    const struct member *discriminant;
    Dwarf_Die die = type->die;
    if (type->kind == TYPE_ENUM || type_has_variants(type, &discriminant))
        return "enum";
    if (type->kind == TYPE_UNION)
        return "union";
    return type->module && dwarf_tag(&die) == DW_TAG_class_type ? "class" : "struct";
}

void layout_add_enumerator(struct buffer *out, struct evaluator *evaluator, const struct type *type,
                           int128_t number)
{
    render_scalar(out, value_from_integer(evaluator,
                                          type_integer(evaluator, sizeof number, type->is_signed),
                                          number));
}
