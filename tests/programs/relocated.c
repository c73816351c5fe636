/* Data that differs from what the file has, beside data that cannot. */
#include <unistd.h>

#include "ready.h"

const int constant = 5;
const int *const relocated = &constant;
int changed = 1;

int main(void)
{
    changed = 2;
    announce_ready();
    return pause();
}
