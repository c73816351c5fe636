/* The text that a value holds or points to. */
#include "base/text.h"
#include "dwarf/value/value.h"

enum {
    FIRST_CHUNK = 64, /* Most strings are short, and memory past one need not be read. */
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_BITS = 10,
};

bool value_is_string(const struct value *value)
{
    const struct type *type = value->type;
    if (type->kind != TYPE_POINTER && (type->kind != TYPE_ARRAY || type->is_vector || type->stride))
        return false;
    return type->target->is_character && !type->target->is_rust;
}

static bool is_surrogate(uint64_t unit, unsigned which)
{
    return unit >> SURROGATE_BITS == which >> SURROGATE_BITS;
}

static void add_units(struct buffer *out, const char *units, size_t count, size_t width)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t code = load_le((const uint8_t *)units + i * width, width);
        uint64_t next =
            i + 1 < count ? load_le((const uint8_t *)units + (i + 1) * width, width) : 0;
        if (width == 2 && is_surrogate(code, HIGH_SURROGATE) && is_surrogate(next, LOW_SURROGATE)) {
            code = 0x10000 + ((code - HIGH_SURROGATE) << SURROGATE_BITS) + next - LOW_SURROGATE;
            i++;
        }
        text_add_character(out, code);
    }
}

static size_t count_until_nul(const char *units, size_t count, size_t width)
{
    size_t length = 0;
    while (length < count && load_le((const uint8_t *)units + length * width, width))
        length++;
    return length;
}

struct text_source {
    const struct value *start; /* The first character, or the array. */
    size_t width;
    uint64_t length;
    bool ends_at_nul;
};

static enum string_end read_units(struct text_source source, size_t limit, struct buffer *out)
{
    size_t base = out->size, width = source.width;
    uint64_t wanted = MIN(source.length, (uint64_t)limit + 1);
    for (size_t done = 0; done < wanted;) {
        size_t chunk = MIN(wanted - done, done + FIRST_CHUNK);
        char *units = buffer_extend(out, chunk * width);
        size_t got = value_read(source.start, done * width, units, chunk * width) / width;
        size_t text = source.ends_at_nul ? count_until_nul(units, got, width) : got;
        done += text;
        buffer_truncate(out, base + MIN(done, limit) * width);
        if (text < chunk)
            return text < got ? STRING_COMPLETE : STRING_UNKNOWN;
    }
    return source.length > limit ? STRING_TOO_LONG : STRING_COMPLETE;
}

static enum string_end read_text(struct text_source source, size_t limit, struct buffer *out)
{
    if (source.width == 1)
        return read_units(source, limit, out);
    if (source.width != sizeof(uint16_t) && source.width != sizeof(uint32_t))
        return STRING_UNKNOWN;
    AUTO_BUFFER struct buffer units = { 0 };
    enum string_end end = read_units(source, limit, &units);
    add_units(out, buffer_text(&units), units.size / source.width, source.width);
    return end;
}

enum string_end value_string(const struct value *value, size_t limit, struct buffer *out)
{
    const struct type *type = value->type;
    bool is_array = type->kind == TYPE_ARRAY;
    struct text_source source = { is_array ? value : value_dereference(value), type->target->size,
                                  is_array && !type->is_incomplete ? type->count : UINT64_MAX,
                                  true };
    return read_text(source, limit, out);
}

enum string_end value_characters(const struct value *array, size_t limit, struct buffer *out)
{
    struct text_source source = { array, array->type->target->size, array->type->count, false };
    return read_text(source, limit, out);
}
