/* The text or the number in a value, whatever wraps it. */
#include "dwarf/expr/printed.h"

enum {
    HOLDERS_MAX_DEPTH = 8
};

enum string_end printed_read_text(const struct printed *printed, size_t limit, struct buffer *out)
{
    const struct value *text = printed->problem ? NULL : printed->text;
    if (!text || text->state != VALUE_OK)
        return STRING_UNKNOWN;
    if (printed->kind == PRINTER_TEXT)
        return value_characters(text, limit, out);
    return value_is_string(text) ? value_string(text, limit, out) : STRING_UNKNOWN;
}

/* As value_unwrapped. Sets *printed to the result as its printer has it, or to NULL. */
static const struct value *unwrap(const struct value *value, struct printed **printed)
{
    for (int depth = 0;; depth++) {
        value = value_referent(value);
        *printed = printed_open(value);
        if (!*printed || (*printed)->problem || depth == HOLDERS_MAX_DEPTH)
            return value;
        const struct value *number = (*printed)->stands_for;
        if (!(*printed)->held && (!number || (*printed)->pointer || !type_is_scalar(number->type)))
            return value;
        value = (*printed)->held ?: number;
    }
}

const struct value *value_unwrapped(const struct value *value)
{
    struct printed *printed;
    return unwrap(value, &printed);
}

bool value_has_text(const struct value *value)
{
    struct printed *printed;
    value = unwrap(value, &printed);
    return printed ? printed->text || printed->kind == PRINTER_TEXT : value_is_string(value);
}

enum string_end value_text(const struct value *value, size_t limit, struct buffer *out)
{
    struct printed *printed;
    value = unwrap(value, &printed);
    if (printed)
        return printed_read_text(printed, limit, out);
    return value_is_string(value) ? value_string(value, limit, out) : STRING_UNKNOWN;
}
