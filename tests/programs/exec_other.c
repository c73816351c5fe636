/* Becomes the program that its arguments name. Without any, it faults at address 0x1234. */
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc > 1)
        execv(argv[1], argv + 1);
    return *(volatile int *)0x1234;
}
