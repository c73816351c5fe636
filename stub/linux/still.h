/* Which of a process's memory stays as it is while the process is stopped, going by its maps. */
#pragma once

#include "stub/linux/procfs.h"

struct still_memory {
    const struct procfs_maps *maps;
    bool has_other_writers; /* The kernel or a device may be filling any of its buffers. */
};

struct still_memory still_memory_of(const struct procfs_maps *maps);

/* The mapping at `address`, if it is such memory and can be read. */
const struct procfs_mapping *still_memory_find(struct still_memory still, uint64_t address);
