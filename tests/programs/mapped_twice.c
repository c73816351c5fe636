/* Maps a function's page again, and spins in it there. */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ready.h"

extern const char __executable_start[];

__attribute__((noipa, aligned(256))) void spin(volatile int *turns)
{
    for (;;)
        ++*turns;
}

int main(void)
{
    uintptr_t offset = (uintptr_t)spin - (uintptr_t)__executable_start, size = getpagesize();
    char *page = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE,
                      open("/proc/self/exe", O_RDONLY), offset & -size);
    announce_ready();
    ((void (*)(volatile int *))(page + offset % size))(&(int){ 0 });
}
