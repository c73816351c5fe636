#include "stub/control/detour.h"

#include <elf.h>

#include "base/alloc.h"
#include "stub/linux/memory.h"
#include "stub/linux/procfs.h"

enum {
    DETOUR_ALIGNMENT = 4,
    MAX_PROGRAM_HEADERS = 256
};

static uint64_t find_elf_header(const struct procfs_maps *maps, const struct procfs_mapping *code)
{
    const struct procfs_mapping *first = ARRAY_AT(struct procfs_mapping, &maps->mappings, 0);
    for (size_t i = (size_t)(code - first) + 1; i-- > 0;) {
        if (first[i].inode == code->inode && first[i].device == code->device && !first[i].offset)
            return first[i].start;
    }
    return 0;
}

/* Reads program header `index` of the image at `base`; false past the last. */
static bool read_segment(int fd, uint64_t base, unsigned index, Elf64_Phdr *segment)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (memory_read(fd, base, &header, sizeof header) != sizeof header ||
        memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    if (header.wide.e_ident[EI_CLASS] == ELFCLASS64)
        return index < header.wide.e_phnum &&
               memory_read(fd, base + header.wide.e_phoff + index * sizeof *segment, segment,
                           sizeof *segment) == sizeof *segment;

    Elf32_Phdr narrow;
    if (index >= header.narrow.e_phnum ||
        memory_read(fd, base + header.narrow.e_phoff + index * sizeof narrow, &narrow,
                    sizeof narrow) != sizeof narrow)
        return false;
    *segment = (Elf64_Phdr){ narrow.p_type,  narrow.p_flags,  narrow.p_offset, narrow.p_vaddr,
                             narrow.p_paddr, narrow.p_filesz, narrow.p_memsz,  narrow.p_align };
    return true;
}

/* Where the unused bytes at the end of the mapping begin, or 0. */
static uint64_t find_slack(int fd, const struct procfs_maps *maps,
                           const struct procfs_mapping *code)
{
    uint64_t base = find_elf_header(maps, code);
    uint64_t page_size = (uint64_t)getpagesize();
    uint64_t slack = 0, last_page = 0;
    Elf64_Phdr segment;
    for (unsigned i = 0; i < MAX_PROGRAM_HEADERS && read_segment(fd, base, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        if (slack) /* Segments are in order, so only the next one could share the page. */
            return segment.p_vaddr / page_size == last_page ? 0 : slack;
        uint64_t end = code->start + (segment.p_offset + segment.p_memsz - code->offset);
        if (segment.p_flags & PF_X && end > code->start && code->end - end < page_size) {
            slack = end;
            last_page = (segment.p_vaddr + segment.p_memsz) / page_size;
        }
    }
    return slack;
}

static struct detour *place_in(struct space *space, const struct procfs_maps *maps,
                               const struct procfs_mapping *mapping, const struct arch *arch,
                               const struct code *code)
{
    struct detour planned = { .address = find_slack(space->fd, maps, mapping) };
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
        memory_read(space->fd, planned.address, planned.replaced, size) != size ||
        memory_write(space->fd, planned.address, planned.code.bytes, size) != size)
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
        memory_holds(site->space->fd, old->address, old->code.bytes, old->code.size))
        return true;

    /* Most refusals do not depend on the address, and are found without reading the maps. */
    struct detour_code trial;
    bool movable = arch->relocate &&
                   arch->relocate(code, code->address & ~(uint64_t)(DETOUR_ALIGNMENT - 1), &trial);
    site->detour = movable ? place(site->space, arch, code, tid) : NULL;
    return site->detour;
}

void detours_erase(const struct space *space, int fd)
{
    for (const struct detour *detour = space->detours; detour; detour = detour->next)
        restore_if_unchanged(fd, detour->address, detour->code.bytes, detour->replaced,
                             detour->code.size);
}

void detours_free(struct space *space)
{
    struct detour *detour, *next;
    LL_FOREACH_SAFE(space->detours, detour, next)
        free(detour);
    space->detours = NULL;
}
