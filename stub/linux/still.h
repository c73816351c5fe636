/* Which of a process's memory stays as it is while the process is stopped, going by its maps, and
 * which can be read without leaving a trace. */
#pragma once

#include "stub/linux/procfs.h"

struct still_memory {
    const struct procfs_maps *maps;
    bool has_other_writers; /* The kernel, a device or another process may write any of it. */
};

struct still_memory still_memory_of(const struct procfs_maps *maps);

/* The mapping at `address`, if it is such memory and can be read. */
const struct procfs_mapping *still_memory_find(struct still_memory still, uint64_t address);

/* Reading a page that the process has not touched, or that is swapped out, brings it in. The
 * process can tell: mincore() counts the page, and userfaultfd no longer finds it missing. False
 * too where the kernel will not say. `pagemap` is that file of /proc, or -1. */
bool page_is_resident(int pagemap, uint64_t address);
