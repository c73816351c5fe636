/* Leaks after a line of input, while a second thread sleeps. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "ready.h"

static void *volatile kept;

static void *doze(void *unused)
{
    int fd = epoll_create1(0);
    for (;;)
        epoll_wait(fd, &(struct epoll_event){ 0 }, 1, -1);
    return unused;
}

int main(void)
{
    pthread_create(&(pthread_t){ 0 }, NULL, doze, NULL);
    announce_ready();
    getchar();
    for (int i = 0; i < 10; i++)
        kept = malloc(77);
}
