/* The floating-point and vector registers of x86, as an fxsave or xsave area holds them. */
#include <elf.h>

#include "arch/arch.h"
#include "arch/x86/registers.h"
#include "base/bytes.h"
#include "base/macros.h"

enum {
    REGSET_EXTENDED = REGSET_GENERAL + 1,
    STATUS_OFFSET = 2,
    TAGS_OFFSET = 4,
    MXCSR_OFFSET = 24,
    ST_OFFSET = 32,
    XMM_OFFSET = 160,
    ST_COUNT = 8,
};

/* The kernel ignores a component that the header does not mark as in use. It hands such a
 * component over with its initial values, so marking it is all that a write needs. */
static void mark_in_use(const struct reg *reg, uint8_t *area)
{
    if (reg->component)
        store_le(area + XSAVE_IN_USE_OFFSET, 2,
                 load_le(area + XSAVE_IN_USE_OFFSET, 2) | reg->component);
}

static void write_component(const struct reg *reg, uint8_t *area, const uint8_t *value)
{
    reg_copy_in(reg, area, value);
    mark_in_use(reg, area);
}

enum x87_tag {
    TAG_VALID,
    TAG_ZERO,
    TAG_SPECIAL,
    TAG_EMPTY
};

static enum x87_tag classify(const uint8_t *number)
{
    uint64_t mantissa = load_le(number, 8);
    uint64_t exponent = low_bits(load_le(number + 8, 2), 15);
    if (exponent == 0)
        return mantissa == 0 ? TAG_ZERO : TAG_SPECIAL;
    return exponent != 0x7fff && mantissa >> 63 ? TAG_VALID : TAG_SPECIAL;
}

/* fxsave keeps one bit for each physical register; debuggers show the x87's own two. */
static void read_tags(const struct reg *reg, const uint8_t *area, uint8_t *value)
{
    size_t top = load_le(area + STATUS_OFFSET, 2) >> 11 & 7;
    uint64_t tags = 0;
    for (size_t physical = 0; physical < ST_COUNT; physical++) {
        const uint8_t *number = area + ST_OFFSET + 16 * ((physical - top) % ST_COUNT);
        enum x87_tag tag = area[TAGS_OFFSET] >> physical & 1 ? classify(number) : TAG_EMPTY;
        tags |= (uint64_t)tag << 2 * physical;
    }
    store_le(value, reg->size, tags);
}

static void write_tags(const struct reg *reg, uint8_t *area, const uint8_t *value)
{
    uint64_t tags = load_le(value, 2);
    unsigned in_use = 0;
    for (unsigned physical = 0; physical < ST_COUNT; physical++) {
        if ((tags >> 2 * physical & 3) != TAG_EMPTY)
            in_use |= 1U << physical;
    }
    area[TAGS_OFFSET] = (uint8_t)in_use;
    mark_in_use(reg, area);
}

static const struct reg_codec component_codec = { reg_copy_out, write_component };
static const struct reg_codec tags_codec = { read_tags, write_tags };

#define VECTOR(id, type, count) "<vector id=\"" id "\" type=\"" type "\" count=\"" #count "\"/>"
#define FIELD(name, type) "<field name=\"" name "\" type=\"" type "\"/>"

/* clang-format off */
#define VEC128_TYPE \
    VECTOR("v8bf16", "bfloat16", 8) VECTOR("v8h", "ieee_half", 8) \
    VECTOR("v4f", "ieee_single", 4) VECTOR("v2d", "ieee_double", 2) VECTOR("v16i8", "int8", 16) \
    VECTOR("v8i16", "int16", 8) VECTOR("v4i32", "int32", 4) VECTOR("v2i64", "int64", 2) \
    "<union id=\"vec128\">" \
    FIELD("v8_bfloat16", "v8bf16") FIELD("v8_half", "v8h") FIELD("v4_float", "v4f") \
    FIELD("v2_double", "v2d") FIELD("v16_int8", "v16i8") FIELD("v8_int16", "v8i16") \
    FIELD("v4_int32", "v4i32") FIELD("v2_int64", "v2i64") FIELD("uint128", "uint128") \
    "</union>"

