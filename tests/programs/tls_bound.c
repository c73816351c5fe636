/* tls_bound global|local LIBRARY LIBRARY: a program and two libraries (-DLIBRARY=1, -DLIBRARY=2)
 * that have thread-local variables of the same names. It waits in the second library. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef LIBRARY
#ifdef PADDING
__thread char padding[PADDING]; /* Too large for a fixed offset from the thread pointer. */
#endif
__thread int in_both;
__thread int overridden;
#ifdef __arm__ /* There a protected one, reached through a descriptor, crashes the program. */
static __thread int own;
#else
__attribute__((visibility("protected"))) __thread int own;
#endif

void count(void)
{
    in_both += LIBRARY;
    overridden += LIBRARY;
    own += LIBRARY;
}

int wait_in_library(void)
{
    printf("ready %d %d %d\n", overridden, in_both, own);
    fflush(stdout);
    return pause() + 1;
}
#else
__thread int own = 200;
__thread int overridden = 100;

int main(int argc, char **argv)
{
    int scope = strcmp(argv[1], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
    void *library = NULL;
    for (int i = 2; i < argc; i++) {
        library = dlopen(argv[i], RTLD_NOW | scope);
        ((void (*)(void))dlsym(library, "count"))();
    }
    return ((int (*)(void))dlsym(library, "wait_in_library"))();
}
#endif
