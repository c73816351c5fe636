/* Things to step through. Its first argument says what it does. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "ready.h"

#define SEPARATE __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

int triple(int number); /* In a library. */

volatile int sink, ticks;
static jmp_buf back;

SEPARATE static int gcd(int a, int b)
{
    while (b != 0) {
        int rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

SEPARATE static int classify(int number)
{
    switch (number % 4) {
    case 0:
        return gcd(number, 12);
    case 1:
        number *= 2;
        break;
    default:
        if (number > 5)
            number--;
        else
            number++;
    }
    return number;
}

SEPARATE static void wander(void)
{
    int total = 0; /* wander begins */
    for (int i = 0; i < 80; i++) {
        if (i == 3)
            continue;
        total += classify(i) + gcd(i, 4);
        do
            total /= 2;
        while (total > 9);
    }
    sink = total;
}

SEPARATE static int factorial(int n)
{
    if (n < 2)
        return 1;
    sink = factorial(n - 1); /* recurses */
    return n * sink;         /* has recursed */
}

INLINED void inner(int value)
{
    sink = value;     /* inner first */
    sink = value + 1; /* inner second */
}

INLINED void outer(int value)
{
    sink = value;     /* outer first */
    inner(value * 2); /* outer calls */
    sink = value + 2; /* outer last */
}

SEPARATE static void inlines(int value)
{
    sink = 1;         /* before inlined */
    outer(value);     /* first inlined */
    sink = 2;         /* between inlined */
    outer(value + 1); /* second inlined */
    sink = 3;         /* after inlined */
}

SEPARATE static void library(void)
{
    sink = triple(1); /* binds */
    sink = triple(2); /* is bound */
    sink = 0;
}

SEPARATE static void jump(void)
{
    longjmp(back, 1);
}

SEPARATE static void jumps(void)
{
    if (setjmp(back) == 0)
        jump(); /* never returns */
    sink = 4;   /* has jumped */
}

SEPARATE static void spin(void)
{
    for (int i = 0; i < 20000; i++)
        sink = i;
}

static void *work(void *unused)
{
    for (;;) {
        spin();    /* work first */
        sink = 5;  /* work second */
        gcd(9, 6); /* work third */
    }
    return unused;
}

static void on_tick(int number)
{
    ticks += number == SIGALRM;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "ticks")) {
        signal(SIGALRM, on_tick);
        setitimer(ITIMER_REAL, &(struct itimerval){ { 0, TICK_US }, { 0, TICK_US } }, NULL);
    }
    if (!strcmp(mode, "threads")) {
        pthread_t thread;
        for (int i = 0; i < 3; i++)
            pthread_create(&thread, NULL, work, NULL);
        work(NULL);
    }
    wander();
    factorial(argc + 4);
    inlines(argc);
    library();
    jumps();
    return 0;
}
