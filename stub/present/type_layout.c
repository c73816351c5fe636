#include "stub/present/type_layout.h"

#include <inttypes.h>

#include "base/text.h"
#include "dwarf/expr/printer.h"
#include "dwarf/source/die.h"
#include "stub/present/json.h"
#include "stub/present/value.h"

enum {
    LAYOUT_MAX_DEPTH = 20,
    LAYOUT_MAX_ROWS = 10000, /* Past this, no more members are opened. */
    INDENT = 4,
};

struct layout {
    struct buffer *out;
    struct evaluator *evaluator;
    unsigned depth, rows;
};

/* A member, a Rust enum's variant, or a hole. Offsets are from the start of the outermost type. */
struct row {
    const struct member *member; /* NULL for a hole. */
    const struct type *type;
    uint64_t bit_offset, bit_size;
    bool is_variant, is_padding;
    size_t order;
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
static bool has_unplaced_part(const struct layout *layout, const struct type *type, unsigned depth)
{
    size_t count;
    const struct member *members = type_members(type, &count);
    for (size_t i = 0; i < count && depth < LAYOUT_MAX_DEPTH; i++)
        if (members[i].is_computed ||
            (members[i].is_base &&
             has_unplaced_part(layout, type_complete(layout->evaluator, members[i].type),
                               depth + 1)))
            return true;
    return false;
}

/* Members may overlap: in a union, as empty bases, or in a base's padding. A variant's gaps may
 * hold its discriminant, and a virtual base may lie in any. */
static UT_array list_rows(const struct layout *layout, struct row whole)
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
    if (is_sure && limit > end && utarray_len(&rows) && !has_unplaced_part(layout, whole.type, 0))
        utarray_push_back(&rows, &padding);
    return rows;
}

static bool is_composite(const struct type *type)
{
    return (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) && !type->is_incomplete;
}

/* A library's containers stay closed. */
static bool is_opened(struct layout *layout, const struct row *row)
{
    if (!is_composite(row->type) || row->member->is_computed || layout->depth >= LAYOUT_MAX_DEPTH ||
        ++layout->rows > LAYOUT_MAX_ROWS || type_is_member_pointer(row->type))
        return false;
    const struct printer *printer = printer_for(layout->evaluator, row->type);
    return !printer || printer->is_for_expressions;
}

static const char *keyword_of(const struct type *type)
{
    const struct member *discriminant;
    Dwarf_Die die = type->die;
    if (type->kind == TYPE_ENUM || type_has_variants(type, &discriminant))
        return "enum";
    if (type->kind == TYPE_UNION)
        return "union";
    return type->module && dwarf_tag(&die) == DW_TAG_class_type ? "class" : "struct";
}

static void add_enumerator(struct buffer *out, struct evaluator *evaluator, const struct type *type,
                           int128_t number)
{
    render_scalar(out, value_from_integer(evaluator,
                                          type_integer(evaluator, sizeof number, type->is_signed),
                                          number));
}

/* Text. */

static void add_line(const struct layout *layout, const char *margin, const char *text)
{
    buffer_printf(layout->out, "%-27s%*s", margin, (int)layout->depth * INDENT, "");
    text_add_printable(layout->out, text, strlen(text));
    buffer_add_char(layout->out, '\n');
}

static void add_hole(const struct layout *layout, const struct row *hole)
{
    const uint64_t amounts[] = { hole->bit_size % 8, hole->bit_size / 8 };
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        if (amounts[i])
            buffer_printf(layout->out, "/* XXX %-15s */\n",
                          evaluator_printf(layout->evaluator, "%2" PRIu64 "-%s %s", amounts[i],
                                           i ? "byte" : "bit",
                                           hole->is_padding ? "padding" : "hole"));
}

static const char *margin_of(const struct layout *layout, const struct row *row)
{
    struct evaluator *evaluator = layout->evaluator;
    const char *offset = row->member->is_computed
                             ? ""
                             : evaluator_printf(evaluator, "%" PRIu64, row->bit_offset / 8);
    const char *bit = row->member->bit_size
                          ? evaluator_printf(evaluator, ":%2u", (unsigned)(row->bit_offset % 8))
                          : "";
    const char *size = row->type->is_incomplete || row->type->is_dynamic
                           ? ""
                           : evaluator_printf(evaluator, "%" PRIu64, row->type->size);
    return evaluator_printf(evaluator, "/* %6s%-3s | %7s */", offset, bit, size);
}

static const char *heading_of(struct evaluator *evaluator, const struct type *type)
{
    const char *name = type_own_name(type);
    return evaluator_printf(evaluator, "%s %s%s{", keyword_of(type), *name == '{' ? "" : name,
                            *name == '{' ? "" : " ");
}

static const char *declaration_of(struct evaluator *evaluator, const struct row *row)
{
    const struct member *member = row->member;
    const struct type *type = member->type;
    if (member->is_base)
        return evaluator_printf(evaluator, "%sbase %s;", member->is_computed ? "virtual " : "",
                                type->name);
    int hole = (int)type->name_hole;
    const char *width =
        member->bit_size ? evaluator_printf(evaluator, " : %" PRIu64, member->bit_size) : "";
    bool is_tight = !member->name || !hole || strchr("*&( ", type->name[hole - 1]);
    return evaluator_printf(evaluator, "%.*s%s%s%s%s;", hole, type->name, is_tight ? "" : " ",
                            member->name ?: "", type->name + hole, width);
}

