/* Keeps secrets out of core files: on the heap, in a global, and beside a futex. */
#define _GNU_SOURCE 1
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ready.h"

enum {
    PAGE = 1 << 16
};

struct vault {
    int lock;
    char text[32];
} *vault;

_Alignas(PAGE) char key[PAGE] = "initial";
char *note;
int large[4 << 20];

/* Spelled a letter at a time, so that no register or stack holds a copy. */
static void write_upper(volatile char *to, const volatile char *from)
{
    for (; *from; from++)
        *to++ = *from - 'a' + 'A';
}

int main(void)
{
    note = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    vault = (struct vault *)(note + PAGE);
    if (madvise(vault, PAGE, MADV_DONTDUMP) || madvise(key, PAGE, MADV_DONTDUMP))
        return 1;
    write_upper(note, "public");
    write_upper(vault->text, "swordfish");
    write_upper(key, "swordfish");
    large[3 << 20] = 7;
    announce_ready();
    for (;;)
        syscall(SYS_futex, &vault->lock, FUTEX_WAIT, 0, NULL);
}
