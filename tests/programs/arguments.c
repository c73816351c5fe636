/* Prints what it was started with. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char directory[4096];
    for (int i = 1; i < argc; i++)
        printf("argument <%s>\n", argv[i]);
    printf("variable <%s>\n", getenv("GREETING") ? getenv("GREETING") : "unset");
    printf("directory <%s>\n", getcwd(directory, sizeof directory));
    printf("randomized <%d>\n", !(personality(0xffffffff) & ADDR_NO_RANDOMIZE));
    return 0;
}
