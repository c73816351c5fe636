#include "dwarf/unwind/cfientry.h"

#include <dwarf.h>

#include "dwarf/module/debuginfo.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/module_private.h"
#include "dwarf/span.h"

enum {
    ENCODING_FORMAT = 0x0f,
    ENCODING_BASE = 0x70,
    SEARCH_TABLE_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4, /* The one that linkers write. */
};

struct search_row {
    int32_t start, entry; /* Both from the start of .eh_frame_hdr. */
} __attribute__((packed));

struct entry_range {
    struct span span;
    uint64_t offset;
};

struct cfi_section {
    bool is_eh_frame;
    uint8_t address_size;
    Elf_Data data;
    uint64_t address; /* Unbiased, as all addresses here are. */

    const struct search_row *search_table;
    size_t search_count;
    uint64_t search_base;
    UT_array index; /* struct entry_range; made where the linker made no table. */
};

uint64_t cfi_read_number(struct reader *reader, uint8_t encoding, size_t address_size)
{
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_absptr:
        return read_unsigned(reader, address_size);
    case DW_EH_PE_uleb128:
    case DW_EH_PE_sleb128:
        return read_leb128(reader, encoding & DW_EH_PE_signed);
    case DW_EH_PE_udata2:
    case DW_EH_PE_udata4:
    case DW_EH_PE_udata8:
        return read_unsigned(reader, (size_t)1 << ((encoding & 7) - 1));
    case DW_EH_PE_sdata2:
    case DW_EH_PE_sdata4:
    case DW_EH_PE_sdata8:
        return (uint64_t)read_signed(reader, (size_t)1 << ((encoding & 7) - 1));
    default:
        reader->failed = true;
        return 0;
    }
}

uint64_t cfi_read_pointer(struct reader *reader, uint8_t encoding, size_t address_size,
                          uint64_t here)
{
    uint64_t value = cfi_read_number(reader, encoding, address_size);
    if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
        value += here;
    else if (encoding & ENCODING_BASE)
        reader->failed = true;
    return low_bits(value, (unsigned)address_size * 8);
}

static uint64_t read_address(const struct cfi_entry *entry, struct reader *reader, uint8_t encoding)
{
    const struct cfi_section *section = entry->section;
    uint64_t here = section->address + (uint64_t)(reader->at - (uint8_t *)section->data.d_buf);
    return entry->bias + cfi_read_pointer(reader, encoding, entry->address_size, here);
}

uint64_t cfi_read_address(const struct cfi_entry *entry, struct reader *reader)
{
    return read_address(entry, reader, entry->pointer_encoding);
}

bool cfi_find_handlers(const struct cfi_entry *entry, uint64_t *table)
{
    struct reader field = entry->augmentation, number = field;
    *table = 0;
    if (entry->handlers_encoding == DW_EH_PE_omit)
        return !entry->has_handlers;
    if (cfi_read_number(&number, entry->handlers_encoding, entry->address_size))
        *table = read_address(entry, &field, entry->handlers_encoding);
    return !number.failed && !field.failed && !(entry->handlers_encoding & DW_EH_PE_indirect);
}

static int next_record(const struct cfi_section *section, Dwarf_Off offset, Dwarf_Off *next,
                       Dwarf_CFI_Entry *record)
{
    const unsigned char ident[EI_NIDENT] = {
        [EI_CLASS] = section->address_size == 8 ? ELFCLASS64 : ELFCLASS32,
        [EI_DATA] = ELFDATA2LSB,
    };
    *next = offset;
    if (offset >= section->data.d_size)
        return 1;
    return dwarf_next_cfi(ident, (Elf_Data *)&section->data, section->is_eh_frame, offset, next,
                          record);
}

