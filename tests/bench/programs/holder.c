/* holder FILE: keeps a copy of the file in its own memory, and says where. It also says where it
 * has a long run of code, for breakpoints. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void long_function(void)
{
    __asm__ volatile(".rept 65536; nop; .endr");
}

int main(int argc, char **argv)
{
    int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    if (size < 0)
        return 1;
    char *copy = malloc(size + 1);
    if (pread(fd, copy, size, 0) == size) {
        printf("ready %p %p\n", copy, (void *)long_function);
        fflush(stdout);
        getchar();
    }
    free(copy);
    return 0;
}
