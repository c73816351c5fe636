#include "dwarf/core/compare.h"

enum {
    COMPARED_SIZE = 4096,
};

/* It holds the headers, and goes on with dynamic symbols and relocations. Code is not compared,
 * since breakpoints and patches change it. */
static bool first_page_differs(struct view *dumped, uint64_t bias, Elf *elf,
                               const struct elf_headers *headers)
{
    const GElf_Phdr *first = elf_headers_segment(headers, PT_LOAD);
    size_t size;
    uint8_t page[COMPARED_SIZE];
    const uint8_t *bytes = first ? elf_bytes_at(elf, headers, first->p_vaddr, &size) : NULL;
    if (!bytes || first->p_flags != PF_R)
        return false;
    size = dumped->read(dumped, bias + first->p_vaddr, page, MIN(size, sizeof page));
    /* strip changes the ELF header, which says where the sections are. */
    size_t skipped = MIN(size, sizeof(Elf64_Ehdr));
    return memcmp(page + skipped, bytes + skipped, size - skipped) != 0;
}

/* It gives the addresses of the tables before the code, and of DT_FINI after it. The loader may
 * have added the bias, and fills in DT_DEBUG. */
static bool dynamic_section_differs(struct view *dumped, uint64_t bias, Elf *elf,
                                    const struct elf_headers *headers)
{
    const GElf_Phdr *segment = elf_headers_segment(headers, PT_DYNAMIC);
    size_t size = 0, word = headers->address_size;
    const uint8_t *bytes = segment ? elf_bytes_at(elf, headers, segment->p_vaddr, &size) : NULL;
    for (size_t at = 0; bytes && at + 2 * word <= size; at += 2 * word) {
        uint64_t tag = load_le(bytes + at, word), value = load_le(bytes + at + word, word), held[2];
        if (tag == DT_NULL || !view_read_words(dumped, bias + segment->p_vaddr + at, held, 2))
            break;
        if (held[0] != tag || (tag != DT_DEBUG && held[1] != value && held[1] != value + bias))
            return true;
    }
    return false;
}

bool core_contradicts_file(struct view *dumped, uint64_t start, Elf *elf,
                           const struct elf_headers *headers)
{
    uint64_t bias = elf_bias_at(headers, start);
    return first_page_differs(dumped, bias, elf, headers) ||
           dynamic_section_differs(dumped, bias, elf, headers);
}
