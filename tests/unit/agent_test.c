#include "protocol/agent/agent.h"

#include <inttypes.h>
#include <stdio.h>

#include "protocol/agent/opcodes.h"
#include "protocol/agent/printf.h"
#include "tests/unit/unit.h"

enum {
    MEMORY_START = 0x10
};

/* A string, then bytes that run unterminated into unreadable memory. */
static const char memory[8] = "hi\0\x81\x82\x83\x84\x85";

struct fake {
    struct agent_target target;
    uint64_t variable; /* Number 1. */
    struct buffer log; /* What was printed and collected. */
};

static struct fake *fake_of(struct agent_target *target)
{
    return CONTAINER_OF(target, struct fake, target);
}

static bool read_register(struct agent_target *target UNUSED, unsigned number, uint64_t *value)
{
    *value = 1000 + number;
    return number < 0x200;
}

static size_t read_memory(struct agent_target *target UNUSED, uint64_t address, void *bytes,
                          size_t size)
{
    uint64_t offset = address - MEMORY_START;
    if (offset >= sizeof memory)
        return 0;
    size = MIN(size, sizeof memory - offset);
    memcpy(bytes, memory + offset, size);
    return size;
}

static void print(struct agent_target *target, const char *text, size_t size)
{
    buffer_add(&fake_of(target)->log, text, size);
}

static struct error *get_variable(struct agent_target *target, unsigned number, uint64_t *value)
{
    *value = fake_of(target)->variable;
    return number == 1 ? NULL : error_new(ERROR_NOT_FOUND, "no such variable");
}

static struct error *set_variable(struct agent_target *target, unsigned number UNUSED,
                                  uint64_t value)
{
    fake_of(target)->variable = value;
    return NULL;
}

static struct error *collect_memory(struct agent_target *target, uint64_t address, uint64_t size)
{
    buffer_printf(&fake_of(target)->log, "M%" PRIx64 ",%" PRIx64, address, size);
    return NULL;
}

static struct error *collect_variable(struct agent_target *target, unsigned number)
{
    buffer_printf(&fake_of(target)->log, "V%u", number);
    return NULL;
}

static void fake_free(struct fake *fake)
{
    buffer_free(&fake->log);
}

#define FAKE(name)                                                                       \
    CLEANUP(fake_free)                                                                   \
    struct fake name = { .target = { 8, read_register, read_memory, print, get_variable, \
                                     set_variable, collect_memory, collect_variable } }

#define CODE(...) { __VA_ARGS__, AGENT_END }, sizeof((uint8_t[]){ __VA_ARGS__, AGENT_END })
#define N(byte) AGENT_CONST8, byte
#define MINUS(byte) N(256 - (byte)), AGENT_EXT, 8
#define MOST_NEGATIVE AGENT_CONST64, 0x80, 0, 0, 0, 0, 0, 0, 0

