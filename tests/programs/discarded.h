/* What both units of the program in discarded.cc have. */
#pragma once

#define TIMES_4(code) code code code code
#define TIMES_256(code) TIMES_4(TIMES_4(TIMES_4(TIMES_4(code))))

extern volatile unsigned sum, seed;
void complain();
void from_other_unit();

/* The unlikely branch gives each copy several ranges. */
static inline __attribute__((always_inline)) void tally(unsigned amount)
{
    sum = sum + amount; /* The line in tally. */
    if (__builtin_expect(amount == 0, 0))
        complain();
}

/* The linker keeps one unit's copy. */
inline __attribute__((noinline)) void in_both_units(unsigned amount)
{
    tally(amount);
    seed = seed + 1;
}
