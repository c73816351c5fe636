/* For each line of input, calls two functions that end in a jump to an import, the second from a
 * deeper frame, and counts the line. */
#include <unistd.h>

#include "ready.h"

#define KEPT __attribute__((noipa))

KEPT int first(void)
{
    return getppid();
}

KEPT int second(void)
{
    return getpgrp();
}

KEPT static int deeper(void)
{
    return second() > 0;
}

/* Named as OCaml's compiler would, so no jump goes here. */
KEPT int camlShop__count_42(int lines)
{
    return lines + 1;
}

int main(void)
{
    int lines = 0;
    announce_ready();
    for (char line[8]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        int sum = first() + deeper();
        printf("%d %s\n", lines = camlShop__count_42(lines), sum >= 0 ? "ok" : "wrong");
    }
}