static const struct reg_feature sse = {
    "org.gnu.gdb.i386.sse",
    VEC128_TYPE "<flags id=\"i386_mxcsr\" size=\"4\">"
    TDESC_FLAG("IE", 0) TDESC_FLAG("DE", 1) TDESC_FLAG("ZE", 2) TDESC_FLAG("OE", 3)
    TDESC_FLAG("UE", 4) TDESC_FLAG("PE", 5) TDESC_FLAG("DAZ", 6) TDESC_FLAG("IM", 7)
    TDESC_FLAG("DM", 8) TDESC_FLAG("ZM", 9) TDESC_FLAG("OM", 10) TDESC_FLAG("UM", 11)
    TDESC_FLAG("PM", 12) TDESC_FLAG("FZ", 15)
    "</flags>",
};
static const struct reg_feature mpx = {
    "org.gnu.gdb.i386.mpx",
    "<struct id=\"br128\">" FIELD("lbound", "uint64") FIELD("ubound_raw", "uint64") "</struct>",
};
static const struct reg_feature avx512 = {
    "org.gnu.gdb.i386.avx512",
    VEC128_TYPE VECTOR("v2ui128", "uint128", 2),
};
/* clang-format on */
static const struct reg_feature avx = { "org.gnu.gdb.i386.avx", NULL };
static const struct reg_feature pkeys = { "org.gnu.gdb.i386.pkeys", NULL };

static bool is_64_bit(const struct reg_layout *layout)
{
    return layout->arch->address_size == 8;
}

/* Completes a register that lies at `reg.regset_offset` in `component`. */
static struct reg in_component(const struct reg_layout *layout, enum xsave_component component,
                               struct reg reg)
{
    reg.regset = REGSET_EXTENDED;
    if (component > XSAVE_SSE)
        reg.regset_offset += layout->cpu.xsave_offsets[component];
    if (!reg.codec)
        reg.codec = &component_codec;
    reg.component = layout->cpu.xcr0 ? (uint16_t)(1U << component) : 0;
    return reg;
}

void x86_add_x87_registers(struct reg_layout *layout, const struct reg_feature *core)
{
    /* In a 64-bit area the two "segments" are the high halves of addresses. */
    uint16_t segment = is_64_bit(layout) ? 4 : 2;
    const struct reg controls[] = {
        { "fctrl", .regset_offset = 0, .stored_size = 2 },
        { "fstat", .regset_offset = STATUS_OFFSET, .stored_size = 2 },
        { "ftag", .codec = &tags_codec },
        { "fiseg", .regset_offset = 12, .stored_size = segment },
        { "fioff", .regset_offset = 8 },
        { "foseg", .regset_offset = 20, .stored_size = segment },
        { "fooff", .regset_offset = 16 },
        { "fop", .regset_offset = 6, .stored_size = 2 },
    };
    if (layout->cpu.xcr0)
        reg_layout_add_regset(layout, NT_X86_XSTATE,
                              MAX(layout->cpu.xsave_size, XSAVE_LEGACY_SIZE));
    else
        reg_layout_add_regset(layout, is_64_bit(layout) ? NT_FPREGSET : NT_PRXFPREG, FXSAVE_SIZE);

    struct reg st = { "st%u", 10, "i387_ext", .dwarf = is_64_bit(layout) ? 33 : 11,
                      .regset_offset = ST_OFFSET };
    reg_layout_add_series(layout, core, in_component(layout, XSAVE_X87, st), 0, ST_COUNT, 16);
    for (size_t i = 0; i < COUNT_OF(controls); i++) {
        struct reg reg = in_component(layout, XSAVE_X87, controls[i]);
        reg.size = 4;
        reg.type = "int";
        reg.group = "float";
        reg.dwarf = NO_DWARF_NUMBER;
        reg_layout_add(layout, core, reg);
    }
}

/* Registers that follow each other in one component. Pairs are for i386 and x86-64. */
struct series {
    const struct reg_feature *feature;
    enum xsave_component component;
    const char *name, *type;
    uint16_t size, offset, stride;
    uint8_t first_index, count[2];
    int16_t dwarf[2];
};

