/* namespaces LIBRARY...: loads the first library into a namespace of its own, the rest as usual. */
#define _GNU_SOURCE 1
#include <dlfcn.h>

#include "ready.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (!dlmopen(i == 1 ? LM_ID_NEWLM : LM_ID_BASE, argv[i], RTLD_NOW))
            return 1;
    }
    announce_ready();
    getchar();
    return 0;
}
