/* tls_host [LIBRARY [reload]]: the main thread sets its thread-locals to 1 and 10, and a second
 * thread to 2 and 20. With "reload" the library is then loaded afresh, and only the main thread
 * touches it, with 30. */
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "ready.h"

__thread char misaligner = 'x';
__thread int in_program __attribute__((aligned(32)));

static void (*set)(long);
static pthread_barrier_t barrier;

static void *load(const char *path)
{
#ifdef STATIC
    return NULL;
#else
    void *library = dlopen(path, RTLD_NOW);
    set = (void (*)(long))dlsym(library, "set_in_library");
    return library;
#endif
}

static void *second(void *unused)
{
    in_program = 2;
    if (set)
        set(20);
    pthread_barrier_wait(&barrier);
    for (;;)
        pause();
}

__attribute__((noinline)) void all_set(void)
{
    announce_ready();
    getchar();
}

int main(int argc, char **argv)
{
    void *library = argc > 1 ? load(argv[1]) : NULL;
    in_program = 1;
    if (set)
        set(10);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&(pthread_t){ 0 }, NULL, second, NULL);
    pthread_barrier_wait(&barrier);
    if (library && argc > 2) {
        dlclose(library);
        load(argv[1]);
        set(30);
    }
    all_set();
    return 0;
}
