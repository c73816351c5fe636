/* For each line of input, queues three real-time signals to itself, takes them, and prints their
 * values in the order in which they came. */
#include <signal.h>

#include "ready.h"

static volatile int order;

static void note(int number, siginfo_t *info, void *context)
{
    order = 10 * order + info->si_value.sival_int;
}

int twice(int number)
{
    return 2 * number;
}

int main(void)
{
    sigset_t queued;
    sigemptyset(&queued);
    sigaddset(&queued, SIGRTMIN);
    sigaction(SIGRTMIN, &(struct sigaction){ .sa_sigaction = note, .sa_flags = SA_SIGINFO }, NULL);
    announce_ready();
    for (char line[8]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        sigprocmask(SIG_BLOCK, &queued, NULL);
        for (int value = 1; value <= 3; value++)
            sigqueue(getpid(), SIGRTMIN, (union sigval){ value });
        sigprocmask(SIG_UNBLOCK, &queued, NULL);
        printf("order %d\n", order);
    }
}
