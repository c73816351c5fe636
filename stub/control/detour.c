#include "stub/control/detour.h"

#include "base/alloc.h"
#include "stub/linux/procfs.h"
#include "stub/linux/slack.h"

enum {
    DETOUR_ALIGNMENT = 4
};

static struct detour *place_in(struct space *space, const struct procfs_maps *maps,
                               const struct procfs_mapping *mapping, const struct arch *arch,
                               const struct code *code)
{
    struct detour planned = { .address = slack_find(space->memory.fd, maps, mapping) };
    if (!planned.address)
        return NULL;
    for (const struct detour *old = space->detours; old; old = old->next) {
        if (old->address < mapping->end)
            planned.address = MAX(planned.address, old->address + old->code.size);
    }
    planned.address = roundup(planned.address, (uint64_t)DETOUR_ALIGNMENT);
    if (!arch->relocate(code, planned.address, &planned.code))
        return NULL;

    size_t size = planned.code.size;
    if (planned.address + size > mapping->end ||
        memory_read(space->memory.fd, planned.address, planned.replaced, size) != size ||
        memory_write(&space->memory, planned.address, planned.code.bytes, size) != size)
        return NULL;
    planned.origin = code->address;
    memcpy(planned.instruction, code->bytes, planned.code.original_size);
    struct detour *detour = xmemdup(&planned, sizeof planned, sizeof planned);
    LL_PREPEND(space->detours, detour);
    return detour;
}

/* In the instruction's own file or in the executable: nothing else is sure to stay mapped. */
static struct detour *place(struct space *space, const struct arch *arch, const struct code *code,
                            pid_t tid)
{
    AUTO_MAPS struct procfs_maps maps;
    if (error_discard(procfs_read_maps(tid, &maps)))
        return NULL;
    const struct procfs_mapping *own = procfs_find_mapping(&maps, code->address);
    if (!procfs_is_file_code(own))
        return NULL;
    struct detour *detour = place_in(space, &maps, own, arch, code);
    AUTO_FREE char *executable = detour ? NULL : procfs_read_link(tid, "exe");
    ARRAY_EACH(struct procfs_mapping, mapping, &maps.mappings) {
        if (!detour && executable && procfs_is_file_code(mapping) &&
            !strcmp(mapping->path, executable))
            detour = place_in(space, &maps, mapping, arch, code);
    }
    return detour;
}

bool detour_prepare(struct site *site, const struct arch *arch, const struct code *code, pid_t tid)
{
    const struct detour *old = site->detour;
    if (old && code->size >= old->code.original_size &&
        memcmp(old->instruction, code->bytes, old->code.original_size) == 0 &&
        memory_holds(site->space->memory.fd, old->address, old->code.bytes, old->code.size))
        return true;

    /* Most refusals do not depend on the address, and are found without reading the maps. */
    struct detour_code trial;
    bool movable = arch->relocate &&
                   arch->relocate(code, code->address & ~(uint64_t)(DETOUR_ALIGNMENT - 1), &trial);
    site->detour = movable ? place(site->space, arch, code, tid) : NULL;
    return site->detour;
}

void detours_erase(const struct space *space, struct memory *memory)
{
    for (const struct detour *detour = space->detours; detour; detour = detour->next) {
        if (!memory_restore(memory, detour->address, detour->code.bytes, detour->replaced,
                            detour->code.size))
            return; /* They are harmless where they are: nothing else runs those bytes. */
    }
}

void detours_free(struct space *space)
{
    struct detour *detour, *next;
    LL_FOREACH_SAFE(space->detours, detour, next)
        free(detour);
    space->detours = NULL;
}
