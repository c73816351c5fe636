/* Runs through prologues, epilogues, a PLT stub and the vdso, for a test that steps. */
#include <time.h>

volatile long sink;

__attribute__((noinline)) static long leaf(long number)
{
    return number * sink;
}

__attribute__((noinline)) static long with_array(long count)
{
    volatile long values[count];
    for (long i = 0; i < count; i++)
        values[i] = leaf(i);
    return values[count - 1];
}

__attribute__((noinline)) void walk(long count)
{
    struct timespec now;
    long first = leaf(count);
    long second = with_array(count);
    clock_getres(CLOCK_REALTIME, &now);
    sink = first + second + count + now.tv_sec;
}

__attribute__((noinline)) void walked(void)
{
    sink++;
}

int main(int argc, char **argv)
{
    (void)argv;
    walk(argc + 1);
    walked();
    return 0;
}
