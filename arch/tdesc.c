#include "arch/tdesc.h"

#include "arch/arch.h"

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

void tdesc_write(const struct reg_layout *layout, struct buffer *out)
{
    buffer_printf(out,
                  "<?xml version=\"1.0\"?><!DOCTYPE target SYSTEM \"gdb-target.dtd\"><target>"
                  "<architecture>%s</architecture><osabi>GNU/Linux</osabi>",
                  layout->arch->gdb_name);

    write_features(layout, out);
    buffer_add_text(out, "</target>");
}
