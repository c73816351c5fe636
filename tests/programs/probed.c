/* Functions to probe. Runs the scenario that each argument names, or else each line of stdin. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ready.h"

#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

enum {
    THREADS = 8,
    CALLS = 1000
};

struct pair {
    int number;
    double half;
};

volatile int sink;
static volatile int three = 3;

OPAQUE void consume(int number)
{
    sink = number;
}

OPAQUE double price(int quantity, double unit, const char *item)
{
    consume(item[0]);

    /* A line without code. */
    consume(quantity); /* The second statement. */
    return quantity * unit;
}

OPAQUE struct pair make_pair(int number)
{
    return (struct pair){ number, number / 2.0 };
}

OPAQUE int factorial(int n)
{
    int rest = n > 1 ? factorial(n - 1) : 1;
    consume(rest);
    return n * rest;
}

static void calls(void)
{
    for (int i = 1; i <= three; i++)
        sink = (int)price(i, 1.5, i == 2 ? "pear" : "apple");
    sink = make_pair(three).number + factorial(three + 1);
}

static inline __attribute__((always_inline)) void tally(int amount)
{
    consume(amount);
    consume(amount + 1);
}

OPAQUE void inlines(void)
{
    tally(three);
    tally(three + 10);
#pragma GCC unroll 4
    for (int i = 0; i < three * 3; i++)
        tally(100 + i);
}

/* gcc splits off the slow path as guarded.part.0, and inlines the test. */
int guarded(int key)
{
    if (__builtin_expect(key < 10, 1))
        return 0;
    for (int i = 0; i < three; i++)
        printf("%.0d%.0d", key * 0, i * 0);
    printf("%.0d%.0s", sink * 0, "one");
    printf("%.0d%.0s", three * 0, "two");
    printf("%.0d%.0s", sink * 0, "three");
    return key + sink * 0;
}

/* gcc drops `factor` in a clone. */
static __attribute__((noinline)) int scaled(int number, int factor)
{
    consume(number);
    return number * factor;
}

static void pieces(void)
{
    int (*volatile pointer)(int) = guarded;
    sink = pointer(three) + pointer(three + 20);
    sink = guarded(three + 30);
    sink = scaled(three, 7) + scaled(three + 1, 7);
}

static inline __attribute__((always_inline)) int bumped(int step)
{
    step += 5;
    step *= 2; /* Doubled. */
    return step;
}

/* Optimised, these statements have no instructions of their own. */
OPAQUE int folded(int step)
{
    step += 100;
    step += 1000; /* Raised. */
    return bumped(step);
}

static void folds(void)
{
    sink = folded(three);
}

OPAQUE void count_down(volatile int *turns)
{
    do
        --*turns;
    while (*turns > 0);
}

static void loops(void)
{
    for (int i = 0; i < three; i++)
        count_down(&(int){ 5 });
}

static jmp_buf landing;

OPAQUE void maybe_jump(int turn)
{
    if (turn % 2)
        longjmp(landing, 1);
}

/* A longjmp goes on at the very address that the call would return to. */
static void jumps(void)
{
    for (volatile int turn = 0; turn < 5; turn++)
        if (!setjmp(landing))
            maybe_jump(turn);
}

OPAQUE void forgetful(int ticket, int depth);
static void (*volatile indirect)(int, int) = forgetful;

OPAQUE void forgetful(int ticket, int depth)
{
    consume(ticket);
    if (depth)
        indirect(sink + 1, depth - 1);
    consume(0);
    consume(-1); /* The ticket is long gone. */
    sink = 0;
}

static void entries(void)
{
    indirect(three * 100, 1);
}

static void on_alarm(int number)
{
    sink = number;
}

static void *storm_thread(void *first)
{
    for (int i = (int)(long)first; i < (int)(long)first + CALLS; i++)
        sink = (int)price(i, i + 0.25, "storm");
    return NULL;
}

static void storm(void)
{
    pthread_t threads[THREADS];
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, storm_thread, (void *)(i * CALLS));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

static void forks(void)
{
    int status;
    if (fork() == 0)
        _exit((int)price(7, 1, "child"));
    wait(&status);
    printf("child %d, system %d\n", WEXITSTATUS(status), system("exit 0"));
    sink = (int)price(8, 1, "parent");
}

static void plugin(void)
{
    void *library = dlopen(getenv("PLUGIN"), RTLD_NOW);
    int (*work)(int) = (int (*)(int))dlsym(library, "plugin_work");
    sink = work(sink = three);
    dlclose(library);
}

static void measures(void)
{
    static const char *volatile text = "measured";
    sink = (int)strlen(text);
}

static void again(void)
{
    execl("/proc/self/exe", "probed", "calls", "entries", (char *)NULL);
}

static void run(const char *name)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = { { "calls", calls },      { "inlines", inlines }, { "pieces", pieces },
                      { "loops", loops },      { "jumps", jumps },     { "entries", entries },
                      { "storm", storm },      { "forks", forks },     { "plugin", plugin },
                      { "again", again },      { "abort", abort },     { "folds", folds },
                      { "measures", measures } };
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (!strcmp(name, scenarios[i].name))
            scenarios[i].run();
    printf("did %s\n", name);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        run(argv[i]);
    if (argc == 1)
        announce_ready();
    for (char name[32]; argc == 1 && scanf("%31s", name) == 1;)
        run(name);
    return 5;
}
