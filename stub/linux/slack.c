#include "stub/linux/slack.h"

#include <elf.h>
#include <string.h>

#include "stub/linux/memory.h"

enum {
    MAX_PROGRAM_HEADERS = 256,
    MAX_HEADER_TRIES = 8, /* Several segments can begin in a small file's first page. */
};

/* Appends the loaded segments (Elf64_Phdr) of the image whose header is at `base`. */
static bool read_segments(int fd, uint64_t base, UT_array *segments)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (memory_read(fd, base, &header, sizeof header) != sizeof header ||
        memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    bool is_wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
    size_t count = is_wide ? header.wide.e_phnum : header.narrow.e_phnum;
    uint64_t table = base + (is_wide ? header.wide.e_phoff : header.narrow.e_phoff);
    union {
        Elf32_Phdr narrow[MAX_PROGRAM_HEADERS];
        Elf64_Phdr wide[MAX_PROGRAM_HEADERS];
    } rows;
    size_t size = count * (is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
    if (count > MAX_PROGRAM_HEADERS || memory_read(fd, table, &rows, size) != size)
        return false;
    for (size_t i = 0; i < count; i++) {
        const Elf32_Phdr *narrow = &rows.narrow[i];
        Elf64_Phdr segment = is_wide
                                 ? rows.wide[i]
                                 : (Elf64_Phdr){ narrow->p_type,  narrow->p_flags, narrow->p_offset,
                                                 narrow->p_vaddr, narrow->p_paddr, narrow->p_filesz,
                                                 narrow->p_memsz, narrow->p_align };
        if (segment.p_type == PT_LOAD)
            utarray_push_back(segments, &segment);
    }
    return utarray_len(segments) > 0;
}

static bool is_same_file(const struct procfs_mapping *a, const struct procfs_mapping *b)
{
    return a && a->inode == b->inode && a->device == b->device;
}

/* A program that maps the file for ends of its own lays it out otherwise, or all as code. */
static bool is_loaded(const struct procfs_maps *maps, const struct procfs_mapping *file,
                      const Elf64_Phdr *segment, uint64_t bias)
{
    uint64_t address = bias + segment->p_vaddr;
    const struct procfs_mapping *mapping = procfs_find_mapping(maps, address);
    return segment->p_filesz == 0 ||
           (is_same_file(mapping, file) &&
            mapping->offset + (address - mapping->start) == segment->p_offset &&
            mapping->executable == ((segment->p_flags & PF_X) != 0));
}

static uint64_t slack_in_image(int fd, const struct procfs_maps *maps,
                               const struct procfs_mapping *mapping, uint64_t base)
{
    AUTO_ARRAY UT_array segments = ARRAY_OF(Elf64_Phdr);
    if (!read_segments(fd, base, &segments))
        return 0;
    const Elf64_Phdr *first = ARRAY_AT(Elf64_Phdr, &segments, 0);
    uint64_t bias = base - (first->p_vaddr - first->p_offset);
    uint64_t last_page = mapping->end - (uint64_t)getpagesize(), slack = 0;
    ARRAY_EACH(Elf64_Phdr, segment, &segments) {
        uint64_t start = bias + segment->p_vaddr, end = start + segment->p_memsz;
        if (!is_loaded(maps, mapping, segment, bias))
            return 0;
        if (start < mapping->end && end > last_page)
            slack = MAX(slack, end);
    }
    return slack < mapping->end ? slack : 0;
}

uint64_t slack_find(int fd, const struct procfs_maps *maps, const struct procfs_mapping *mapping)
{
    const struct procfs_mapping *first = ARRAY_AT(struct procfs_mapping, &maps->mappings, 0);
    uint64_t slack = 0;
    for (size_t i = (size_t)(mapping - first) + 1, tries = 0;
         i-- > 0 && !slack && tries < MAX_HEADER_TRIES;) {
        if (is_same_file(&first[i], mapping) && first[i].offset == 0) {
            slack = slack_in_image(fd, maps, mapping, first[i].start);
            tries++;
        }
    }
    return slack;
}
