/* Each call's argument is known only as its caller's, less one. */
#include "ready.h"

volatile int sink;

__attribute__((noinline)) int descend(int left)
{
    if (left == 0) {
        announce_ready();
        return getchar();
    }
    sink = descend(left - 1);
    return sink;
}

int main(void)
{
    return descend(10000) == EOF;
}
