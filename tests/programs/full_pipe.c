/* Blocks in a write that has moved nothing yet, until a line of input comes. Then checks it. */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "ready.h"

static char sent[4096], received[4096];
static int ends[2];

static void *drain(void *argument)
{
    getchar();
    for (int round = 0; round < 2; round++)
        if (read(ends[0], received, sizeof received) != sizeof received)
            _exit(2);
    _exit(memcmp(sent, received, sizeof sent) != 0);
    return argument;
}

int main(void)
{
    for (size_t i = 0; i < sizeof sent; i++)
        sent[i] = (char)(i + 1);
    if (pipe(ends) != 0 || fcntl(ends[1], F_SETPIPE_SZ, sizeof sent) != sizeof sent ||
        write(ends[1], sent, sizeof sent) != sizeof sent)
        return 3;
    pthread_create(&(pthread_t){ 0 }, NULL, drain, NULL);
    announce_ready();
    if (write(ends[1], sent, sizeof sent) == sizeof sent)
        pause();
    return 4;
}
