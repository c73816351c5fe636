/* The unused bytes between the end of a code segment and the end of its last page. */
#pragma once

#include "stub/linux/procfs.h"

/* Where they begin in `mapping`, which they end with; or 0. They count as unused only where the
 * mapping is a segment of a file that is loaded as its program headers say. `fd` reads the memory.
 */
uint64_t slack_find(int fd, const struct procfs_maps *maps, const struct procfs_mapping *mapping);
