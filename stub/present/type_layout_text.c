#include "base/text.h"
#include "stub/present/type_layout.h"
#include "stub/present/type_rows.h"
#include <inttypes.h>

enum {
    INDENT = 4
};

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
    return evaluator_printf(evaluator, "%s %s%s{", layout_keyword(type), *name == '{' ? "" : name,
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
    AUTO_ARRAY UT_array rows = layout_rows(layout, whole);
    layout->depth++;
    ARRAY_EACH(struct row, row, &rows) {
        const struct member *member = row->member;
        if (!member) {
            add_hole(layout, row);
        } else if (!layout_opens(layout, row)) {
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
        layout_add_enumerator(&line, layout->evaluator, type, enumerators[i].number);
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
    if (!layout_is_composite(type) && type->kind != TYPE_ENUM) {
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
