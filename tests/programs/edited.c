/* A program to look at from an editor. Its first argument says what it does. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ready.h"

#define SEPARATE __attribute__((noinline, noclone))

enum colour {
    RED,
    GREEN
};

struct node {
    int key;
    struct node *next;
    unsigned flag : 3, other : 5;
    enum colour colour;
    double weight;
};

volatile int counter;
volatile int sink;
int table[5000];

SEPARATE int tally(int amount)
{
    counter += amount; /* in tally */
    return counter;
}

SEPARATE static int inspect(struct node *list, const char *label)
{
    int total = list->key;
    {
        volatile int total = 99;
        sink = total; /* in inspect */
    }
    return total + list->flag + *label;
}

SEPARATE int keep(int kept, int lost)
{
    sink = lost;
    tally(1);
    tally(2); /* in keep */
    return kept;
}

SEPARATE static int descend(int depth)
{
    if (depth == 0)
        return sink; /* at the bottom */
    sink = descend(depth - 1);
    return depth;
}

static void *count(void *unused)
{
    for (int i = 0; i < 50; i++)
        tally(i);
    return unused;
}

static int echo(char **words)
{
    char directory[4096];
    for (; *words; words++)
        printf("[%s]", *words);
    printf(" %s in %s\n", getenv("GREETING"), getcwd(directory, sizeof directory));
    fputs("bad \xff byte\n", stderr);
    return getenv("HOME") ? 6 : 7; /* echoed */
}

void nap(void)
{
    puts("napping");
    fflush(stdout);
    usleep(300000);
    puts("rested");
    fflush(stdout);
}

SEPARATE int serve(void)
{
    announce_ready();
    for (int letter; (letter = getchar()) != EOF; fflush(stdout))
        printf("served %d\n", tally(letter));
    return 0;
}

static int run_threads(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, count, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

static int use_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    int result = ((int (*)(int))dlsym(plugin, "triple"))(14);
    dlclose(plugin);
    return result;
}

static void *crash(void *list)
{
    sink = inspect(list, "crash");
    return NULL;
}

static int crash_in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, crash, (void *)(long)(sink + 8));
    return pthread_join(thread, NULL);
}

static void on_signal(int number)
{
    counter = number;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    struct node last = { 2, NULL, 1, 17, RED, 0.25 }, first = { 1, &last, 5, 30, GREEN, 1.5 };
    for (int i = 0; i < 5000; i++)
        table[i] = 3 * i;

    /* before the modes */
    if (!strcmp(mode, "echo"))
        return echo(argv + 2);
    if (!strcmp(mode, "serve"))
        return serve();
    if (!strcmp(mode, "threads"))
        return run_threads();
    if (!strcmp(mode, "plugin"))
        return use_plugin(argv[2]);
    if (!strcmp(mode, "deep"))
        return descend(3000) & 1;
    if (!strcmp(mode, "keep"))
        return keep(argc + 5, sink + 8);
    if (!strcmp(mode, "crash"))
        return inspect((struct node *)(long)(sink + 8), mode);
    if (!strcmp(mode, "thread-crash"))
        return crash_in_thread();
    if (!strcmp(mode, "trap"))
        return raise(SIGTRAP) + 3;
    if (!strcmp(mode, "signal") && signal(SIGUSR1, on_signal) != SIG_ERR)
        return raise(SIGUSR1) + counter;
    if (!strcmp(mode, "exec"))
        return execl(argv[0], argv[0], "keep", NULL);
    while (!strcmp(mode, "chatter"))
        printf("%0200d\n", tally(1));
    count(NULL);
    return inspect(&first, "*label");
}
