/* Code with no unused bytes after it, although the file's first code segment ends in its page.
 *
 * With segments.ld, work() and neighbour() are in a second segment. With an argument, the program
 * maps its own file again and runs work() there. It prints a sum for each byte of its input. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

extern char __executable_start[], etext[]; /* NOLINT(bugprone-reserved-identifier) */

__attribute__((section(".far"))) long neighbour(long n)
{
    return n * 1000003 + 7;
}

__attribute__((section(".far"))) long work(long n)
{
    return n + 1;
}

int main(int argc, char **argv)
{
    char *image = __executable_start;
    if (argc > 1)
        image = mmap(NULL, etext - __executable_start, PROT_READ | PROT_EXEC, MAP_PRIVATE,
                     open(argv[0], O_RDONLY), 0);
    long (*call)(long) = (void *)(image + ((char *)work - __executable_start));
    printf("ready %p\n", image);
    for (long n = 0; fflush(stdout) == 0 && getchar() != EOF; n++) {
        long first = call(n);
        printf("%ld\n", first + neighbour(n));
    }
    return 0;
}
