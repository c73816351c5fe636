#include "protocol/agent/printf.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/bytes.h"
#include "protocol/agent/opcodes.h"

enum {
    STRING_CHUNK = 256
};

/* One % directive, taken apart. */
struct directive {
    char flags[8]; /* Each at most once. */
    int width;
    int precision; /* -1 for none. */
    unsigned bits; /* Of an integer argument. */
    char conversion;
};

bool agent_read_string(struct agent_target *target, uint64_t address, size_t limit,
                       struct buffer *out)
{
    for (size_t done = 0; done < limit; done += STRING_CHUNK) {
        char chunk[STRING_CHUNK];
        size_t wanted = MIN(sizeof chunk, limit - done);
        size_t got = target->read_memory(target, address + done, chunk, wanted);
        size_t length = strnlen(chunk, got);
        buffer_add(out, chunk, length);
        if (length < wanted)
            return length < got;
    }
    return true;
}

/* A number too large to print is capped, and then fails as too much output. */
static int parse_count(const char **format)
{
    int count = 0;
    for (; isdigit((unsigned char)**format); ++*format)
        count = MIN(count * 10 + (**format - '0'), AGENT_MAX_OUTPUT + 1);
    return count;
}

static unsigned parse_length(const char **format, unsigned word_bits)
{
    const struct {
        const char *modifier;
        unsigned bits;
    } lengths[] = {
        { "hh", 8 }, { "h", 16 },        { "ll", 64 },       { "j", 64 },
        { "L", 64 }, { "l", word_bits }, { "z", word_bits }, { "t", word_bits },
    };
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        size_t size = strlen(lengths[i].modifier);
        if (strncmp(*format, lengths[i].modifier, size) == 0) {
            *format += size;
            return lengths[i].bits;
        }
    }
    return 32;
}

/* `*format` is just past the %. */
static struct error *parse_directive(const char **format, unsigned word_bits,
                                     struct directive *directive)
{
    const char *start = *format;
    *directive = (struct directive){ .precision = -1 };
    for (; **format && strchr("-+ #0'", **format); ++*format) {
        if (!strchr(directive->flags, **format))
            directive->flags[strlen(directive->flags)] = **format;
    }
    directive->width = parse_count(format);
    if (**format == '.') {
        ++*format;
        directive->precision = parse_count(format);
    }
    const char *modifier = *format;
    directive->bits = parse_length(format, word_bits);
    directive->conversion = **format;
    const char *allowed = *format == modifier ? "diouxXcsp" : "diouxX";
    if (!**format || !strchr(allowed, **format)) {
        return error_new(ERROR_UNSUPPORTED,
                         "printf on the target cannot do \"%%%.*s\"; it prints integers, "
                         "characters, strings and pointers",
                         (int)(*format - start + 1), start);
    }
    ++*format;
    return NULL;
}

static void add_padded(struct buffer *out, const struct directive *directive,
                       const struct buffer *text)
{
    int padding = MAX(directive->width - (int)text->size, 0);
    bool left = strchr(directive->flags, '-');
    buffer_printf(out, "%*s", left ? 0 : padding, "");
    buffer_add(out, buffer_text(text), text->size);
    buffer_printf(out, "%*s", left ? padding : 0, "");
}

static void add_string(struct agent_target *target, const struct directive *directive,
                       uint64_t address, struct buffer *text)
{
    size_t limit = directive->precision < 0 ? AGENT_MAX_OUTPUT + 1 : (size_t)directive->precision;
    if (address == 0)
        buffer_add_text(text, "(null)");
    else if (!agent_read_string(target, address, limit, text))
        buffer_printf(text, "<error: Cannot access memory at address 0x%" PRIx64 ">",
                      address + text->size);
}

static void add_integer(struct buffer *out, const struct directive *directive, uint64_t value)
{
    AUTO_BUFFER struct buffer format = { 0 };
    buffer_printf(&format, "%%%s*.*j%c", directive->flags, directive->conversion);
    if (strchr("di", directive->conversion))
        buffer_printf(out, format.data, directive->width, directive->precision,
                      (intmax_t)sign_extend(value, directive->bits));
    else
        buffer_printf(out, format.data, directive->width, directive->precision,
                      (uintmax_t)low_bits(value, directive->bits));
}

