#include "stub/linux/still.h"

#include <fnmatch.h>
#include <unistd.h>

/* How many mappings away from its code a program's other segments may be. */
enum {
    SEGMENT_REACH = 8
};

static bool is_named(const struct procfs_mapping *mapping, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, mapping->path, FNM_NOESCAPE) != 0)
        patterns++;
    return *patterns;
}

struct still_memory still_memory_of(const struct procfs_maps *maps)
{
    static const char *const queues[] = {
        "anon_inode:?io_uring]*", "/?aio]*",   "/dev/infiniband/*", "anon_inode:?vfio*",
        "/dev/nvidia*",           "/dev/kfd*", "/dev/dri/*",        NULL,
    };
    struct still_memory still = { maps, false };
    ARRAY_EACH(struct procfs_mapping, mapping, &maps->mappings)
        still.has_other_writers |= mapping->shared && is_named(mapping, queues);
    return still;
}

/* A private mapping shows what others write to its file, but nobody writes to a loaded program. */
static bool is_part_of_program(const struct procfs_maps *maps, const struct procfs_mapping *mapping)
{
    const struct procfs_mapping *all = utarray_front(&maps->mappings);
    size_t index = (size_t)(mapping - all);
    size_t end = MIN(index + SEGMENT_REACH, utarray_len(&maps->mappings));
    for (size_t i = index - MIN(index, SEGMENT_REACH); i < end; i++) {
        if (all[i].inode == mapping->inode && all[i].device == mapping->device &&
            procfs_is_file_code(&all[i]))
            return true;
    }
    return false;
}

static bool is_plain(const struct procfs_maps *maps, const struct procfs_mapping *mapping)
{
    static const char *const anonymous[] = { "?heap]", "?stack*", "?anon:*", "?vdso]", NULL };
    if (mapping->inode)
        return strncmp(mapping->path, "/dev/", strlen("/dev/")) != 0 &&
               is_part_of_program(maps, mapping);
    return !mapping->path[0] || is_named(mapping, anonymous);
}

const struct procfs_mapping *still_memory_find(struct still_memory still, uint64_t address)
{
    const struct procfs_mapping *mapping = procfs_find_mapping(still.maps, address);
    if (!mapping || mapping->shared || !mapping->readable ||
        (mapping->writable && still.has_other_writers))
        return NULL;
    return is_plain(still.maps, mapping) ? mapping : NULL;
}

bool page_is_resident(int pagemap, uint64_t address)
{
    const uint64_t present = UINT64_C(1) << 63;
    uint64_t entry, page = address / (uint64_t)sysconf(_SC_PAGESIZE);
    return pread(pagemap, &entry, sizeof entry, (off_t)(page * sizeof entry)) == sizeof entry &&
           entry & present;
}
