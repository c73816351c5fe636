#include "dwarf/module/go_table.h"

#include "dwarf/file/elffile.h"
#include "dwarf/reader.h"

enum {
    HEADER_SIZE = 8, /* The magic, two zeros, the size of an instruction, and that of a word. */
    NAME_MAX_LENGTH = 4096,
};

/* Words follow the header. The first is the count of functions. */
static const struct format {
    uint32_t magic;
    uint8_t names_word, functions_word; /* Which words give those offsets; 0 for none. */
    bool counts_from_text;              /* Addresses are offsets of 32 bits from the third word. */
} formats[] = {
    { 0xfffffffb, 0, 0, false }, /* Go 1.2 */
    { 0xfffffffa, 2, 6, false }, /* 1.16 */
    { 0xfffffff0, 3, 7, true },  /* 1.18 */
    { 0xfffffff1, 3, 7, true },  /* 1.20 */
};

static const struct format *format_of(const uint8_t *table, size_t size)
{
    if (size < HEADER_SIZE || table[4] || table[5] || !table[6] || table[6] > 4 ||
        (table[7] != 4 && table[7] != 8))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (load_le(table, 4) == formats[i].magic)
            return &formats[i];
    }
    return NULL;
}

static struct reader skipped(struct reader reader, uint64_t size)
{
    read_bytes(&reader, size);
    return reader;
}

static uint64_t number_at(struct reader reader, uint64_t offset, size_t size)
{
    reader = skipped(reader, offset);
    return read_unsigned(&reader, size);
}

static const char *name_at(struct reader names, uint64_t offset)
{
    names = skipped(names, offset);
    size_t limit = MIN(reader_left(&names), NAME_MAX_LENGTH);
    return limit && *names.at && memchr(names.at, '\0', limit) ? (const char *)names.at : NULL;
}

void go_table_parse(const uint8_t *table, size_t size, uint64_t text, UT_array *symbols)
{
    const struct format *format = format_of(table, size);
    if (!format)
        return;
    size_t word = table[7], field = format->counts_from_text ? 4 : word;
    struct reader whole = reader_of(table, size), words = skipped(whole, HEADER_SIZE);
    struct reader names = whole, records = whole, index = skipped(words, word);
    if (format->functions_word) {
        names = skipped(whole, number_at(words, format->names_word * word, word));
        index = records = skipped(whole, number_at(words, format->functions_word * word, word));
    }
    uint64_t base = format->counts_from_text ? number_at(words, 2 * word, word) ?: text : 0;

    /* The index has each function's address and the offset of its record, then the last one's end.
     * A record begins with the address again, and the offset of the name. */
    uint64_t start = read_unsigned(&index, field);
    for (uint64_t left = number_at(words, 0, word); left > 0; left--) {
        struct reader record = skipped(records, read_unsigned(&index, field));
        uint64_t end = read_unsigned(&index, field);
        if (index.failed || end < start || number_at(record, 0, field) != start)
            return;
        struct symbol symbol = { name_at(names, number_at(record, field, 4)), base + start,
                                 end - start, STT_FUNC, .binding = STB_LOCAL };
        if (symbol.name && symbol.size)
            utarray_push_back(symbols, &symbol);
        start = end;
    }
}

/* A C linker merges the table of a position-independent program into its other constants. */
static void search(const Elf_Data *data, UT_array *symbols)
{
    const uint8_t *bytes = data->d_buf;
    for (size_t at = 0; at < data->d_size && !utarray_len(symbols); at += 4)
        go_table_parse(bytes + at, data->d_size - at, 0, symbols);
}

void go_table_list(struct module *module, UT_array *symbols)
{
    Elf *elf = module_elf(module);
    GElf_Shdr text = { 0 };
    elf_section(elf, ".text", &text);
    const Elf_Data *data =
        elf_section_data(elf, ".gopclntab") ?: elf_section_data(elf, ".data.rel.ro.gopclntab");
    if (data)
        go_table_parse(data->d_buf, data->d_size, text.sh_addr, symbols);
    else if (elf_section(elf, ".go.buildinfo", NULL) &&
             (data = elf_section_data(elf, ".data.rel.ro")))
        search(data, symbols);

    /* A table whose start only the loader fills in would put the functions at address 0. */
    const struct symbol *first = utarray_front(symbols);
    if (first && first->address < text.sh_addr)
        utarray_clear(symbols);
}