static void add_argument(struct agent_target *target, const struct directive *directive,
                         uint64_t value, struct buffer *out)
{
    AUTO_BUFFER struct buffer text = { 0 };
    uint64_t address = low_bits(value, 8 * target->address_size);
    switch (directive->conversion) {
    case 'c':
        buffer_add_char(&text, (char)value);
        break;
    case 's':
        add_string(target, directive, address, &text);
        break;
    case 'p':
        if (address)
            buffer_printf(&text, "0x%" PRIx64, address);
        else
            buffer_add_text(&text, "(nil)");
        break;
    default:
        add_integer(out, directive, value);
        return;
    }
    add_padded(out, directive, &text);
}

/* `*format` is just past the backslash. An unknown escape stands for itself. */
static char parse_escape(const char **format)
{
    static const char names[] = "abefnrtv\\\"'", meanings[] = "\a\b\033\f\n\r\t\v\\\"'";
    const char *name = **format ? strchr(names, **format) : NULL;
    if (name) {
        ++*format;
        return meanings[name - names];
    }
    int value = 0, digits = 0;
    for (; digits < 3 && **format >= '0' && **format <= '7'; digits++)
        value = value * 8 + (*(*format)++ - '0');
    return (char)(digits ? value : '\\');
}

struct error *agent_printf(struct agent_target *target, const char *format,
                           const uint64_t *arguments, size_t count, struct buffer *out)
{
    size_t used = 0;
    while (*format) {
        char next = *format++;
        if (next == '\\') {
            buffer_add_char(out, parse_escape(&format));
        } else if (next != '%') {
            buffer_add_char(out, next);
        } else if (*format == '%') {
            buffer_add_char(out, *format++);
        } else {
            struct directive directive;
            TRY(parse_directive(&format, 8 * target->address_size, &directive));
            if (used == count)
                return error_new(ERROR_INVALID, "printf has too few arguments for its format");
            add_argument(target, &directive, arguments[used++], out);
        }
        if (out->size > AGENT_MAX_OUTPUT)
            return error_new(ERROR_LIMIT, "printf's output is over %d bytes", AGENT_MAX_OUTPUT);
    }
    if (used < count)
        return error_new(ERROR_INVALID, "printf has too many arguments for its format");
    return NULL;
}

static bool trace_strings(const char *format, size_t count, uint16_t string_size,
                          struct buffer *out)
{
    const uint8_t trace[] = { AGENT_CONST16, (uint8_t)(string_size >> 8), (uint8_t)string_size,
                              AGENT_TRACENZ };
    while (*format) {
        char next = *format++;
        struct directive directive;
        if (next == '\\')
            parse_escape(&format);
        if (next != '%' || (*format == '%' && format++))
            continue;
        if (!count-- || error_discard(parse_directive(&format, 64, &directive)))
            return false;
        if (directive.conversion == 's')
            buffer_add(out, trace, sizeof trace);
        else
            buffer_add_char(out, AGENT_POP);
    }
    return true;
}

bool agent_printf_as_collection(const uint8_t *code, size_t size, uint16_t string_size,
                                struct buffer *collection)
{
    struct agent_instruction in = { 0 };
    size_t start = 0, next = 0;
    while (in.opcode != AGENT_PRINTF) {
        start = next;
        if (error_discard(agent_decode(code, size, &next, &in)))
            return false;
    }
    size_t length = in.operand & UINT16_MAX;
    if (length == 0 || next + length + 1 != size || code[size - 2] || code[size - 1] != AGENT_END)
        return false;
    buffer_add(collection, code, start);
    buffer_add(collection, (const uint8_t[]){ AGENT_POP, AGENT_POP },
               2); /* Function and channel. */
    bool is_whole =
        trace_strings((const char *)code + next, in.operand >> 16, string_size, collection);
    buffer_add_char(collection, AGENT_END);
    return is_whole;
}
