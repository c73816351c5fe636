/* Answers each line of its input with the line's number and text, so that a test can see that it
 * still runs. Exits with the count. */
#include "ready.h"

int lines_seen;

__attribute__((noinline)) void answer(const char *line)
{
    printf("%d %s", ++lines_seen, line);
    fflush(stdout);
}

int main(void)
{
    char line[256];
    announce_ready();
    while (fgets(line, sizeof line, stdin))
        answer(line);
    return lines_seen;
}
