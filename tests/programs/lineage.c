/* lineage NAME: a parent with a child and a grandchild, all of that name, and with lists to walk.
 * A second thread of the parent counts. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "ready.h"

struct node {
    long id;
    struct node *next;
};

int generation;
struct node nodes[3] = { { 1, nodes + 1 }, { 2, nodes + 2 }, { 3, NULL } }, *head = nodes;
struct node ring[2] = { { 1, ring + 1 }, { 2, ring } };
struct node broken = { 1, (struct node *)8 };
volatile long counter;

static void *count(void *argument)
{
    for (;; usleep(100))
        counter++;
    return argument;
}

int main(int argc, char **argv)
{
    prctl(PR_SET_NAME, argv[argc - 1]);
    while (generation < 2 && fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        generation++;
    }
    if (generation == 0)
        pthread_create(&(pthread_t){ 0 }, NULL, count, NULL);
    if (generation == 2)
        announce_ready();
    for (;;)
        pause();
}
