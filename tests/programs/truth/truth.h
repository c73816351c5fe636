/* Programs that print their own truth, for test_truth.py. Each line of output has a probe's place,
 * an expression, its value there, and "must" or "may", with tabs between them. */
#pragma once

#include <stdio.h>

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

/* The number, in a way that the compiler cannot see through. */
static volatile int one = 1;
#define K(number) ((number) * one)

NOINLINE static void tell(const char *place, const char *text, long double value, const char *duty)
{
    printf("%s\t%s\t%.21Lg\t%s\n", place, text, value, duty);
}

#define QUOTE(word) #word
#define PLACE(line) __FILE_NAME__ ":" QUOTE(line)

/* Without optimisation, dwstub must give this value. With it, it may call the value unknown. */
#define SHOW(...) tell(PLACE(__LINE__), #__VA_ARGS__, (__VA_ARGS__), "must")

/* The same, where dwstub spells the expression differently. */
#define SHOW_AS(text, ...) tell(PLACE(__LINE__), text, (__VA_ARGS__), "must")

/* The debug information may not tell what this means, so dwstub may refuse it. */
#define DOUBT(...) tell(PLACE(__LINE__), #__VA_ARGS__, (__VA_ARGS__), "may")

/* It has no value here, so dwstub must refuse it or mark it. */
#define NO_VALUE(...) tell(PLACE(__LINE__), #__VA_ARGS__, __builtin_nan(""), "may")

/* An optimised build does not use the value, which leaves only what the compiler can say of it. */
#ifdef __OPTIMIZE__
#define DEAD(...) tell("", "", 0, "")
#else
#define DEAD SHOW
#endif

/* Calls the function. Given a member, as in `.x`, that part of the result is told. */
#define RETURNS(function, arguments, member) \
    tell(#function "%return", "$retval" #member, function arguments member, "must")
