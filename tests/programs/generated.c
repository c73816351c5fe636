/* generated map|interface: waits below code that it has generated, and has named in that way.
 * The code lies between two of the program's own segments, where those leave room. */
#include <elf.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ready.h"

/* Makes a frame record, and calls its argument. */
#ifdef __x86_64__
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif

struct object {
    Elf64_Ehdr header;
    Elf64_Shdr sections[4];
    Elf64_Sym symbols[2];
    char names[32];
};

struct entry {
    struct entry *next, *previous;
    struct object *object;
    uint64_t size;
};

struct {
    uint32_t version, action;
    struct entry *relevant, *first;
} __jit_debug_descriptor = { 1 };

static void register_object(uint64_t address)
{
    static struct object object = {
        { { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
          ET_REL,
          .e_version = 1,
          .e_shoff = offsetof(struct object, sections),
          .e_ehsize = sizeof(Elf64_Ehdr),
          .e_shentsize = sizeof(Elf64_Shdr),
          .e_shnum = 4,
          .e_shstrndx = 3 },
        { { 0 },
          { 0, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, .sh_size = sizeof code },
          { 1, SHT_SYMTAB, .sh_offset = offsetof(struct object, symbols),
            .sh_size = 2 * sizeof(Elf64_Sym), .sh_link = 3, .sh_entsize = sizeof(Elf64_Sym) },
          { 0, SHT_STRTAB, .sh_offset = offsetof(struct object, names), .sh_size = 32 } },
        { { 0 },
          { 9, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), .st_shndx = 1, .st_size = sizeof code } },
        "\0.symtab\0from_interface",
    };
    static struct entry entry = { .object = &object, .size = sizeof object };
    object.sections[1].sh_addr = address;
    __jit_debug_descriptor.first = &entry;
}

static void write_map(uint64_t address)
{
    char path[64];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 100 replaced since\nnonsense\n%lx %zx JS:<b>&\"from map\"\n", address - 16,
            address, sizeof code);
    fclose(map);
}

static void wait_here(void)
{
    announce_ready();
    pause();
}

int main(int argc, char **argv)
{
    extern char etext[];
    void *gap = (void *)(((uintptr_t)etext + 0x20000) & -0x10000);
    char *page = mmap(gap, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *start = memcpy(page + 64, code, sizeof code);
    __builtin___clear_cache(start, start + sizeof code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    (strcmp(argv[argc - 1], "map") ? register_object : write_map)((uint64_t)start);
    ((void (*)(void (*)(void)))start)(wait_here);
    return 1;
}
