#include "dwarf/where/rseq.h"

#include "dwarf/module/memo.h"
#include "dwarf/module/relocated.h"

/* The kernel's struct rseq_cs, which is the same for every word size. */
enum {
    DESCRIPTOR_VERSION = 0,
    DESCRIPTOR_START = 8,
    DESCRIPTOR_LENGTH = 16,
    DESCRIPTOR_ABORT = 24,
    DESCRIPTOR_SIZE = 32, /* And its alignment. */
    UNDECLARED_MAX_LENGTH = 4096,
};

struct rseq_index {
    UT_array sections;   /* struct rseq_section */
    UT_array signatures; /* struct signature */
};

struct signature {
    struct span span;
    const struct rseq_section *section;
};

static uint64_t code_pointer(struct module *module, uint64_t address)
{
    return arch_code_address(module_arch(module), relocated_pointer(module, address));
}

static void add_descriptor(struct module *module, uint64_t address, UT_array *sections)
{
    size_t size;
    const uint8_t *bytes = address ? module_file_bytes(module, address, &size) : NULL;
    if (!bytes || size < DESCRIPTOR_SIZE || load_le(bytes + DESCRIPTOR_VERSION, sizeof(uint32_t)))
        return;
    uint64_t start = code_pointer(module, address + DESCRIPTOR_START);
    uint64_t length = load_le(bytes + DESCRIPTOR_LENGTH, sizeof(uint64_t));
    struct rseq_section section = { { start, start + length },
                                    code_pointer(module, address + DESCRIPTOR_ABORT) };
    if (start && length)
        utarray_push_back(sections, &section);
}

/* A damaged header may claim more than the file has. */
static struct span contents_of(struct module *module, const char *section)
{
    struct span span = module_section_span(module, section);
    size_t size = 0;
    module_file_bytes(module, span.start, &size);
    return (struct span){ span.start, span.start + MIN(size, span.end - span.start) };
}

/* The C library registers one signature for all of a process: x86's, AArch64's or ARM's. */
static bool follows_signature(struct module *module, uint64_t handler)
{
    static const uint32_t signatures[] = { 0x53053053, 0xd428bc00, 0xe7f5def3 };
    size_t size = 0;
    const uint8_t *bytes = module_file_bytes(module, handler - RSEQ_SIGNATURE_SIZE, &size);
    for (size_t i = 0; bytes && size >= RSEQ_SIGNATURE_SIZE && i < COUNT_OF(signatures); i++) {
        if (load_le(bytes, RSEQ_SIGNATURE_SIZE) == signatures[i])
            return true;
    }
    return false;
}

static void search_data(struct module *module, const GElf_Shdr *header, UT_array *sections)
{
    uint64_t start = module_bias(module) + header->sh_addr;
    size_t size = 0;
    const uint8_t *bytes = module_file_bytes(module, start, &size);
    for (size_t at = 0; bytes && at + DESCRIPTOR_SIZE <= MIN(size, header->sh_size);
         at += DESCRIPTOR_SIZE) {
        if (load_le(bytes + at + DESCRIPTOR_LENGTH, sizeof(uint64_t)) - 1 < UNDECLARED_MAX_LENGTH &&
            load_le(bytes + at + DESCRIPTOR_VERSION, sizeof(uint32_t)) == 0 &&
            follows_signature(module, code_pointer(module, start + at + DESCRIPTOR_ABORT)))
            add_descriptor(module, start + at, sections);
    }
}

/* A trap in a sequence is noticed at its first hit, but a jump would only take its protection away.
 */
static void search_for_undeclared(struct module *module, UT_array *sections)
{
    Elf *elf = module_elf(module);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
            (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
            header.sh_addralign >= DESCRIPTOR_SIZE)
            search_data(module, &header, sections);
    }
}

/* Most programs have the descriptors in one section, pointers to them in another, or both. */
static void read_sections(struct module *module, UT_array *sections)
{
    struct span table = contents_of(module, "__rseq_cs");
    for (uint64_t at = table.start; at < table.end; at += DESCRIPTOR_SIZE)
        add_descriptor(module, at, sections);
    table = contents_of(module, "__rseq_cs_ptr_array");
    for (uint64_t at = table.start; at < table.end; at += module_arch(module)->address_size)
        add_descriptor(module, relocated_pointer(module, at), sections);
    search_for_undeclared(module, sections);
    spans_sort(sections);
}

static const struct rseq_index *index_of(struct module *module)
{
    static const struct memo_kind kind = { sizeof(struct rseq_index) };
    bool is_new;
    struct rseq_index *index = memo_record(module, &kind, 0, &is_new);
    if (!is_new)
        return index;
    memo_init_array(module, &index->sections, sizeof(struct rseq_section));
    memo_init_array(module, &index->signatures, sizeof(struct signature));
    read_sections(module, &index->sections);
    ARRAY_EACH(const struct rseq_section, section, &index->sections) {
        struct signature signature = { { section->abort - RSEQ_SIGNATURE_SIZE, section->abort },
                                       section };
        utarray_push_back(&index->signatures, &signature);
    }
    spans_sort(&index->signatures);
    return index;
}

const UT_array *rseq_sections(struct module *module)
{
    return &index_of(module)->sections;
}

const struct rseq_section *rseq_section_broken_by(struct module *module, struct span instruction)
{
    const struct rseq_index *index = index_of(module);
    const struct signature *signature = spans_find(&index->signatures, instruction.start);
    if (signature)
        return signature->section;
    return spans_find(&index->sections, instruction.start)
               ?: spans_find(&index->sections, instruction.end);
}
