/* hits THREADS FUNCTIONS: times calls to the first FUNCTIONS of hot0 to hot11, beside idle
 * threads. Each is then called once more with -1, the only value that the conditions accept. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static volatile long total;

static __attribute__((noinline)) long add(long n)
{
    return total += n;
}

/* Three shapes, so that the instructions under the breakpoints differ. */
#define HOT(a, b, c)                                \
    static __attribute__((noinline)) void a(long i) \
    {                                               \
        total += i;                                 \
    }                                               \
    static __attribute__((noinline)) void b(long i) \
    {                                               \
        total = add(i) + add(i + 1);                \
    }                                               \
    static __attribute__((noinline)) void c(long i) \
    {                                               \
        if (i & 1)                                  \
            total = i;                              \
    }
HOT(hot0, hot1, hot2)
HOT(hot3, hot4, hot5)
HOT(hot6, hot7, hot8)
HOT(hot9, hot10, hot11)

static void (*volatile functions[])(long) = { hot0, hot1, hot2, hot3, hot4,  hot5,
                                              hot6, hot7, hot8, hot9, hot10, hot11 };

static void *idle(void *barrier)
{
    pthread_barrier_wait(barrier);
    for (;;)
        pause();
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long threads = strtol(argv[1], NULL, 10), count = strtol(argv[2], NULL, 10);
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, threads + 1);
    for (long i = 0; i < threads; i++)
        pthread_create(&(pthread_t){ 0 }, NULL, idle, &barrier);
    pthread_barrier_wait(&barrier);

    long calls = 0;
    double start = now();
    while (now() - start < 0.4) {
        for (long end = calls + calls / 4 + 50; calls < end;) {
            for (long i = 0; i < count; i++)
                functions[i](calls++);
        }
    }
    printf("seconds per call: %g\n", (now() - start) / (double)calls);
    fflush(stdout);
    for (long i = 0; i < count; i++)
        functions[i](-1);
    return 0;
}
