/* Makes the one wait that its argument names, and says how that has ended. SIGALRM is to end it.
 * With a second argument, a seccomp filter kills it for an mmap. */
#define _GNU_SOURCE 1
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ready.h"

int answer = 42;

int twice(int number)
{
    return 2 * number;
}

int nap(void)
{
    return usleep(1);
}

static void do_nothing(int number)
{
}

static void forbid_mmap(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, code });
}

static long wait_in(const char *name)
{
    sigset_t none, alarm;
    sigemptyset(&none);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    if (!strcmp(name, "read"))
        return read(STDIN_FILENO, &(char){ 0 }, 1);
    if (!strcmp(name, "poll"))
        return poll(NULL, 0, 3600 * 1000);
    if (!strcmp(name, "usleep"))
        return usleep(3600U * 1000 * 1000);
    if (!strcmp(name, "epoll_wait"))
        return epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    return sigsuspend(&none);
}

int main(int argc, char **argv)
{
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
    announce_ready();
    if (argc > 2)
        forbid_mmap();
    long result = wait_in(argv[1]);
    printf("ended with %ld %s\n", result, result < 0 && errno == EINTR ? "EINTR" : "");
}
