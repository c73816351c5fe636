/* A worker thread waits inside a library, if one is named, while the main thread does as it is
 * told: oddities wait|exit|vfork|rename [LIBRARY] */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#ifndef STATIC
#include <dlfcn.h>
#endif

#include "ready.h"

__thread int per_thread = 1;
static const char *library;
static pthread_barrier_t barrier;

/* Answers each byte on stdin, to show that it is alive. */
__attribute__((noinline)) static void serve(void)
{
    volatile int local = 1234;
    pthread_barrier_wait(&barrier);
    announce_ready();
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;)
        write(STDOUT_FILENO, "alive\n", 6);
    local++;
}

static void *worker(void *name)
{
    prctl(PR_SET_NAME, name);
    per_thread = 77;
    void (*through)(void (*)(void)) = NULL;
#ifndef STATIC
    if (library)
        through = (void (*)(void (*)(void)))dlsym(dlopen(library, RTLD_NOW), "through_library");
#endif
    if (through)
        through(serve);
    else
        serve();
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    library = argc > 2 ? argv[2] : NULL;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, worker,
                   strcmp(argv[1], "rename") == 0 ? "a) \xc3\xa9\n\033[1m\xff\"" : "worker");
    pthread_barrier_wait(&barrier);
    if (strcmp(argv[1], "exit") == 0)
        pthread_exit(NULL);
    // NOLINTBEGIN(*vfork,*Vfork): the child is meant to keep its parent waiting.
    if (strcmp(argv[1], "vfork") == 0 && vfork() == 0) {
        prctl(PR_SET_PDEATHSIG, 9);
        pause();
        _exit(0);
    }
    // NOLINTEND(*vfork,*Vfork)
    pthread_join(thread, NULL);
    return 0;
}
