/* Does what each line of its input says, and then prints "did" and that word. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ready.h"

static volatile int sink;
static void *library;

static void on_signal(int number)
{
    sink = number;
}

__attribute__((noinline)) int work(int job)
{
    return sink = job + 1;
}

/* libm has one of this name too. */
static __attribute__((noinline)) double cbrt(double number)
{
    return number + sink;
}

static void *idle(void *argument)
{
    pause();
    return argument;
}

static void obey(const char *word, char **argv)
{
    if (!strcmp(word, "thread"))
        pthread_create(&(pthread_t){ 0 }, NULL, idle, NULL);
    if (!strcmp(word, "signal"))
        raise(SIGCHLD);
    if (!strcmp(word, "fork") && fork() == 0)
        _exit(0);
    if (!strcmp(word, "fork"))
        wait(NULL);
    if (!strcmp(word, "load"))
        library = dlopen(argv[1], RTLD_NOW);
    if (!strcmp(word, "unload"))
        dlclose(library);
    if (!strcmp(word, "work"))
        work(sink);
    if (!strcmp(word, "plugin"))
        ((int (*)(int))dlsym(library, "plugin_work"))(41);
    if (!strcmp(word, "roots"))
        sink = (int)((double (*)(double))dlsym(library, "cbrt"))(cbrt(sink));
    if (!strcmp(word, "exec"))
        execv(argv[0], argv);
    if (!strcmp(word, "abort") && setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) == 0)
        abort();
    if (!strcmp(word, "exit"))
        exit(3);
}

static void *exec_again(void *argv)
{
    obey("exec", (char *[]){ *(char **)argv, "exec-forever", "again", NULL });
    return NULL;
}

int main(int argc, char **argv)
{
    signal(SIGCHLD, on_signal);
    if (argc < 3)
        announce_ready();
    if (argc > 1 && !strcmp(argv[1], "exec-forever"))
        pthread_create(&(pthread_t){ 0 }, NULL, exec_again, (void *)argv);
    for (char word[16]; scanf("%15s", word) == 1; fflush(stdout)) {
        obey(word, argv);
        printf("did %s\n", word);
    }
    return 0;
}
