/* The text that a value holds or points to. */
#include "dwarf/value/library.h"

enum {
    FIRST_CHUNK = 64 /* Most strings are short, and memory past one need not be read. */
};

bool value_is_string(const struct value *value)
{
    const struct type *type = value->type;
    if (type->kind != TYPE_POINTER && (type->kind != TYPE_ARRAY || type->is_vector))
        return library_is_string(value);
    return type->target->is_character && type->target->size == 1;
}

/* Reads from `start`, the first character, up to a NUL or for `length` bytes. */
static enum string_end read_text(const struct value *start, uint64_t length, bool ends_at_nul,
                                 size_t limit, struct buffer *out)
{
    size_t base = out->size;
    uint64_t wanted = MIN(length, (uint64_t)limit + 1);
    for (size_t done = 0; done < wanted;) {
        size_t chunk = MIN(wanted - done, done + FIRST_CHUNK);
        char *bytes = buffer_extend(out, chunk);
        size_t got = value_read(start, done, bytes, chunk);
        size_t text = ends_at_nul ? strnlen(bytes, got) : got;
        done += text;
        buffer_truncate(out, base + MIN(done, limit));
        if (text < chunk)
            return text < got ? STRING_COMPLETE : STRING_UNKNOWN;
    }
    return length > limit ? STRING_TOO_LONG : STRING_COMPLETE;
}

static enum string_end read_library_string(const struct value *value, size_t limit,
                                           struct buffer *out)
{
    const struct value *characters = library_contents(value);
    if (characters->state != VALUE_OK)
        return STRING_UNKNOWN;
    return read_text(characters, characters->type->count, false, limit, out);
}

enum string_end value_string(const struct value *value, size_t limit, struct buffer *out)
{
    const struct type *type = value->type;
    if (type->kind == TYPE_STRUCT)
        return read_library_string(value, limit, out);
    if (type->kind == TYPE_ARRAY)
        return read_text(value, type->is_incomplete ? UINT64_MAX : type->count, true, limit, out);
    return read_text(value_dereference(value), UINT64_MAX, true, limit, out);
}
