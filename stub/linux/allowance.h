/* How much more a process may map before it meets its resource limits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct allowance {
    uint64_t size;     /* UINT64_MAX if nothing limits it. */
    const char *limit; /* The name of the one that is nearest. */
};

/* The limit on locked memory counts only if the process locks all that it maps. `may_lock_all` says
 * that it may do so, now or later. */
struct allowance allowance_of(pid_t tid, bool may_lock_all);
