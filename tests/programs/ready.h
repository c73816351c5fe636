/* How a target tells a test that it may begin. */
#pragma once

#include <stdio.h>

static inline void announce_ready(void)
{
    puts("ready");
    fflush(stdout);
}
