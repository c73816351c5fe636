/* relayed THREADS [FILE]: the same run every time, with much for a debugger to look at. FILE is
 * mapped twice, shared and private. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ready.h"

enum {
    MAX_THREADS = 64,
    NODE_COUNT = 100
};

struct node {
    long number;
    char *name;
    struct node *next;
    char padding[1500];
};

struct node *list;
volatile long counter, ticks;
volatile int *shared, *private_copy;
__thread long own_number;
static atomic_int tids[MAX_THREADS];

static long descend(long depth, const char *name)
{
    char label[100] = "level ";
    label[6] = (char)('0' + depth);
    if (depth > 0)
        return descend(depth - 1, name) + label[0];
    tids[own_number] = (int)syscall(SYS_gettid);
    for (;;)
        pause();
}

static void *work(void *node)
{
    own_number = ((struct node *)node)->number;
    descend(9, ((struct node *)node)->name);
    return NULL;
}

static int is_asleep(int tid)
{
    char text[512];
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", tid);
    int fd = open(text, O_RDONLY);
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    return strstr(text, ") S ") != NULL;
}

static void start_threads(long count)
{
    for (struct node *node = list; node->number < count; node = node->next) {
        pthread_create(&(pthread_t){ 0 }, NULL, work, node);
        while (!is_asleep(tids[node->number]))
            usleep(100);
    }
}

static void make_list(void)
{
    for (long number = NODE_COUNT; number-- > 0;) {
        struct node *node = calloc(1, sizeof *node);
        node->name = calloc(1, 2000);
        sprintf(node->name, "node %ld", number);
        node->number = number;
        node->next = list;
        list = node;
    }
}

long bump(long by)
{
    counter += by;
    return counter;
}

static void on_signal(int number)
{
    counter += number;
}

void rounds(void)
{
    for (long round = 0; round < 10; round++) {
        list->number = round; /* first line of a round */
        counter++;
        bump(round);
    }
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
}

int main(int argc, char **argv)
{
    int fd = argc > 2 ? open(argv[2], O_RDONLY) : -1;
    shared = mmap(NULL, sizeof *shared, PROT_READ, MAP_SHARED, fd, 0);
    private_copy = mmap(NULL, sizeof *private_copy, PROT_READ, MAP_PRIVATE, fd, 0);
    make_list();
    start_threads(strtol(argv[1], NULL, 10));
    rounds();
    announce_ready();
    for (;; usleep(100))
        ticks++;
}
