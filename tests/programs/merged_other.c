#include <unistd.h>

#include "merged.h"

static volatile double level = 2.5;

int wait_there(int count)
{
    char byte;
    per_file = 20;
    count += (int)write(STDOUT_FILENO, "ready\n", 6);
    count += (int)read(STDIN_FILENO, &byte, 1);
    return count + (int)level + per_file;
}
