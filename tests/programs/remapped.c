/* Runs code that is not mapped as a loader would have it. The library is remapped_library.c.
 *
 *   remapped LIBRARY anonymous|memfd   copies the library's code to other memory, in place
 *   remapped ARCHIVE OFFSET            maps the library from inside another file
 */
#define _GNU_SOURCE 1
#include <ctype.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ready.h"

static void park(void)
{
    announce_ready();
    pause();
}

static void move(char *start, size_t size, int to_file)
{
    int fd = to_file ? memfd_create("huge", 0) : -1;
    if (to_file && ftruncate(fd, (off_t)size) != 0)
        abort();
    char *copy =
        mmap(NULL, size, PROT_WRITE, to_file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
    memcpy(copy, start, size);
    mprotect(copy, size, PROT_READ | PROT_EXEC);
    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
}

int main(int argc, char **argv)
{
    int fd = open(argv[1], O_RDONLY), is_archive = argc > 2 && isdigit(argv[2][0]);
    off_t offset = atol(argv[2]);
    size_t page = (size_t)getpagesize();
    const ElfW(Ehdr) *header = mmap(NULL, page, PROT_READ, MAP_PRIVATE, fd, offset);
    const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
    char *base = is_archive ? mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                            : (char *)((struct link_map *)dlopen(argv[1], RTLD_NOW))->l_addr;
    for (const ElfW(Phdr) *part = segments; part < segments + header->e_phnum; part++) {
        size_t slack = part->p_vaddr % page, size = (slack + part->p_filesz + page - 1) & -page;
        char *start = base + part->p_vaddr - slack;
        if (part->p_type == PT_LOAD && is_archive)
            (void)!mmap(start, size, PROT_READ | (part->p_flags & PF_X ? PROT_EXEC : 0),
                        MAP_PRIVATE | MAP_FIXED, fd, offset + (off_t)(part->p_offset - slack));
        else if (part->p_type == PT_LOAD && part->p_flags & PF_X)
            move(start, size, argv[2][0] == 'm');
    }
    int (*enter)(void (*)(void)) = (void *)(base + header->e_entry);
    munmap((void *)header, page);
    return enter(park) + 1;
}
