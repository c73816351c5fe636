/* Works once for each line of input, and then allocates a megabyte. With an argument, it locks all
 * its memory first. */
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "ready.h"

__attribute__((noipa)) void work(const char *line)
{
    fputs(line, stdout);
}

int main(int argc, char **argv)
{
    if (argc > 1 && mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        return 2;
    announce_ready();
    for (char line[8]; fgets(line, sizeof line, stdin);)
        work(line);
    void *volatile block = malloc(1 << 20);
    bool has_failed = !block;
    free(block);
    return has_failed;
}
