/* Keeps two globals equal for all but a moment, as fast as it can. */
#include "ready.h"

volatile unsigned long left, right;

int main(void)
{
    announce_ready();
    for (;;) {
        left++;
        right++;
    }
}