#define NO_DWARF { NO_DWARF_NUMBER, NO_DWARF_NUMBER }

static const struct series sse_series[] = {
    { &sse, XSAVE_SSE, "xmm%u", "vec128", 16, XMM_OFFSET, 16, 0, { 8, 16 }, { 21, 17 } },
    { &sse, XSAVE_SSE, "mxcsr", "i386_mxcsr", 4, MXCSR_OFFSET, 0, 0, { 1, 1 }, { 39, 64 } },
};

static const struct series xsave_series[] = {
    { &avx, XSAVE_AVX, "ymm%uh", "uint128", 16, 0, 16, 0, { 8, 16 }, { 21, 17 } },
    { &mpx, XSAVE_MPX_BOUNDS, "bnd%uraw", "br128", 16, 0, 16, 0, { 4, 4 }, NO_DWARF },
    { &mpx, XSAVE_MPX_CONTROL, "bndcfgu", "uint64", 8, 0, 0, 0, { 1, 1 }, NO_DWARF },
    { &mpx, XSAVE_MPX_CONTROL, "bndstatus", "uint64", 8, 8, 0, 0, { 1, 1 }, NO_DWARF },
    { &avx512, XSAVE_ZMM_16_TO_31, "xmm%u", "vec128", 16, 0, 64, 16, { 0, 16 }, { 0, 67 } },
    { &avx512, XSAVE_ZMM_16_TO_31, "ymm%uh", "uint128", 16, 16, 64, 16, { 0, 16 }, { 0, 67 } },
    { &avx512, XSAVE_OPMASK, "k%u", "uint64", 8, 0, 8, 0, { 8, 8 }, { 93, 118 } },
    { &avx512, XSAVE_ZMM_HIGH_HALVES, "zmm%uh", "v2ui128", 32, 0, 32, 0, { 8, 16 }, { 21, 17 } },
    { &avx512, XSAVE_ZMM_16_TO_31, "zmm%uh", "v2ui128", 32, 32, 64, 16, { 0, 16 }, { 0, 67 } },
    { &pkeys, XSAVE_PKRU, "pkru", "uint32", 4, 0, 0, 0, { 1, 1 }, NO_DWARF },
};

static void add_series(struct reg_layout *layout, const struct series *series)
{
    struct reg reg = {
        .size = series->size,
        .type = series->type,
        .group = series->feature == &sse && !series->stride ? "vector" : NULL,
        .dwarf = series->dwarf[is_64_bit(layout)],
        .regset_offset = series->offset,
    };
    memcpy(reg.name, series->name, strlen(series->name));
    reg_layout_add_series(layout, series->feature, in_component(layout, series->component, reg),
                          series->first_index, series->count[is_64_bit(layout)], series->stride);
}

void x86_add_sse_registers(struct reg_layout *layout)
{
    for (size_t i = 0; i < COUNT_OF(sse_series); i++)
        add_series(layout, &sse_series[i]);
}

/* The offsets may come from a core file, so they are checked against the area's size. */
static bool has_series(const struct cpu *cpu, const struct series *series)
{
    uint64_t start = cpu->xsave_offsets[series->component];
    uint64_t last = start + series->offset + (uint64_t)(series->count[1] - 1) * series->stride;
    return cpu->xcr0 >> series->component & 1 && start >= XSAVE_LEGACY_SIZE &&
           last + series->size <= cpu->xsave_size;
}

/* gdb rejects a description that has only a part of a feature. */
static bool has_feature(const struct cpu *cpu, const struct reg_feature *feature)
{
    for (size_t i = 0; i < COUNT_OF(xsave_series); i++) {
        if (xsave_series[i].feature == feature && !has_series(cpu, &xsave_series[i]))
            return false;
    }
    return true;
}

void x86_add_xsave_registers(struct reg_layout *layout)
{
    for (size_t i = 0; i < COUNT_OF(xsave_series); i++) {
        if (has_feature(&layout->cpu, xsave_series[i].feature))
            add_series(layout, &xsave_series[i]);
    }
}
