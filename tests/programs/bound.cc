/* A program and a library (-DLIBRARY) that each have a copy of an inline function's variable. */
#include <unistd.h>

#include "ready.h"

inline int count(bool waits)
{
    static int calls;
    calls++;
    if (waits) {
        announce_ready();
        pause();
    }
    return calls;
}

#ifdef LIBRARY
int in_library()
{
    return count(true);
}
#else
int in_library();

int main()
{
    count(false);
    return in_library();
}
#endif
