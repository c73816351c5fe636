/* Data that a debugger reaches in ways particular to ARM. With an argument, it execs that. */
#include <stdint.h>
#include <unistd.h>

__thread int per_thread = 77;
_Alignas(8) volatile char bytes[24];
int plain = 42;
int *tagged;

__attribute__((noinline)) double scale(double factor)
{
    return factor * 2;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return execv(argv[1], argv + 1);
    uint64_t tag = sizeof tagged == 8 ? UINT64_C(0xa5) << 56 : 0;
    tagged = (int *)(uintptr_t)((uintptr_t)&plain | tag);
    int result = (int)scale(1.5);
    bytes[2] = 1; /* Beside the watched bytes. */
    bytes[9] = 2;
    *(volatile int *)&plain = 43; /* QEMU lets a tagged store pass a watchpoint. */
    return result;
}
