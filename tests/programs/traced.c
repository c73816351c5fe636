/* For each line of input, "THREADS CALLS", every thread calls visit() with 0 to CALLS - 1. */
#include <pthread.h>

#include "ready.h"

struct item {
    int weight;
    const char *label;
    struct item *next;
};

struct item item = { 0, "first", NULL };
int never_collected = 5;
static int calls;

__attribute__((noinline)) int visit(int n)
{
    int twice = 2 * n;
    item.weight = n;
    return twice; /* traced line */
}

__attribute__((noinline)) void round_over(void)
{
    puts("round over");
    fflush(stdout);
}

static void *work(void *unused)
{
    for (int n = 0; n < calls; n++)
        visit(n);
    return NULL;
}

int main(void)
{
    announce_ready();
    pthread_t threads[16];
    for (int count; scanf("%d %d", &count, &calls) == 2 && count <= 16;) {
        for (int i = 0; i < count; i++)
            pthread_create(&threads[i], NULL, work, NULL);
        for (int i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
        round_over();
    }
    return 0;
}
