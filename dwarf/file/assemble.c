#include "dwarf/file/assemble.h"

#include <sys/mman.h>

#include "base/alloc.h"
#include "base/buffer.h"

/* The headers and the names, with which the file begins. Gives the offset of each piece. It is a
 * 64-bit file for any target, since DWARF has its own sizes of addresses. */
static uint64_t lay_out(const struct section_piece *pieces, size_t count, uint64_t *offsets,
                        UT_array *headers, struct buffer *names)
{
    uint64_t end = 0;
    utarray_resize(headers, 2); /* For no section, and for the names. */
    buffer_add_char(names, '\0');
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(pieces[i].name, pieces[i - 1].name) != 0) {
            end = roundup(end, (uint64_t)getpagesize());
            Elf64_Shdr header = { (uint32_t)names->size, SHT_PROGBITS, .sh_offset = end };
            utarray_push_back(headers, &header);
            buffer_add(names, pieces[i].name, strlen(pieces[i].name) + 1);
        }
        ARRAY_AT(Elf64_Shdr, headers, utarray_len(headers) - 1)->sh_size += pieces[i].size;
        offsets[i] = end;
        end += pieces[i].size;
    }
    return end;
}

/* `start` is where the first section goes. */
static void write_headers(uint8_t *image, const UT_array *headers, const struct buffer *names,
                          uint64_t start)
{
    size_t count = utarray_len(headers);
    Elf64_Ehdr *header = (Elf64_Ehdr *)(void *)image;
    Elf64_Shdr *sections = (Elf64_Shdr *)(header + 1);
    *header = (Elf64_Ehdr){
        { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
        .e_version = EV_CURRENT,
        .e_shoff = sizeof *header,
        .e_shentsize = sizeof *sections,
        .e_shnum = (uint16_t)count,
        .e_shstrndx = 1,
    };
    sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
                                .sh_offset = sizeof *header + count * sizeof *sections,
                                .sh_size = names->size };
    memcpy(image + sections[1].sh_offset, names->data, names->size);
    for (size_t i = 2; i < count; i++) {
        sections[i] = *ARRAY_AT(Elf64_Shdr, headers, i);
        sections[i].sh_offset += start;
    }
}

bool elf_assemble(struct section_piece *pieces, size_t count, struct elf_file *file)
{
    AUTO_ARRAY UT_array headers = ARRAY_OF(Elf64_Shdr);
    AUTO_BUFFER struct buffer names = { 0 };
    AUTO_FREE uint64_t *offsets = xcalloc(count, sizeof *offsets);
    uint64_t size = lay_out(pieces, count, offsets, &headers, &names);
    uint64_t start =
        roundup(sizeof(Elf64_Ehdr) + utarray_len(&headers) * sizeof(Elf64_Shdr) + names.size,
                (uint64_t)getpagesize());
    uint8_t *image =
        utarray_len(&headers) < SHN_LORESERVE
            ? mmap(NULL, start + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
            : MAP_FAILED;
    if (image == MAP_FAILED)
        return false;
    write_headers(image, &headers, &names, start);
    for (size_t i = 0; i < count; i++)
        pieces[i].place = image + start + offsets[i];
    elf_version(EV_CURRENT);
    *file = (struct elf_file){ elf_memory((char *)image, start + size), .mapping = image,
                               .mapping_size = start + size };
    return true;
}

void elf_assemble_blank(struct elf_file *file)
{
    elf_assemble(&(struct section_piece){ ".debug_line", .size = 1 }, 1, file);
}
