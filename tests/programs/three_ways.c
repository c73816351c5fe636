/* Optimised, `report` has one variable at an offset from its frame base, one that only its
 * caller still knows, and a pointer to something that is not in memory. */
#include "ready.h"

volatile int sink;

__attribute__((noinline)) int wait_for_input(volatile int *slot)
{
    announce_ready();
    return getchar() + *slot;
}

__attribute__((noinline)) int report(int passed, int factor)
{
    volatile int stacked = 7;
    int held = factor * 3;
    const int *pointer = &held;
    sink = passed;
    return wait_for_input(&stacked) * *pointer;
}

int main(int count, char **words)
{
    (void)words;
    return report(42, count + 10) == 0;
}
