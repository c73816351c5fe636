#include <errno.h>

#include "base/bytes.h"
#include "base/text.h"
#include "tests/unit/unit.h"

TEST(base, wrapped_error_keeps_its_cause)
{
    AUTO_ERROR struct error *error = error_wrap(error_system(ENOENT, "open %s", "a"), "start");
    ck_assert_str_eq(error->message, "start: open a: No such file or directory");
    ck_assert_int_eq(error->errnum, ENOENT);
    ck_assert_int_eq(error->kind, ERROR_SYSTEM);
    ck_assert_ptr_null(error_wrap(NULL, "nothing"));
}

TEST(base, messages_take_any_printf_format)
{
    AUTO_ERROR struct error *error = error_new(ERROR_LIMIT, "%zu %s", (size_t)4, "registers");
    ck_assert_str_eq(error->message, "4 registers");
}

TEST(base, buffer_formats_past_its_capacity)
{
    AUTO_BUFFER struct buffer buffer = { 0 };
    buffer_printf(&buffer, "%s", "ab");
    buffer_printf(&buffer, "%1000d", 7);
    ck_assert_uint_eq(buffer.size, 1002);
    buffer_consume(&buffer, 1000);
    ck_assert_str_eq(buffer_text(&buffer), " 7");
}

TEST(base, sign_extension)
{
    ck_assert_int_eq(sign_extend(0x17c, 7), -4);
    ck_assert_int_eq(sign_extend(0x7f, 8), 127);
    ck_assert_int_eq(sign_extend(UINT64_MAX, 64), -1);
}

static const struct {
    const char *raw, *utf8, *printable, *xml;
} escapes[] = {
    { "café 日本", "café 日本", "café 日本", "café 日本" },
    { "a\033[2J\n", "a\033[2J\n", "a\\x1b[2J\\x0a", "a\\x1b[2J&#10;" },
    { "\xff\xc3", "\\xff\\xc3", "\\xff\\xc3", "\\xff\\xc3" },
    { "\xc0\xaf", "\\xc0\\xaf", "\\xc0\\xaf", "\\xc0\\xaf" },
    { "\xed\xa0\x80", "\\xed\\xa0\\x80", "\\xed\\xa0\\x80", "\\xed\\xa0\\x80" },
    { "\xc2\x9b", "\xc2\x9b", "\\xc2\\x9b", "\\xc2\\x9b" },
    { "<\"&", "<\"&", "<\"&", "&#60;&#34;&#38;" },
};

TEST_EACH(base, text_stays_text, COUNT_OF(escapes))
{
    AUTO_BUFFER struct buffer utf8 = { 0 }, printable = { 0 }, xml = { 0 };
    const char *raw = escapes[_i].raw;
    text_add_utf8(&utf8, raw, strlen(raw));
    text_add_printable(&printable, raw, strlen(raw));
    text_add_xml(&xml, raw);
    ck_assert_str_eq(utf8.data, escapes[_i].utf8);
    ck_assert_str_eq(printable.data, escapes[_i].printable);
    ck_assert_str_eq(xml.data, escapes[_i].xml);
}

TEST(base, shell_word_is_quoted)
{
    AUTO_BUFFER struct buffer word = { 0 };
    text_add_shell_word(&word, "it's $HOME");
    ck_assert_str_eq(word.data, "'it'\\''s $HOME'");
}