/* After an unknown letter, the data can only be read from its end, which a leading 'z' gives. */
static bool read_augmentation(const Dwarf_CIE *cie, struct cfi_entry *entry)
{
    static const char without_data[] = "zSBG"; /* The last two are AArch64's, and need nothing. */
    struct reader data = reader_of(cie->augmentation_data, cie->augmentation_data_size);
    const char *letter = cie->augmentation;
    entry->is_signal_frame = strchr(letter, 'S');
    for (; *letter; letter++) {
        if (*letter == 'R')
            entry->pointer_encoding = read_byte(&data);
        else if (*letter == 'L')
            entry->handlers_encoding = read_byte(&data);
        else if (*letter == 'P')
            cfi_read_number(&data, read_byte(&data), entry->address_size);
        else if (!strchr(without_data, *letter))
            break;
    }
    const char *unread = strchr(letter, 'R');
    if ((*letter && cie->augmentation[0] != 'z') ||
        (unread && (unread[1 + strspn(unread + 1, without_data)] || !reader_left(&data))))
        return false;
    if (unread)
        entry->pointer_encoding = data.end[-1];
    return !data.failed;
}

static struct reader reader_between(const uint8_t *start, const uint8_t *end)
{
    return (struct reader){ .at = start, .end = MAX(start, end), .failed = start > end };
}

static bool read_entry(const struct cfi_section *section, Dwarf_Off offset, uint64_t bias,
                       struct cfi_entry *entry)
{
    Dwarf_CFI_Entry fde, cie;
    Dwarf_Off next;
    if (next_record(section, offset, &next, &fde) != 0 || dwarf_cfi_cie_p(&fde) ||
        next_record(section, fde.fde.CIE_pointer, &next, &cie) != 0 || !dwarf_cfi_cie_p(&cie))
        return false;
    *entry = (struct cfi_entry){
        .section = section,
        .bias = bias,
        .in_eh_frame = section->is_eh_frame,
        .offset = offset,
        .code_alignment = cie.cie.code_alignment_factor,
        .data_alignment = cie.cie.data_alignment_factor,
        .return_register = (unsigned)cie.cie.return_address_register,
        .has_handlers = strchr(cie.cie.augmentation, 'L'),
        .address_size = section->address_size,
        .handlers_encoding = DW_EH_PE_omit,
        .initial_instructions =
            reader_between(cie.cie.initial_instructions, cie.cie.initial_instructions_end),
        .instructions = reader_between(fde.fde.start, fde.fde.end),
    };
    if (!read_augmentation(&cie.cie, entry))
        return false;
    struct reader *fields = &entry->instructions;
    entry->start = cfi_read_address(entry, fields);
    entry->end =
        entry->start + cfi_read_number(fields, entry->pointer_encoding, entry->address_size);
    if (cie.cie.augmentation[0] == 'z')
        entry->augmentation = read_part(fields, read_uleb(fields));
    return !fields->failed && !entry->initial_instructions.failed;
}

bool cfi_next_entry(const struct cfi_entry *entry, struct cfi_entry *next)
{
    const uint8_t *start = entry->section->data.d_buf;
    return read_entry(entry->section, (Dwarf_Off)(entry->instructions.end - start), entry->bias,
                      next);
}

/* Reads .eh_frame_hdr, and returns the address of .eh_frame, or 0. */
static uint64_t read_eh_frame_header(struct module *module, struct cfi_section *section, Elf *elf)
{
    const struct elf_headers *headers = &module->headers;
    const GElf_Phdr *segment = elf_headers_segment(headers, PT_GNU_EH_FRAME);
    size_t size = 0;
    const uint8_t *bytes = segment ? elf_bytes_at(elf, headers, segment->p_vaddr, &size) : NULL;
    struct reader reader = reader_of(bytes, size);
    if (!bytes || read_byte(&reader) != 1)
        return 0;
    uint8_t pointer_encoding = read_byte(&reader);
    uint8_t count_encoding = read_byte(&reader);
    uint8_t table_encoding = read_byte(&reader);
    uint64_t eh_frame =
        cfi_read_pointer(&reader, pointer_encoding, headers->address_size, segment->p_vaddr + 4);
    uint64_t count = cfi_read_number(&reader, count_encoding, headers->address_size);
    if (!reader.failed && table_encoding == SEARCH_TABLE_ENCODING &&
        count <= reader_left(&reader) / sizeof(struct search_row)) {
        section->search_table = (const struct search_row *)reader.at;
        section->search_count = count;
        section->search_base = segment->p_vaddr;
    }
    return eh_frame;
}

