/* How a target tells a test that it may begin. */
#pragma once

#include <stdio.h>

static inline void announce_ready(void)
{
    puts("ready");
    fflush(stdout);
}

/* The period of a timer that keeps a program under signals. Under emulation it is longer. */
#ifndef TICK_US
#define TICK_US 1000
#endif
