/* unforeseen lazy: has memory that it never touches, and exits with how many pages are resident.
 * unforeseen shared: has a child in its own address space, which no tracer hears of. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    PAGE_COUNT = 64
};

char *lazy;
volatile long ticks;

void look(char *pointer)
{
    (void)pointer;
}

static int count_resident_pages(void)
{
    size_t page = (size_t)getpagesize(), size = PAGE_COUNT * page;
    char *guarded = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    lazy = guarded + page;
    mprotect(lazy, size, PROT_READ | PROT_WRITE);
    look(lazy + size / 2);

    unsigned char resident[PAGE_COUNT];
    mincore(lazy, size, resident);
    int count = 0;
    for (int i = 0; i < PAGE_COUNT; i++)
        count += resident[i] & 1;
    return count;
}

static int tick(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;; usleep(100))
        ticks++;
    return 0;
}

int main(int argc, char **argv)
{
    static _Alignas(16) char stack[1 << 16];
    if (argc > 1 && strcmp(argv[1], "lazy") == 0)
        return count_resident_pages();
    clone(tick, stack + sizeof stack, CLONE_VM | CLONE_UNTRACED | SIGCHLD, NULL);
    while (!ticks)
        usleep(100);
    look(NULL);
    return 0;
}
