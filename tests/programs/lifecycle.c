/* Births and deaths of threads and processes. The argument names the scene. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ready.h"
#include "syscall_site.h"

enum {
    CHILDREN = 8
};

volatile int watched, visits;
static pthread_t leader;
static char *self;
static int ends[2];

__attribute__((noinline)) void visit(void)
{
    visits++;
}

static void *visit_and_write(void *unused)
{
    visit();
    watched = 1;
    return unused;
}

static int start_threads(void)
{
    pthread_t threads[CHILDREN];
    for (int i = 0; i < CHILDREN; i++)
        pthread_create(&threads[i], NULL, visit_and_write, NULL);
    for (int i = 0; i < CHILDREN; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

static int count_healthy(void)
{
    int healthy = 0;
    for (int status; wait(&status) > 0;)
        healthy += status == 0;
    return healthy;
}

static void *fork_visitor(void *unused)
{
    if (fork() == 0) {
        visit_and_write(NULL);
        _exit(0);
    }
    return unused;
}

/* Exits with the number of children that were unharmed. */
static int fork_children(void)
{
    pthread_t threads[CHILDREN];
    for (int i = 0; i < CHILDREN; i++)
        pthread_create(&threads[i], NULL, fork_visitor, NULL);
    for (int i = 0; i < CHILDREN; i++)
        pthread_join(threads[i], NULL);
    return count_healthy();
}

static int vfork_child(void)
{
    /* NOLINTBEGIN(clang-analyzer-*,bugprone-*): to run in the parent's memory is the point. */
    if (vfork() == 0) {
        visit();
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-*,bugprone-*) */
    int healthy = count_healthy();
    visit();
    return 10 * healthy + visits;
}

static void *outlive_leader(void *unused)
{
    pthread_join(leader, NULL);
    announce_ready();
    getchar();
    visit();
    execl(self, self, "after-exec", NULL);
    return unused;
}

static int leave_thread_to_exec(void)
{
    pthread_t thread;
    leader = pthread_self();
    pthread_create(&thread, NULL, outlive_leader, NULL);
    pthread_exit(NULL);
}

static int after_exec(void)
{
    return 9;
}

/* The main thread's read, at syscall_site, needs this thread to run. */
static void *feed_reader(void *unused)
{
    while (!watched)
        continue;
    usleep(1000); /* Only makes it likelier that the reader blocks. */
    return write(ends[1], "x", 1) == 1 ? unused : NULL;
}

static int read_from_sibling(void)
{
    pthread_t thread;
    char byte;
    if (pipe(ends) != 0)
        return 1;
    pthread_create(&thread, NULL, feed_reader, NULL);
    watched = 1;
    return raw_syscall(ends[0], (long)&byte, 1, SYS_read) == 1 ? byte : 1;
}

static int outlive_parent(void *unused)
{
    (void)unused;
    visit();
    watched = 1;
    while (getppid() == ends[0])
        sched_yield();
    visit();
    return write(STDOUT_FILENO, "clone is fine\n", 14) < 0;
}

/* The child shares memory, but is a process of its own. */
static int clone_bare(void)
{
    static _Alignas(16) char stack[65536];
    ends[0] = getpid();
    clone(outlive_parent, stack + sizeof stack, CLONE_VM, NULL);
    while (!watched)
        sched_yield();
    return 0;
}

/* Exits with 1 if a SIGINT ever comes. */
static int wait_with_signalfd(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    struct signalfd_siginfo info;
    announce_ready();
    getchar();
    return read(fd, &info, sizeof info) > 0;
}

static void count_signal(int number)
{
    visits += number;
}

/* Exits with the sum of the numbers of the signals that it caught. */
static int sum_signals(void)
{
    signal(SIGUSR1, count_signal);
    signal(SIGUSR2, count_signal);
    announce_ready();
    getchar();
    return visits;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } scenes[] = {
        { "threads", start_threads },
        { "forks", fork_children },
        { "vfork", vfork_child },
        { "bare-clone", clone_bare },
        { "leader-exits", leave_thread_to_exec },
        { "after-exec", after_exec },
        { "read-from-sibling", read_from_sibling },
        { "signalfd", wait_with_signalfd },
        { "sum-signals", sum_signals },
    };
    self = argv[0];
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof scenes[0]; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0)
            return scenes[i].run();
    }
    return 2;
}
