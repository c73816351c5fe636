#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* The time of `clock`, such as CLOCK_MONOTONIC, in nanoseconds. */
static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/* A duration from outside, in nanoseconds. Anything over a century counts as one. */
static inline uint64_t duration_ns(uint64_t seconds, uint64_t nanoseconds)
{
    const uint64_t century = UINT64_C(100) * 365 * 24 * 3600;
    return (seconds < century ? seconds : century) * NS_PER_S + nanoseconds % NS_PER_S;
}
