/* A little of everything that a debugger must follow; the first argument chooses. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ready.h"

enum {
    THREAD_COUNT = 8,
    VISITS = 5
};

volatile int total;
static pthread_barrier_t gate;

int square(int x)
{
    return x * x;
}

void visit(int round)
{
    __atomic_add_fetch(&total, round, __ATOMIC_SEQ_CST);
}

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "crew; #1");
    pthread_barrier_wait(&gate);
    for (int round = 0; round < VISITS; round++)
        visit(1);
    return unused;
}

static void run_threads(void)
{
    pthread_t threads[THREAD_COUNT];
    pthread_barrier_init(&gate, NULL, THREAD_COUNT);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
}

static void run_child(pid_t child)
{
    if (child == 0) {
        visit(7);
        _exit(total);
    }
    int status;
    waitpid(child, &status, 0);
    visit(WIFEXITED(status) ? WEXITSTATUS(status) : 100);
}

static void run_library(void)
{
    double (*cube_root)(double) = (double (*)(double))dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt");
    visit((int)cube_root(64));
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "count";
    signal(SIGUSR1, visit);
    for (int round = 1; strcmp(mode, "count") == 0 && round <= VISITS; round++)
        visit(round);
    if (strcmp(mode, "threads") == 0)
        run_threads();
    if (strcmp(mode, "fork") == 0)
        run_child(fork());
    if (strcmp(mode, "spawn") == 0)
        visit(WEXITSTATUS(system("exit 3"))); /* NOLINT(cert-env33-c): it uses vfork. */
    if (strcmp(mode, "exec") == 0)
        execl(argv[0], argv[0], "count", NULL);
    if (strcmp(mode, "library") == 0)
        run_library();
    if (strcmp(mode, "signal") == 0)
        raise(SIGUSR1);
    if (strcmp(mode, "crash") == 0)
        total = *(volatile int *)(long)(argc * 8);
    if (strcmp(mode, "show") == 0)
        printf("%s|%s|%c\n", argv[2], getenv("TOUR"), getchar());
    return total;
}
