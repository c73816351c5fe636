/* crashes HOW: ends in that way when it has read a line. A second thread does it. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ready.h"

struct order {
    int id;
    const char *item;
};

static const char *how;
static sigjmp_buf recovery;

static int is(const char *name)
{
    return !strcmp(how, name);
}

static void handle(int signal)
{
    if (is("recover"))
        siglongjmp(recovery, 1);
    write(STDOUT_FILENO, "handled\n", 8);
    if (is("exit"))
        _exit(42);
    sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
    raise(signal);
}

__attribute__((noinline)) void ship(struct order *order, volatile int *slot)
{
    *slot = order->id;
    puts(order->item);
    free(order); /* Keeps it in a register until after the fault. */
}

static void *work(void *argument)
{
    struct order *order = malloc(sizeof *order);
    *order = (struct order){ 77, strdup("anvil") };
    if (is("abort"))
        abort();
    if (!is("none") && !sigsetjmp(recovery, 1))
        ship(order, (int *)argument + 4);
    exit(3);
}

int main(int argc, char **argv)
{
    how = argv[argc - 1];
    if (is("recover") || is("exit") || is("reraise"))
        sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = handle, .sa_flags = SA_NODEFER },
                  NULL);
    announce_ready();
    getchar();
    if (is("child") && fork() == 0)
        execl(argv[0], argv[0], "fault", NULL);
    int status;
    if (is("child") && wait(&status) > 0)
        return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
}
