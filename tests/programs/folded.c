/* Functions with the same code. The argument names one to call, directly or through a pointer.
 * Given a second one, it does not wait there. */
#include <string.h>
#include <unistd.h>

#include "ready.h"

#define KEEP __attribute__((noinline))

int count_far(int number);
int waits;

KEEP int park(int number)
{
    announce_ready();
    return (waits ? pause() : 0) + number;
}

KEEP static int count_apples(int apples)
{
    return park(apples) * 3 + apples; /* in count_apples */
}

KEEP static int count_pears(int pears)
{
    return park(pears) * 3 + pears; /* in count_pears */
}

int main(int argc, char **argv)
{
    waits = argc == 2;
    if (strcmp(argv[1], "apples") == 0)
        return count_apples(argc + 9) + 1;
    if (strcmp(argv[1], "pears") == 0)
        return count_pears(argc + 20) + 2;
    return count_far(argc) + 3;
}
