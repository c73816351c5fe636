/* A stack that passes through the C library and a signal handler, with floating-point variables
 * that callees save. It waits at the top, or with an argument crashes there. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "ready.h"

#define OPAQUE __attribute__((noipa))

static int crashes;
volatile double sink;

OPAQUE double number(double value)
{
    return value;
}

OPAQUE void wait_here(void)
{
    double own = number(-1), other = number(-2);
    announce_ready();
    if (crashes)
        __builtin_trap();
    pause();
    sink = own + other;
}

OPAQUE void handler(int signal)
{
    wait_here();
    sink = signal;
}

OPAQUE int compare(const void *first, const void *second)
{
    float low = (float)number(0.25), high = (float)number(0.5);
    double wide = number(1.75);
    kill(getpid(), SIGUSR1);
    sink = low;
    sink = high;
    sink = wide;
    return first < second;
}

OPAQUE int middle(int count)
{
    volatile char buffer[2000];
    double kept = number(count);
    buffer[count] = 1;
    return (int)(number(buffer[1]) + kept);
}

int main(int argc, char **argv)
{
    int items[2] = { 0 };
    crashes = argc > 1;
    sink = middle(argc);
    signal(SIGUSR1, handler);
    qsort(items, 2, sizeof items[0], compare);
    return 0;
}