static void add_body(struct layout *layout, struct row whole)
{
    struct evaluator *evaluator = layout->evaluator;
    AUTO_ARRAY UT_array rows = list_rows(layout, whole);
    layout->depth++;
    ARRAY_EACH(struct row, row, &rows) {
        const struct member *member = row->member;
        if (!member) {
            add_hole(layout, row);
        } else if (!is_opened(layout, row)) {
            add_line(layout, margin_of(layout, row), declaration_of(evaluator, row));
        } else {
            bool is_named = member->name && !member->is_base && !row->is_variant;
            add_line(layout, margin_of(layout, row),
                     member->is_base || row->is_variant
                         ? evaluator_printf(evaluator, "%s%s {", member->is_base ? "base " : "",
                                            member->name ?: "")
                         : heading_of(evaluator, row->type));
            add_body(layout, *row);
            add_line(layout, "",
                     is_named ? evaluator_printf(evaluator, "} %s;", member->name) : "};");
        }
    }
    layout->depth--;
}

static void add_enumerators(struct layout *layout, const struct type *type)
{
    size_t count;
    const struct enumerator *enumerators = type_enumerators(type, &count);
    layout->depth++;
    for (size_t i = 0; i < count; i++) {
        AUTO_BUFFER struct buffer line = { 0 };
        buffer_printf(&line, "%s = ", enumerators[i].name);
        add_enumerator(&line, layout->evaluator, type, enumerators[i].number);
        buffer_add_char(&line, ',');
        add_line(layout, "", line.data);
    }
    layout->depth--;
}

void render_type_text(struct buffer *out, struct evaluator *evaluator, const struct type *type)
{
    struct layout layout = { out, .evaluator = evaluator };
    const char *total =
        type->is_dynamic
            ? "/* its size varies */"
            : evaluator_printf(evaluator, "/* total size (bytes): %" PRIu64 " */", type->size);
    if (!is_composite(type) && type->kind != TYPE_ENUM) {
        text_add_printable(out, evaluator_printf(evaluator, "type = %s", type_own_name(type)),
                           strlen("type = ") + strlen(type_own_name(type)));
        buffer_printf(out, "  %s\n", total);
        return;
    }
    add_line(&layout, "/* offset    |    size */",
             evaluator_printf(evaluator, "type = %s", heading_of(evaluator, type)));
    add_enumerators(&layout, type);
    add_body(&layout, (struct row){ .type = type });
    add_line(&layout, "", evaluator_printf(evaluator, "}  %s", total));
}

/* JSON. */

static void write_place(struct buffer *out, const struct row *row, bool has_bits)
{
    json_write_number(out, "offset", row->bit_offset / 8);
    if (has_bits) {
        json_write_number(out, "bit_offset", row->bit_offset % 8);
        json_write_number(out, "bit_size", row->bit_size);
    }
}

static void write_body(struct layout *layout, struct row whole);

static void write_member(struct layout *layout, const struct row *row)
{
    struct buffer *out = layout->out;
    json_write_open(out, NULL, '{');
    json_write_text(out, "name", row->member->name);
    json_write_text(out, "type", row->member->type->name);
    json_write_flag(out, "base", row->member->is_base);
    json_write_flag(out, "variant", row->is_variant);
    if (!row->member->is_computed)
        write_place(out, row, row->member->bit_size);
    if (!row->type->is_incomplete && !row->type->is_dynamic)
        json_write_number(out, "size", row->type->size);
    if (is_opened(layout, row))
        write_body(layout, *row);
    buffer_add_char(out, '}');
}

static void write_body(struct layout *layout, struct row whole)
{
    struct buffer *out = layout->out;
    AUTO_ARRAY UT_array rows = list_rows(layout, whole);
    layout->depth++;
    json_write_open(out, "members", '[');
    ARRAY_EACH(struct row, row, &rows)
        if (row->member)
            write_member(layout, row);
    buffer_add_char(out, ']');
    json_write_open(out, "holes", '[');
    ARRAY_EACH(struct row, row, &rows) {
        if (row->member)
            continue;
        json_write_open(out, NULL, '{');
        write_place(out, row, (row->bit_offset | row->bit_size) % 8);
        json_write_number(out, "size", row->bit_size / 8);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
    layout->depth--;
}

static void write_enumerators(struct buffer *out, struct evaluator *evaluator,
                              const struct type *type)
{
    size_t count;
    const struct enumerator *enumerators = type_enumerators(type, &count);
    json_write_open(out, "enumerators", '[');
    for (size_t i = 0; i < count; i++) {
        AUTO_BUFFER struct buffer number = { 0 };
        add_enumerator(&number, evaluator, type, enumerators[i].number);
        json_write_open(out, NULL, '{');
        json_write_text(out, "name", enumerators[i].name);
        json_write_text(out, "value", number.data);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

void render_type_json(struct buffer *out, struct evaluator *evaluator, const char *name,
                      const struct type *type)
{
    json_write_open(out, NULL, '{');
    json_write_text(out, "name", name);
    json_write_text(out, "type", type_own_name(type));
    if (is_composite(type) || type->kind == TYPE_ENUM)
        json_write_text(out, "kind", keyword_of(type));
    if (!type->is_dynamic)
        json_write_number(out, "size", type->size);
    if (type->kind == TYPE_ENUM)
        write_enumerators(out, evaluator, type);
    else if (is_composite(type))
        write_body(&(struct layout){ out, .evaluator = evaluator }, (struct row){ .type = type });
    buffer_add_char(out, '}');
}
