/* Threads that call one function as fast as they can, and check what it returns. Each line of stdin
 * is a command. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ready.h"

enum {
    THREAD_COUNT = 2,
    BURST_SIZE = 6000,
};

static volatile long rare = 1, calls;
static volatile int ends;
const char *label = "job";

__attribute__((noinline)) long work(long job)
{
    long doubled = job * 2;
    __asm__ volatile("" : "+r"(doubled));
    return doubled + 1;
}

static void check(long job)
{
    if (work(job) != 2 * job + 1)
        abort();
}

static void *spin(void *unused)
{
    for (long job = 1; !ends; job++, calls++)
        check(job);
    return unused;
}

static void run_child(pid_t child)
{
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        abort();
}

static void obey(const char *command, char *program)
{
    static pthread_t threads[THREAD_COUNT];
    pid_t child = -1;
    for (int i = 0; !strcmp(command, "spin") && i < THREAD_COUNT; i++)
        pthread_create(&threads[i], NULL, spin, NULL);
    for (long until = calls + 100000; !strcmp(command, "wait") && calls < until;)
        sched_yield();
    for (int i = 0; !strcmp(command, "burst") && i < BURST_SIZE; i++)
        check(i);
    if (!strcmp(command, "rare"))
        check(-rare++);
    if (!strcmp(command, "isolate") && unshare(CLONE_NEWPID) != 0)
        abort();
    if (!strcmp(command, "fork") && (child = fork()) == 0) {
        check(-100);
        execl(program, program, "-101", (char *)NULL);
    }
    if (!strcmp(command, "spawn"))
        posix_spawn(&child, program, NULL, NULL, (char *[]){ program, "-200", NULL }, environ);
    if (!strcmp(command, "vfork") && (child = vfork()) == 0)
        _exit(0);
    if (!strcmp(command, "hand") && fork() != 0) /* The child reads the next commands. */
        _exit(wait(NULL) < 0);
    if (child != -1)
        run_child(child);
    if (!strcmp(command, "daemon") && fork() != 0)
        _exit(0);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        check(strtol(argv[1], NULL, 10));
        return 0;
    }
    announce_ready();
    for (char command[32]; scanf("%31s", command) == 1;) {
        obey(command, argv[0]);
        printf("did %s %d\n", command, getpid());
        fflush(stdout);
    }
    ends = 1;
    return 0;
}
