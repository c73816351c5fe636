/* One thread, in a wait that a stop would end. It says how that wait has ended. */
#include <stdio.h>
#include <sys/epoll.h>

#include "ready.h"

__attribute__((noinline)) void woken(int result)
{
    printf("woken %d\n", result);
}

int main(void)
{
    struct epoll_event event = { .events = EPOLLIN };
    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, 0, &event);
    announce_ready();
    woken(epoll_wait(poller, &event, 1, 600000));
    return 0;
}
