/* `count_down` is called with 3, and reaches 0 by tail calls through a library. */
#include "ready.h"

int bounce(int (*next)(int), int left);

#ifdef LIBRARY
int bounce(int (*next)(int), int left)
{
    return next(left);
}
#else
__attribute__((noinline)) int count_down(int left)
{
    if (left > 0)
        return bounce(count_down, left - 1);
    announce_ready();
    return getchar() + 1;
}

int main(void)
{
    return count_down(3) == 1;
}
#endif