static const struct {
    uint8_t code[24];
    size_t size;
    int64_t result;
    const char *log;
} programs[] = {
    { CODE(N(7), N(2), AGENT_ADD), 9, "" },
    { CODE(N(2), N(7), AGENT_SUB), -5, "" },
    { CODE(MINUS(7), N(2), AGENT_MUL), -14, "" },
    { CODE(MINUS(7), N(2), AGENT_DIV_SIGNED), -3, "" },
    { CODE(MINUS(1), N(2), AGENT_DIV_UNSIGNED), INT64_MAX, "" },
    { CODE(MINUS(7), N(2), AGENT_REM_SIGNED), -1, "" },
    { CODE(MINUS(7), N(2), AGENT_REM_UNSIGNED), 1, "" },
    { CODE(N(3), N(4), AGENT_LSH), 48, "" },
    { CODE(N(3), N(64), AGENT_LSH), 0, "" },
    { CODE(MINUS(8), N(2), AGENT_RSH_SIGNED), -2, "" },
    { CODE(MINUS(8), N(200), AGENT_RSH_SIGNED), -1, "" },
    { CODE(MINUS(8), N(60), AGENT_RSH_UNSIGNED), 15, "" },
    { CODE(MINUS(8), N(64), AGENT_RSH_UNSIGNED), 0, "" },
    { CODE(N(5), AGENT_LOG_NOT), 0, "" },
    { CODE(N(6), N(3), AGENT_BIT_AND), 2, "" },
    { CODE(N(6), N(3), AGENT_BIT_OR), 7, "" },
    { CODE(N(6), N(3), AGENT_BIT_XOR), 5, "" },
    { CODE(N(6), AGENT_BIT_NOT), -7, "" },
    { CODE(N(6), N(6), AGENT_EQUAL), 1, "" },
    { CODE(MINUS(1), N(0), AGENT_LESS_SIGNED), 1, "" },
    { CODE(MINUS(1), N(0), AGENT_LESS_UNSIGNED), 0, "" },
    { CODE(N(200), AGENT_EXT, 255), 200, "" },
    { CODE(MINUS(1), AGENT_ZERO_EXT, 12), 0xfff, "" },
    { CODE(AGENT_CONST16, 0x81, 2), 0x8102, "" },
    { CODE(AGENT_CONST32, 0x81, 2, 3, 4), 0x81020304, "" },
    { CODE(MOST_NEGATIVE), INT64_MIN, "" },
    { CODE(N(0x13), AGENT_REF8), 0x81, "" },
    { CODE(N(0x13), AGENT_REF16), 0x8281, "" },
    { CODE(N(0x13), AGENT_REF32), 0x84838281, "" },
    { CODE(N(0x10), AGENT_REF64), (int64_t)0x8584838281006968, "" },
    { CODE(AGENT_REG, 1, 0), 1256, "" },
    { CODE(N(4), N(1), AGENT_IF_GOTO, 0, 9, N(5)), 4, "" },
    { CODE(N(4), N(0), AGENT_IF_GOTO, 0, 9, N(5)), 5, "" },
    { CODE(N(4), AGENT_GOTO, 0, 7, N(5)), 4, "" },
    { CODE(N(4), AGENT_DUP, AGENT_MUL), 16, "" },
    { CODE(N(4), N(5), AGENT_POP), 4, "" },
    { CODE(N(4), N(5), AGENT_SWAP, AGENT_SUB), 1, "" },
    { CODE(N(4), N(5), N(6), AGENT_PICK, 2), 4, "" },
    { CODE(N(1), N(10), N(100), AGENT_ROT, AGENT_SUB, AGENT_MUL), -900, "" },
    { CODE(N(9), AGENT_SETV, 0, 1, AGENT_GETV, 0, 1, AGENT_ADD), 18, "" },
    { CODE(N(9), AGENT_TRACEV, 0, 1), 9, "V1" },
    { CODE(N(9), N(0x10), N(4), AGENT_TRACE), 9, "M10,4" },
    { CODE(N(0x10), AGENT_TRACE_QUICK, 2), 0x10, "M10,2" },
    { CODE(N(0x10), AGENT_TRACE16, 1, 0), 0x10, "M10,100" },
    { CODE(N(9), N(0x10), N(50), AGENT_TRACENZ), 9, "M10,3" },
    { CODE(N(9), N(0x10), N(2), AGENT_TRACENZ), 9, "M10,2" },
    { CODE(N(9), N(0x13), N(50), AGENT_TRACENZ), 9, "M13,5" },
    { CODE(N(9), N(2), N(1), N(0), N(0), AGENT_PRINTF, 2, 0, 5, '%', 'd', '%', 'd', 0), 9, "12" },
};

TEST_EACH(agent, operations, COUNT_OF(programs))
{
    FAKE(fake);
    uint64_t result;
    ASSERT_OK(agent_run(&fake.target, programs[_i].code, programs[_i].size, &result));
    ck_assert_int_eq((int64_t)result, programs[_i].result);
    ck_assert_str_eq(buffer_text(&fake.log), programs[_i].log);
}

