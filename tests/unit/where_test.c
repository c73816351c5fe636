#include "dwarf/source/names.h"
#include "dwarf/where/where.h"
#include "tests/unit/unit.h"

static const struct {
    const char *text;
    enum where_kind kind;
    const char *function, *file;
    uint64_t number;
} forms[] = {
    { " main\r\n", WHERE_FUNCTION, "main", NULL, 0 },
    { "ns::Box<int>::put", WHERE_FUNCTION, "ns::Box<int>::put", NULL, 0 },
    { "Money::operator+", WHERE_FUNCTION, "Money::operator+", NULL, 0 },
    { "operator%%return", WHERE_RETURN, "operator%", NULL, 0 },
    { "a.c:ns::f%return", WHERE_RETURN, "ns::f", "a.c", 0 },
    { "f+010", WHERE_OFFSET, "f", NULL, 10 },
    { "f + 0X1f", WHERE_OFFSET, "f", NULL, 31 },
    { "my dir/c++/é:x.c: 12", WHERE_LINE, NULL, "my dir/c++/é:x.c", 12 },
    { "a.c:12:7", WHERE_LINE, NULL, "a.c", 12 },
    { "'a b.c':3", WHERE_LINE, NULL, "a b.c", 3 },
    { "* 0xFFFFffffFFFFffff", WHERE_ADDRESS, NULL, NULL, UINT64_MAX },
};

TEST_EACH(where, forms, COUNT_OF(forms))
{
    AUTO_WHERE struct where where = { 0 };
    ASSERT_OK(where_parse(forms[_i].text, &where));
    ck_assert_int_eq(where.kind, forms[_i].kind);
    ck_assert_pstr_eq(where.function, forms[_i].function);
    ck_assert_pstr_eq(where.file, forms[_i].file);
    ck_assert_uint_eq(where.number, forms[_i].number);
}

static const char *const malformed[] = {
    "",        "12",       "0x401000", "*",  "*-1", "*0x10000000000000000",
    "a.c:",    "a.c:0",    "a.c:3x",   ":3", "f+",  "f+1z",
    "%return", "f%retrun",
};

TEST_EACH(where, malformed, COUNT_OF(malformed))
{
    AUTO_WHERE struct where where = { 0 };
    ASSERT_ERROR(where_parse(malformed[_i], &where), ERROR_INVALID, "FILE:LINE");
}

TEST(where, paths_match_by_whole_components)
{
    ck_assert(names_path_matches("/app/build/../src/main.c", "src/main.c"));
    ck_assert(names_path_matches("/app/build/../src/main.c", "/app//src/./main.c"));
    ck_assert(names_path_matches("/app/src/main.c", "../src/main.c"));
    ck_assert(names_path_matches("./src/main.c", "/home/me/app/src/main.c"));
    ck_assert(!names_path_matches("/app/src/domain.c", "main.c"));
    ck_assert(!names_path_matches("/app/src/main.c", "rc/main.c"));
    ck_assert(!names_path_matches("/app/src/main.c", "/src/main.c"));
    ck_assert(!names_path_matches(NULL, "main.c"));
}

TEST(where, names_match_by_whole_scopes)
{
    ck_assert(names_qualified_matches("a::Box<b::c>::put", "Box::put"));
    ck_assert(names_qualified_matches("a::Box<b::c>::put", "a::Box<b::c>::put"));
    ck_assert(!names_qualified_matches("a::Inbox::put", "box::put"));
    ck_assert_str_eq(name_last_part("a::f<b::c>"), "f<b::c>");
    ck_assert_str_eq(name_last_part("a::operator<"), "operator<");
}
