#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>

enum {
    LAST_CODE_POINT = 0x10ffff,
    REPLACEMENT_CHARACTER = 0xfffd,
};

const char *text_skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

bool text_is_blank(const char *text)
{
    return !text || !*text_skip_spaces(text);
}

bool text_needs_no_escapes(const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] < ' ' || bytes[i] > '~' || bytes[i] == '"' || bytes[i] == '\\')
            return false;
    return true;
}

bool text_is_character_code(int64_t code)
{
    return code <= LAST_CODE_POINT && (code < 0xd800 || code > 0xdfff);
}

void text_add_character(struct buffer *out, uint64_t code)
{
    if (code > LAST_CODE_POINT)
        code = REPLACEMENT_CHARACTER;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_add_char(out, (char)(more ? (0xf80U >> more) | code >> 6 * more : code));
    while (more-- > 0)
        buffer_add_char(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

/* Not mbrtowc: that needs a UTF-8 locale, which a static dwstub in an empty root does not have. */
size_t text_decode_character(const char *text, size_t size, uint32_t *code)
{
    const uint8_t *bytes = (const uint8_t *)text;
    static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size)
        return 0;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    return *code >= smallest[length] && text_is_character_code(*code) ? length : 0;
}

static bool is_printable(uint32_t code)
{
    bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return !control && !reorders && code != 0xfffe && code != 0xffff;
}

static void add_escaped(struct buffer *out, const char *text, size_t size, bool printable_only)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t copied = 0;
    for (size_t at = 0; at < size;) {
        if (bytes[at] >= ' ' && bytes[at] <= '~') {
            at++;
            continue;
        }
        uint32_t code;
        size_t length = text_decode_character(text + at, size - at, &code);
        if (length > 0 && (!printable_only || is_printable(code))) {
            at += length;
            continue;
        }
        buffer_add(out, text + copied, at - copied);
        buffer_printf(out, "\\x%02x", bytes[at]);
        copied = ++at;
    }
    if (size > copied)
        buffer_add(out, text + copied, size - copied);
}

void text_add_utf8(struct buffer *out, const char *bytes, size_t size)
{
    add_escaped(out, bytes, size, false);
}

void text_add_printable(struct buffer *out, const char *bytes, size_t size)
{
    add_escaped(out, bytes, size, true);
}

void text_add_line(struct buffer *out, const char *format, va_list arguments)
{
    AUTO_BUFFER struct buffer raw = { 0 };
    buffer_vprintf(&raw, format, arguments);
    text_add_printable(out, raw.data, raw.size);
    buffer_add_char(out, '\n');
}

void text_add_xml(struct buffer *out, const char *text)
{
    while (*text) {
        size_t plain = strcspn(text, "<>&\"'\t\n\r");
        text_add_printable(out, text, plain);
        text += plain;
        if (*text)
            buffer_printf(out, "&#%d;", *text++);
    }
}

void text_add_shell_word(struct buffer *out, const char *word)
{
    buffer_add_char(out, '\'');
    for (; *word; word++) {
        if (*word == '\'' || *word == '\\') /* buildargv takes a backslash as an escape anywhere. */
            buffer_printf(out, "'\\%c'", *word);
        else
            buffer_add_char(out, *word);
    }
    buffer_add_char(out, '\'');
}

bool text_parse_positive(const char *text, long long limit, long long *number)
{
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return !errno && text_is_blank(end) && *number > 0 && *number <= limit;
}

struct error *text_parse_id(const char *text, pid_t *id)
{
    long long number;
    if (!text_parse_positive(text, INT_MAX, &number))
        return error_new(ERROR_USAGE, "'%s' is not one process or thread id", text);
    *id = (pid_t)number;
    return NULL;
}