static const struct {
    uint8_t code[24];
    size_t size;
    enum error_kind kind;
    const char *message;
} failures[] = {
    { CODE(N(1), N(0), AGENT_DIV_SIGNED), ERROR_INVALID, "by zero" },
    { CODE(N(1), N(0), AGENT_REM_UNSIGNED), ERROR_INVALID, "by zero" },
    { CODE(MOST_NEGATIVE, MINUS(1), AGENT_DIV_SIGNED), ERROR_INVALID, "overflows" },
    { CODE(MOST_NEGATIVE, MINUS(1), AGENT_REM_SIGNED), ERROR_INVALID, "overflows" },
    { CODE(N(1), AGENT_ADD), ERROR_INVALID, "underflows" },
    { CODE(N(1), AGENT_PICK, 1), ERROR_INVALID, "underflows" },
    { CODE(N(1), AGENT_POP), ERROR_INVALID, "no value" },
    { CODE(AGENT_CONST32, 1), ERROR_INVALID, "past its end" },
    { CODE(AGENT_GOTO, 1, 0), ERROR_INVALID, "past its end" },
    { CODE(AGENT_GOTO, 0, 0), ERROR_LIMIT, "steps" },
    { CODE(N(1), AGENT_GOTO, 0, 0), ERROR_LIMIT, "deeper" },
    { CODE(0x01), ERROR_UNSUPPORTED, "0x01" },
    { CODE(N(0x16), AGENT_REF32), ERROR_FAULT, "0x18" },
    { CODE(AGENT_REG, 2, 0), ERROR_NOT_FOUND, "register 512" },
    { CODE(AGENT_GETV, 0, 2), ERROR_NOT_FOUND, "no such variable" },
    { CODE(N(0), N(0), AGENT_PRINTF, 0, 0, 1, 'a'), ERROR_INVALID, "not terminated" },
    { CODE(N(0), N(0), AGENT_PRINTF, 0, 0, 9, 0), ERROR_INVALID, "past its end" },
    { CODE(N(0), N(0), AGENT_PRINTF, 1, 0, 1, 0), ERROR_INVALID, "underflows" },
    { CODE(N(0), N(0), AGENT_PRINTF, 0, 0, 5, 'a', 'b', 'c', 'd', 0, AGENT_GOTO, 0, 0), ERROR_LIMIT,
      "output" },
};

TEST_EACH(agent, failures, COUNT_OF(failures))
{
    FAKE(fake);
    uint64_t result;
    ASSERT_ERROR(agent_run(&fake.target, failures[_i].code, failures[_i].size, &result),
                 failures[_i].kind, failures[_i].message);
    ck_assert_uint_eq(fake.log.size, 0);
}

TEST(agent, effects_need_their_functions)
{
    struct agent_target target = { .address_size = 8, read_register, read_memory };
    const uint8_t effects[] = { AGENT_GETV, AGENT_SETV, AGENT_TRACEV, AGENT_TRACE, AGENT_PRINTF };
    for (size_t i = 0; i < sizeof effects; i++) {
        const uint8_t code[] = { N(0), N(0), effects[i], 0, 0, 0 };
        ASSERT_ERROR(agent_run(&target, code, sizeof code, NULL), ERROR_UNSUPPORTED, "here");
    }
}

TEST(agent, addresses_and_longs_have_the_size_of_the_target)
{
    FAKE(fake);
    fake.target.address_size = 4;
    const uint8_t code[] = { MOST_NEGATIVE, N(0x10), AGENT_ADD, AGENT_REF8, AGENT_END };
    uint64_t result, all_ones[] = { UINT64_MAX, UINT64_MAX };
    ASSERT_OK(agent_run(&fake.target, code, sizeof code, &result));
    ck_assert_uint_eq(result, 'h');
    ASSERT_OK(agent_printf(&fake.target, "%lx %p", all_ones, 2, &fake.log));
    ck_assert_str_eq(buffer_text(&fake.log), "ffffffff 0xffffffff");
}