static void open_eh_frame(struct module *module, struct cfi_section *section)
{
    Elf *elf = module_elf(module);
    GElf_Shdr header;
    const Elf_Data *data = elf_rawdata(elf_section(elf, ".eh_frame", &header), NULL);
    section->is_eh_frame = true;
    if (data && data->d_buf) {
        read_eh_frame_header(module, section, elf);
        section->data = *data;
        section->address = header.sh_addr;
    } else if (elf && !elf_nextscn(elf, NULL)) {
        section->address = read_eh_frame_header(module, section, elf);
        if (section->address)
            section->data.d_buf = (void *)elf_bytes_at(elf, &module->headers, section->address,
                                                       &section->data.d_size);
    }
}

/* For a file whose own has been stripped, or is gone. */
static void open_separate_eh_frame(struct module *module, struct cfi_section *section)
{
    GElf_Shdr header;
    Elf *elf = module_debug_elf(module);
    const Elf_Data *data = elf_rawdata(elf_section(elf, ".eh_frame", &header), NULL);
    section->is_eh_frame = true;
    if (data && data->d_buf && elf != module_elf(module)) {
        section->data = *data;
        section->address = header.sh_addr;
    }
}

static void open_debug_frame(struct module *module, struct cfi_section *section)
{
    const Elf_Data *data = module_debug_section(module, ".debug_frame");
    if (!data)
        data = elf_section_data(module_elf(module), ".debug_frame");
    if (data)
        section->data = *data;
}

/* The first sound entry from *offset on, which is then moved past it. */
static bool walk_section(const struct cfi_section *section, uint64_t bias, uint64_t *offset,
                         struct cfi_entry *entry)
{
    Dwarf_CFI_Entry record;
    for (Dwarf_Off at = *offset, next;
         next_record(section, at, &next, &record) <= 0 && next > at && !slow_work_cancelled();
         at = next) {
        *offset = next;
        if (read_entry(section, at, bias, entry))
            return true;
    }
    return false;
}

static void make_index(struct module *module, struct cfi_section *section)
{
    shared_init_array(module, &section->index, sizeof(struct entry_range));
    struct cfi_entry entry;
    for (uint64_t offset = 0; walk_section(section, 0, &offset, &entry);) {
        struct entry_range range = { { entry.start, entry.end }, entry.offset };
        if (entry.start < entry.end && module_keeps_code_at(module, entry.start))
            utarray_push_back(&section->index, &range);
    }
    spans_sort(&section->index);
}

/* In the order in which they are tried. */
static void (*const openers[])(struct module *, struct cfi_section *) = {
    open_eh_frame,
    open_debug_frame,
    open_separate_eh_frame,
};

static const struct cfi_section *section_of(struct module *module, size_t opener)
{
    static const struct memo_kind kind = { sizeof(struct cfi_section) };
    bool is_new;
    struct cfi_section *section = shared_record(module, &kind, opener, &is_new);
    if (is_new) {
        section->address_size = module->headers.address_size;
        openers[opener](module, section);
        if (section->search_count == 0)
            make_index(module, section);
    }
    return section;
}

/* The offset of the only entry that can cover `address`; past the section if there is none. */
static uint64_t search(const struct cfi_section *section, uint64_t address)
{
    if (section->search_count == 0) {
        const struct entry_range *range = spans_find(&section->index, address);
        return range ? range->offset : UINT64_MAX;
    }
    int64_t wanted = (int64_t)(address - section->search_base);
    size_t low = 0, high = section->search_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(section->search_table[middle].start <= wanted ? &low : &high) = middle;
    }
    return section->search_base + (uint64_t)section->search_table[low].entry - section->address;
}

bool cfi_find_entry(struct module *module, uint64_t address, struct cfi_entry *entry)
{
    for (size_t i = 0; i < COUNT_OF(openers); i++) {
        const struct cfi_section *section = section_of(module, i);
        if (read_entry(section, search(section, address - module->bias), module->bias, entry) &&
            address >= entry->start && address < entry->end)
            return true;
    }
    return false;
}

bool cfi_has_entries(struct module *module)
{
    for (size_t i = 0; i < COUNT_OF(openers); i++) {
        const struct cfi_section *section = section_of(module, i);
        if (section->search_count || utarray_len(&section->index))
            return true;
    }
    return false;
}

bool cfi_walk_eh_frame(struct module *module, uint64_t *offset, struct cfi_entry *entry)
{
    return walk_section(section_of(module, 0), module->bias, offset, entry);
}
