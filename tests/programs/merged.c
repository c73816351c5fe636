/* With merged_other.c: statics of one name in two files, for the linker to optimise together. */
#include "merged.h"

static volatile int level = 1;
static volatile int rival = 5;

int main(int argc, char **argv)
{
    (void)argv;
    per_file = 10;
    return wait_there(argc) + level + rival + per_file;
}
