#include "base/suggest.h"
#include "stub/cli/command.h"
#include "tests/unit/unit.h"

struct settings {
    bool quiet;
    uint64_t count, duration_ns;
    const char *format;
    UT_array wrapper;
};

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct option_row options[] = {
    { "quiet", NULL, "", option_set_true, FIELD(quiet) },
    { "count", "N", "", option_set_count, FIELD(count), .letter = 'c' },
    { "countdown", "SECONDS", "", option_set_seconds, FIELD(duration_ns) },
    { "format", "TEXT", "", option_set_text, FIELD(format), .form = OPTION_OPTIONAL_VALUE },
    { "wrapper", "WORDS", "", option_add_text, FIELD(wrapper), .form = OPTION_WORDS },
    { 0 },
};

static void free_settings(void *settings)
{
    array_free(&((struct settings *)settings)->wrapper);
}

static const struct command command = { .options = options,
                                        .max_operands = 4,
                                        .program_operand = 2,
                                        .settings_size = sizeof(struct settings),
                                        .free_settings = free_settings };

TEST(command, options_go_anywhere_before_the_program)
{
    AUTO_INVOCATION struct invocation invocation = { 0 };
    ASSERT_OK(invocation_parse_line(
        &invocation, &command,
        "--wrapper env -i -- - -c3 --countdown=1.5 --format= program --quiet 'a \\'b'\r\n"));
    const struct settings *settings = invocation.settings;
    ck_assert_str_eq(*ARRAY_AT(const char *, &settings->wrapper, 1), "-i");
    ck_assert_uint_eq(settings->count, 3);
    ck_assert_uint_eq(settings->duration_ns, 1500000000);
    ck_assert_str_eq(settings->format, "");
    ck_assert(!settings->quiet);
    ck_assert_str_eq(invocation.operands[3], "a 'b");
    ck_assert_str_eq(invocation.operand_text, "- program --quiet 'a \\'b'");
}

static const struct {
    const char *line, *message;
} wrong[] = {
    { "--qiuet", "unknown option '--qiuet'; did you mean '--quiet'?" },
    { "--coun 1", "did you mean '--count' or '--countdown'?" },
    { "-x", "unknown option '-x'" },
    { "--count", "--count needs a value: N" },
    { "--quiet=yes", "takes no value" },
    { "-c 0", "--count: '0' is not a whole number" },
    { "-c 99999999999999999999", "not a whole number" },
    { "--countdown nan", "not a time above 0" },
    { "--countdown 1,5", "such as 2.5" },
    { "--wrapper env", "ended by '--'" },
    { "a b c d \"e", "unexpected argument '\"e'" },
};

TEST_EACH(command, wrong_usage, COUNT_OF(wrong))
{
    AUTO_INVOCATION struct invocation invocation = { 0 };
    ASSERT_ERROR(invocation_parse_line(&invocation, &command, wrong[_i].line), ERROR_USAGE,
                 wrong[_i].message);
}

TEST(command, only_the_nearest_names_are_suggested)
{
    struct suggestions near = { .typed = "countr" };
    const char *names[] = { "mounts", "counter", "COUNT", "counter", "x", "countr" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        suggestions_offer(&near, names[i]);
    AUTO_FREE char *text = suggestions_text(&near, "");
    ck_assert_str_eq(text, "; did you mean 'counter' or 'COUNT'?");
}
