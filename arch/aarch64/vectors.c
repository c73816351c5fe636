/* AArch64's vector registers, with or without SVE, and the types that gdb shows them with. */
#include <elf.h>

#include "arch/aarch64/aarch64.h"
#include "base/alloc.h"
#include "base/buffer.h"

enum {
    DWARF_VG = 46,
    DWARF_FFR = 47,
    DWARF_P0 = 48,
    PREDICATE_COUNT = 16,
    /* Only their low halves, which is all that a compiler leaves in them across a call. */
    FIRST_CALLEE_SAVED = 8,
    CALLEE_SAVED_COUNT = 8,
};

/* clang-format off */
static const char status_types[] =
    "<flags id=\"fpsr_flags\" size=\"4\">"
    TDESC_FLAG("IOC", 0) TDESC_FLAG("DZC", 1) TDESC_FLAG("OFC", 2) TDESC_FLAG("UFC", 3)
    TDESC_FLAG("IXC", 4) TDESC_FLAG("IDC", 7) TDESC_FLAG("QC", 27)
    "</flags><flags id=\"fpcr_flags\" size=\"4\">"
    TDESC_FLAG("IOE", 8) TDESC_FLAG("DZE", 9) TDESC_FLAG("OFE", 10) TDESC_FLAG("UFE", 11)
    TDESC_FLAG("IXE", 12) TDESC_FLAG("IDE", 15) TDESC_FLAG("FZ16", 19) TDESC_FIELD("RMode", 22, 23)
    TDESC_FLAG("FZ", 24) TDESC_FLAG("DN", 25) TDESC_FLAG("AHP", 26)
    "</flags>";
/* clang-format on */

/* A vector is a union of these, as in $v0.d.f. */
static const struct lane {
    char name;
    unsigned size;
    const char *float_type;
} lanes[] = {
    { 'd', 8, "ieee_double" }, { 's', 4, "ieee_single" }, { 'h', 2, "ieee_half" },
    { 'b', 1, NULL },          { 'q', 16, NULL },
};

static void write_lane_type(const struct lane *lane, unsigned vector_size, struct buffer *out)
{
    AUTO_BUFFER struct buffer fields = { 0 };
    for (const char *view = lane->float_type ? "fus" : "us"; *view; view++) {
        buffer_printf(out, "<vector id=\"v%c%c\" count=\"%u\" type=\"", lane->name, *view,
                      vector_size / lane->size);
        if (*view == 'f')
            buffer_printf(out, "%s\"/>", lane->float_type);
        else
            buffer_printf(out, "%sint%u\"/>", *view == 'u' ? "u" : "", 8 * lane->size);
        buffer_printf(&fields, "<field name=\"%c\" type=\"v%c%c\"/>", *view, lane->name, *view);
    }
    buffer_printf(out, "<union id=\"vn%c\">%s</union>", lane->name, fields.data);
}

/* The feature lives as long as the layout that points to it. */
static const struct reg_feature *make_feature(const char *name, unsigned vector_size)
{
    struct buffer types = { 0 };
    buffer_add_text(&types, status_types);
    for (size_t i = 0; i < COUNT_OF(lanes); i++)
        write_lane_type(&lanes[i], vector_size, &types);
    buffer_add_text(&types, "<union id=\"aarch64v\">");
    for (size_t i = 0; i < COUNT_OF(lanes); i++)
        buffer_printf(&types, "<field name=\"%c\" type=\"vn%c\"/>", lanes[i].name, lanes[i].name);
    buffer_printf(&types, "</union><vector id=\"svep\" type=\"uint8\" count=\"%u\"/>",
                  vector_size / 8);

    struct reg_feature *feature = NEW(struct reg_feature);
    *feature = (struct reg_feature){ name, buffer_take(&types) };
    return feature;
}

/* `vector` and `status` say where the first of each kind is kept. */
static void add_vectors_and_status(struct reg_layout *layout, const struct reg_feature *feature,
                                   struct reg vector, unsigned stride, struct reg status)
{
    vector.type = "aarch64v";
    for (unsigned i = 0; i < AARCH64_VECTOR_COUNT; i++) {
        vector.dwarf = (int16_t)(AARCH64_DWARF_V0 + i);
        vector.callee_saved = i - FIRST_CALLEE_SAVED < CALLEE_SAVED_COUNT;
        reg_layout_add_series(layout, feature, vector, i, 1, 0);
        vector.regset_offset += stride;
    }
    status.size = 4;
    status.dwarf = NO_DWARF_NUMBER;
    strcpy(status.name, "fpsr");
    status.type = "fpsr_flags";
    reg_layout_add(layout, feature, status);
    strcpy(status.name, "fpcr");
    status.type = "fpcr_flags";
    status.regset_offset += status.codec ? 1 : status.size;
    reg_layout_add(layout, feature, status);
}

static void add_fpsimd(struct reg_layout *layout)
{
    uint8_t set = reg_layout_add_regset(layout, NT_FPREGSET, FPSIMD_SIZE);
    struct reg vector = { .name = "v%u", .size = AARCH64_VECTOR_SIZE, .regset = set };
    struct reg status = { .regset = set, .regset_offset = FPSIMD_STATUS_OFFSET };
    add_vectors_and_status(layout, make_feature("org.gnu.gdb.aarch64.fpu", vector.size), vector,
                           vector.size, status);
}

static void add_sve(struct reg_layout *layout, uint16_t size)
{
    const struct reg_feature *feature = make_feature("org.gnu.gdb.aarch64.sve", size);
    uint8_t set = reg_layout_add_regset(layout, NT_ARM_SVE, sve_regset_size(REG_MAX_SIZE));
    layout->regsets[set].least_size = sizeof(struct sve_header) + FPSIMD_SIZE;
    struct reg vector = { .name = "z%u", .size = size, .regset = set, .codec = &sve_vector_codec };
    struct reg status = { .regset = set, .codec = &sve_status_codec };
    add_vectors_and_status(layout, feature, vector, 1, status);

    struct reg predicate = { .name = "p%u",
                             .size = size / 8,
                             .type = "svep",
                             .dwarf = DWARF_P0,
                             .regset = set,
                             .codec = &sve_predicate_codec };
    reg_layout_add_series(layout, feature, predicate, 0, PREDICATE_COUNT, 1);
    strcpy(predicate.name, "ffr");
    predicate.dwarf = DWARF_FFR;
    predicate.regset_offset = PREDICATE_COUNT;
    reg_layout_add(layout, feature, predicate);

    struct reg granules = { .name = "vg",
                            .size = 8,
                            .type = "int",
                            .dwarf = DWARF_VG,
                            .callee_saved = true,
                            .regset = set,
                            .codec = &sve_granules_codec };
    reg_layout_add(layout, feature, granules);
}

void aarch64_add_vector_registers(struct reg_layout *layout)
{
    if (layout->cpu.sve_size)
        add_sve(layout, layout->cpu.sve_size);
    else
        add_fpsimd(layout);
}
