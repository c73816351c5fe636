#include "stub/present/json.h"
#include "stub/present/type_layout.h"
#include "stub/present/type_rows.h"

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
    if (layout_opens(layout, row))
        write_body(layout, *row);
    buffer_add_char(out, '}');
}

static void write_body(struct layout *layout, struct row whole)
{
    struct buffer *out = layout->out;
    AUTO_ARRAY UT_array rows = layout_rows(layout, whole);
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
        layout_add_enumerator(&number, evaluator, type, enumerators[i].number);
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
    if (layout_is_composite(type) || type->kind == TYPE_ENUM)
        json_write_text(out, "kind", layout_keyword(type));
    if (!type->is_dynamic)
        json_write_number(out, "size", type->size);
    if (type->kind == TYPE_ENUM)
        write_enumerators(out, evaluator, type);
    else if (layout_is_composite(type))
        write_body(&(struct layout){ out, .evaluator = evaluator }, (struct row){ .type = type });
    buffer_add_char(out, '}');
}