static const struct {
    const char *format;
    uint64_t argument;
    const char *text;
} formats[] = {
    { "%d%%\\n", 0xffffffff, "-1%\n" },
    { "\\t\\\"\\101\\q%c\\", 'z', "\t\"A\\qz\\" },
    { "%hhd", 0x1ff, "-1" },
    { "%zu", UINT64_MAX, "18446744073709551615" },
    { "[%5s]", 0x10, "[   hi]" },
    { "[%-4.1s]", 0x10, "[h   ]" },
    { "%s", 0, "(null)" },
    { "%s", 0x17, "\x85<error: Cannot access memory at address 0x18>" },
    { "%6p", 0x10, "  0x10" },
    { "%p", 0, "(nil)" },
    { "%-+-+-+-+-+-+3d|", 1, "+1 |" },
};

TEST_EACH(agent, printf_formats, COUNT_OF(formats))
{
    FAKE(fake);
    ASSERT_OK(agent_printf(&fake.target, formats[_i].format, &formats[_i].argument, 1, &fake.log));
    ck_assert_str_eq(buffer_text(&fake.log), formats[_i].text);
}

TEST(agent, printf_refuses_what_it_cannot_do)
{
    FAKE(fake);
    const char *unsupported[] = { "%n", "%*d", "%f", "%1$d", "%ls", "%", "%l" };
    uint64_t one = 1;
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        ASSERT_ERROR(agent_printf(&fake.target, unsupported[i], &one, 1, &fake.log),
                     ERROR_UNSUPPORTED, "cannot do");
    ASSERT_ERROR(agent_printf(&fake.target, "%d%d", &one, 1, &fake.log), ERROR_INVALID, "too few");
    ASSERT_ERROR(agent_printf(&fake.target, "", &one, 1, &fake.log), ERROR_INVALID, "too many");
    ASSERT_ERROR(agent_printf(&fake.target, "%99999999999999d", &one, 1, &fake.log), ERROR_LIMIT,
                 "output");
}

TEST(agent, printf_of_integers_agrees_with_the_c_library)
{
    const char *flags[] = { "", "-", "+", "0", "#", " ", "-#", "+0" };
    const char *sizes[] = { "", "12", ".0", ".7", "20.15" };
    const char *lengths[] = { "", "h", "hh" };
    uint64_t seed = 1;
    for (int i = 0; i < 1000; i++) {
        FAKE(fake);
        char format[32], expected[64];
        uint64_t choice = unit_random(&seed), value = unit_random(&seed) >> (choice >> 58);
        (void)snprintf(format, sizeof format, "%%%s%s%s%c", flags[choice % 8],
                       sizes[choice / 8 % 5], lengths[choice / 40 % 3], "diouxX"[choice / 120 % 6]);
        (void)snprintf(expected, sizeof expected, format, (int)value);
        ASSERT_OK(agent_printf(&fake.target, format, &value, 1, &fake.log));
        ck_assert_str_eq(buffer_text(&fake.log), expected);
    }
}

TEST(agent, random_code_ends_and_repeats_its_outcome)
{
    uint64_t seed = 2;
    unsigned successes = 0;
    for (int i = 0; i < 5000; i++) {
        uint8_t code[] = { N(1), N(2), N(0x10), 0, 0, 0, 0, 0, 0, AGENT_END };
        for (size_t at = 6; at < sizeof code - 1; at++)
            code[at] = (uint8_t)(unit_random(&seed) % (AGENT_PRINTF + 2));
        FAKE(first);
        FAKE(second);
        uint64_t a = 0, b = 0;
        bool failed = error_discard(agent_run(&first.target, code, sizeof code, &a));
        ck_assert(failed == error_discard(agent_run(&second.target, code, sizeof code, &b)));
        ck_assert_uint_eq(a, b);
        successes += !failed;
    }
    ck_assert_uint_gt(successes, 50);
}
