/* Runs a table of blocking calls, each in a thread of its own, and prints "NAME: right" as each
 * returns; a wrong result ends the program. With the argument "filtered", restart_syscall is fatal.
 *
 * It obeys one letter at a time from stdin, and answers each with the line "done":
 *   t  calls tick(), which is there to be probed
 *   i  sends every waiter a signal that the program ignores
 *   a  lets each transfer advance a little
 *   f  lets each call finish */
#pragma once

#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

struct waiter {
    const char *name;
    void (*prepare)(struct waiter *);
    long (*call)(struct waiter *); /* As the C library returns it: -1 and errno for a failure. */
    void (*finish)(struct waiter *);
    long expected;  /* A count, or an error's number negated. */
    long timed_out; /* Likewise, if its time runs out. */

    int near, far; /* The waiter's descriptor, and the main thread's. */
    size_t moved;
    _Atomic bool may_finish, has_returned;
    pthread_t thread;
};

/* The including file's. */
static long make_call(struct waiter *waiter);
static void advance(struct waiter *waiter);

int ticks;

__attribute__((noinline)) void tick(void)
{
    __asm__ volatile("" : : "r"(++ticks) : "memory");
}

/* For a debugger to call. It makes the kernel forget how to resume an earlier sleep. */
__attribute__((used)) void nap(void)
{
    usleep(1);
}

#define MUST(call) must((long)(call), #call)

static long must(long result, const char *what)
{
    if (result == -1)
        err(2, "%s", what);
    return result;
}

#define fail(waiter, format, ...) errx(1, "%s " format, (waiter)->name, __VA_ARGS__)

static void set_ends(struct waiter *waiter, int near, int far)
{
    waiter->near = near;
    waiter->far = far;
}

static void open_unix(struct waiter *waiter)
{
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    set_ends(waiter, ends[0], ends[1]);
}

/* Small buffers keep a transfer of a megabyte from fitting in them. */
static int tcp_socket(void)
{
    int fd = (int)MUST(socket(AF_INET, SOCK_STREAM, 0)), size = 1 << 16;
    MUST(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof size));
    MUST(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof size));
    return fd;
}

static void open_listener(struct waiter *waiter)
{
    struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    set_ends(waiter, tcp_socket(), tcp_socket());
    MUST(bind(waiter->near, (struct sockaddr *)&address, sizeof address));
    MUST(listen(waiter->near, 1));
}

static void connect_to_listener(struct waiter *waiter)
{
    struct sockaddr_in address;
    socklen_t size = sizeof address;
    MUST(getsockname(waiter->near, (struct sockaddr *)&address, &size));
    MUST(connect(waiter->far, (struct sockaddr *)&address, size));
}

static void open_tcp(struct waiter *waiter)
{
    open_listener(waiter);
    connect_to_listener(waiter);
    waiter->near = (int)MUST(accept(waiter->near, NULL, NULL));
}

static bool has_argument(char **argv, const char *word)
{
    while (*++argv && strcmp(*argv, word) != 0)
        continue;
    return *argv;
}

static void forbid_restart_syscall(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_restart_syscall, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ COUNT_OF(code), code }));
}

static long result_of(struct waiter *waiter)
{
    long result = waiter->call(waiter);
    return result < 0 ? -errno : result;
}

static void *run_waiter(void *argument)
{
    struct waiter *waiter = argument;
    long result = make_call(waiter);
    waiter->has_returned = true;
    if (result != waiter->expected)
        fail(waiter, "returned %ld, not %ld", result, waiter->expected);
    dprintf(STDOUT_FILENO, "%s: right\n", waiter->name);
    return NULL;
}

static void obey(int letter, struct waiter *waiter)
{
    waiter->may_finish = letter == 'f';
    if (letter == 'i')
        pthread_kill(waiter->thread, SIGCHLD);
    else if (letter == 'a')
        advance(waiter);
    else if (letter == 'f')
        waiter->finish(waiter);
}

static int run_waiters(struct waiter *waiters, size_t count, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    if (has_argument(argv, "filtered"))
        forbid_restart_syscall();
    for (size_t i = 0; i < count; i++) {
        set_ends(&waiters[i], -1, -1);
        if (waiters[i].prepare)
            waiters[i].prepare(&waiters[i]);
    }
    for (size_t i = 0; i < count; i++)
        pthread_create(&waiters[i].thread, NULL, run_waiter, &waiters[i]);
    dprintf(STDOUT_FILENO, "ready %zu\n", count);
    for (int letter; (letter = getchar()) != EOF; dprintf(STDOUT_FILENO, "done\n")) {
        if (letter == 't')
            tick();
        for (size_t i = 0; i < count; i++)
            obey(letter, &waiters[i]);
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(waiters[i].thread, NULL);
    return 0;
}
