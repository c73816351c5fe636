/* Unit tests register themselves: TEST(suite, name) { ... } is all that a file needs.
 * Run one suite with CK_RUN_SUITE=suite, and one test with CK_RUN_CASE=name. */
#pragma once

#include <check.h>
#include <stdint.h>

#include "base/error.h"

void unit_register(const char *suite, const TTest *test, int iterations);

/* A test that runs `iterations` times, with the index in `_i`: for tables of cases. */
#define TEST_EACH(suite, name, iterations)                                       \
    static void suite##_##name(int _i);                                          \
    __attribute__((constructor)) static void register_##suite##_##name(void)     \
    {                                                                            \
        static const TTest test = { #name, suite##_##name, __FILE__, __LINE__ }; \
        unit_register(#suite, &test, (int)(iterations));                         \
    }                                                                            \
    static void suite##_##name(int _i UNUSED)

#define TEST(suite, name) TEST_EACH(suite, name, 1)

/* Asserts that `call` returns no error. */
#define ASSERT_OK(call)                                              \
    do {                                                             \
        struct error *error_ = (call);                               \
        ck_assert_msg(!error_, "%s", error_ ? error_->message : ""); \
    } while (0)

/* Asserts that `call` returns an error of this kind whose message contains `text`. */
#define ASSERT_ERROR(call, expected_kind, text)                              \
    do {                                                                     \
        AUTO_ERROR struct error *error_ = (call);                            \
        ck_assert_ptr_nonnull(error_);                                       \
        ck_assert_int_eq(error_->kind, expected_kind);                       \
        ck_assert_msg(strstr(error_->message, text), "%s", error_->message); \
    } while (0)

/* The next number of a seeded sequence, for property tests. */
uint64_t unit_random(uint64_t *state);
