/* Has a static with the name of one in glibc's loader. */
#include <unistd.h>

#include "ready.h"

static volatile int cachesize = 43;

int main(void)
{
    announce_ready();
    return pause() + cachesize;
}
