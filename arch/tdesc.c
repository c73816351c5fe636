#include "arch/tdesc.h"

#include "arch/arch.h"

enum {
    LINE_LENGTH = 500
};

static void write_register(const struct reg *reg, struct buffer *out)
{
    buffer_printf(out, "<reg name=\"%s\" bitsize=\"%d\" type=\"%s\"", reg->name, 8 * reg->size,
                  reg->type);
    if (reg->group)
        buffer_printf(out, " group=\"%s\"", reg->group);
    buffer_add_text(out, "/>");
}

static void write_features(const struct reg_layout *layout, struct buffer *out)
{
    const struct reg_feature *open = NULL;
    ARRAY_EACH(struct reg, reg, &layout->regs) {
        if (reg->feature != open) {
            buffer_printf(out, "%s<feature name=\"%s\">%s", open ? "</feature>" : "",
                          reg->feature->name, reg->feature->types ? reg->feature->types : "");
            open = reg->feature;
        }
        write_register(reg, out);
    }
    buffer_add_text(out, "</feature>");
    if (layout->arch->gdb_marker_feature)
        buffer_printf(out, "<feature name=\"%s\"/>", layout->arch->gdb_marker_feature);
}

/* gdb copies the description into trace files, and cannot read back a line of 1,000 bytes. */
static void add_in_lines(struct buffer *out, const char *xml)
{
    for (size_t column = 0; *xml; xml++) {
        buffer_add_char(out, *xml);
        if (++column > LINE_LENGTH && *xml == '>') {
            buffer_add_char(out, '\n');
            column = 0;
        }
    }
}

void tdesc_write(const struct reg_layout *layout, struct buffer *out)
{
    AUTO_BUFFER struct buffer xml = { 0 };
    buffer_printf(&xml,
                  "<?xml version=\"1.0\"?><!DOCTYPE target SYSTEM \"gdb-target.dtd\"><target>"
                  "<architecture>%s</architecture><osabi>GNU/Linux</osabi>",
                  layout->arch->gdb_name);
    write_features(layout, &xml);
    buffer_add_text(&xml, "</target>");
    add_in_lines(out, xml.data);
}
