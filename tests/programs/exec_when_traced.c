/* Its last thread execs as soon as the first has a tracer, and so in the middle of an attach. If it
 * gets no turn until the tracer has gone, a line of input has it exec. */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ready.h"

enum {
    THREADS = 400
};

static void *idle(void *unused)
{
    pause();
    return unused;
}

static int leader_is_traced(void)
{
    char text[4096] = "";
    FILE *status = fopen("/proc/self/status", "r");
    if (!status || fread(text, 1, sizeof text - 1, status) == 0)
        abort();
    fclose(status);
    return !strstr(text, "TracerPid:\t0\n");
}

static void *exec_when_traced(void *program)
{
    announce_ready();
    while (!leader_is_traced() && poll(&(struct pollfd){ .events = POLLIN }, 1, 0) == 0)
        continue;
    execl(program, program, "replaced", NULL);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return puts(argv[1]) < 0;
    pthread_t thread;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&thread, NULL, idle, NULL);
    pthread_create(&thread, NULL, exec_when_traced, argv[0]);
    return pthread_join(thread, NULL);
}
