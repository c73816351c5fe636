/* service THREADS DEPTH [LIBRARY...]: threads that wait DEPTH calls deep, each call with an inlined
 * frame. The main thread watches the clock, and answers each line of input with its longest stall
 * since the one before. */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct request {
    long id;
    double price;
    const char *name;
};

static pthread_barrier_t barrier;
static volatile long total;

static long descend(long depth, const struct request *parent);

static inline __attribute__((always_inline)) long forward(long depth, const struct request *request)
{
    long result = descend(depth - 1, request);
    total += result;
    return result + request->id;
}

static __attribute__((noinline)) long descend(long depth, const struct request *parent)
{
    struct request request = { parent->id + 1, parent->price * 1.001, parent->name };
    if (depth > 1)
        return forward(depth, &request) + depth;
    pthread_barrier_wait(&barrier);
    while (total >= 0)
        pause();
    return 0;
}

static void *work(void *depth)
{
    total = descend(*(long *)depth, &(struct request){ 0, 1.5, "order" });
    return NULL;
}

__attribute__((noinline)) void answer(double stall)
{
    printf("longest stall: %g\n", stall);
    fflush(stdout);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void watch_clock(void)
{
    double last = now(), longest = 0;
    for (char byte;;) {
        int ready = poll(&(struct pollfd){ .events = POLLIN }, 1, 1);
        double time = now();
        longest = time - last > longest ? time - last : longest;
        last = time;
        if (ready <= 0)
            continue;
        if (read(STDIN_FILENO, &byte, 1) != 1)
            return;
        answer(longest);
        longest = 0;
    }
}

char *heap; /* Of HEAP_SIZE bytes, if the environment has that. */

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    long threads = strtol(argv[1], NULL, 10), depth = strtol(argv[2], NULL, 10);
    for (int i = 3; i < argc; i++) {
        if (!dlopen(argv[i], RTLD_NOW))
            return 1;
    }
    const char *heap_size = getenv("HEAP_SIZE");
    if (heap_size) {
        size_t size = strtoul(heap_size, NULL, 10);
        heap = malloc(size);
        if (!heap)
            return 1;
        memset(heap, 1, size);
    }
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 65536 + 256 * depth);
    pthread_barrier_init(&barrier, NULL, threads + 1);
    for (long i = 0; i < threads; i++) {
        if (pthread_create(&(pthread_t){ 0 }, &attributes, work, &depth))
            return 1;
    }
    pthread_barrier_wait(&barrier);
    puts("ready");
    fflush(stdout);
    watch_clock();
    return 0;
}
