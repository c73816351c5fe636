/* Most of this is discarded by --gc-sections, and is large enough for addresses that count from 0
 * to reach well into the live code. tally runs with 1, 2 and 3, and each live_N once. */
#include "discarded.h"

#include <cstdio>

volatile unsigned sum, seed = 1;

void complain()
{
    puts("zero");
}

void unused_large()
{
    TIMES_256(tally(seed); tally(sum);) /* The line in unused_large. */
}

/* Functions that share a section have addresses within it, and only the first has 0. These are as
 * large as the live ones, so some begin and end just where one of those does. */
#define BODY TIMES_4(TIMES_4(seed = seed * 69069 + 1;))
#define SPARE(name, in)                      \
    __attribute__((section(in))) void name() \
    {                                        \
        BODY                                 \
    }
#define UNUSED_1(n) SPARE(unused_##n, ".text.spare") SPARE(unused_other_##n, ".text.other")
#define LIVE_1(n)                             \
    __attribute__((noinline)) void live_##n() \
    {                                         \
        BODY                                  \
    }
#define CALL_1(n) live_##n();
#define EACH_4(make, n) make(n##0) make(n##1) make(n##2) make(n##3)
#define EACH_16(make, n) EACH_4(make, n##0) EACH_4(make, n##1) EACH_4(make, n##2) EACH_4(make, n##3)

// clang-format off
EACH_16(UNUSED_1, 1) EACH_16(UNUSED_1, 2) EACH_16(UNUSED_1, 3) /* The line of the unused. */
EACH_16(LIVE_1, 1) /* The line of the live. */

int main()
{
    in_both_units(1);
    from_other_unit();
    tally(3);
    EACH_16(CALL_1, 1)
    printf("%u %u\n", sum, seed);
}
// clang-format on
