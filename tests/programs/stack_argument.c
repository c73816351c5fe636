/* An argument that is passed on the stack on every architecture, and then changed there. */
#include <unistd.h>

#include "ready.h"

__attribute__((noinline, weak)) void change(long *number)
{
    *number = 1;
}

__attribute__((noinline, weak)) long many(long a, long b, long c, long d, long e, long f, long g,
                                          long h, long last)
{
    change(&last);
    announce_ready();
    pause();
    return a + b + c + d + e + f + g + h + last;
}

int main(void)
{
    return (int)many(1, 2, 3, 4, 5, 6, 7, 8, 909) + 1;
}
