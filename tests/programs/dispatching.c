/* Has the kernel send it SIGSYS, of which it dies, for any system call from outside the C library.
 * With an argument it does so before it is ready, else at the first line of input. */
#define _GNU_SOURCE 1
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "ready.h"

static int spare_libc(struct dl_phdr_info *info, size_t size, void *unused)
{
    static char selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    for (int i = 0; i < info->dlpi_phnum && strstr(info->dlpi_name, "libc.so"); i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON,
                  info->dlpi_addr + segment->p_vaddr, segment->p_memsz, &selector) != 0)
            exit(2);
    }
    return 0;
}

__attribute__((noipa)) void work(const char *line)
{
    fputs(line, stdout);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        dl_iterate_phdr(spare_libc, NULL);
    announce_ready();
    for (char line[8]; fgets(line, sizeof line, stdin); work(line))
        dl_iterate_phdr(spare_libc, NULL);
}
