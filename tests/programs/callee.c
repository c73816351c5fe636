/* Echoes each byte of its input. A debugger may call held_up(), which returns when told to. */
#include <signal.h>
#include <unistd.h>

#include "ready.h"

static volatile sig_atomic_t released;

static void release(int number)
{
    released = number;
}

int held_up(void)
{
    puts("inside");
    fflush(stdout);
    while (!released)
        usleep(1000);
    puts("leaving");
    return fflush(stdout);
}

int main(void)
{
    signal(SIGUSR1, release);
    announce_ready();
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
        printf("echo %c\n", byte);
        fflush(stdout);
    }
    return 0;
}
