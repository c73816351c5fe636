#include "dwarf/module/symbol_table.h"

#include <lzma.h>

#include "base/sort.h"
#include "dwarf/module/debuginfo.h"
#include "dwarf/module/go_table.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/module_private.h"

enum {
    XZ_CHUNK_SIZE = 1 << 16,
    VERSION_HIDDEN = 0x8000,
};

/* An ELF symbol table. */
struct symbol_source {
    Elf *elf;
    Elf_Data *symbols, *versions;
    const char *names;
    size_t names_size;
    bool is_complete; /* It lists static functions too. */
};

static void release_table(void *cache)
{
    struct symbol_table *table = cache;
    elf_file_close(&table->minimal);
}

static bool is_wanted(const GElf_Sym *entry, const char *name)
{
    unsigned type = GELF_ST_TYPE(entry->st_info);
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS || !name[0])
        return false;
    if (type == STT_NOTYPE) /* ARM's mapping symbols, and the assembler's labels, name nothing. */
        return name[0] != '$' && name[0] != '.';
    return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT || type == STT_TLS;
}

/* Assembly code often has no size: it reaches to the next symbol, if all symbols are known. */
static uint64_t unsized_limit(const struct symbol_source *source, const GElf_Sym *entry)
{
    GElf_Shdr section;
    if (entry->st_size == 0 && source->is_complete &&
        gelf_getshdr(elf_getscn(source->elf, entry->st_shndx), &section) &&
        (section.sh_flags & SHF_EXECINSTR))
        return section.sh_addr + section.sh_size;
    return entry->st_value + 1;
}

static void add_symbol(struct module *module, struct symbol_table *table,
                       const struct symbol_source *source, const GElf_Sym *entry, bool is_old)
{
    struct symbol symbol = {
        .name = source->names + entry->st_name,
        .address = entry->st_value,
        .size = entry->st_size,
        .type = GELF_ST_TYPE(entry->st_info),
        .binding = GELF_ST_BIND(entry->st_info),
    };
    const char *version = strchr(symbol.name, '@');
    if (version) {
        /* The program's copy of a library's variable names the version that it needs. */
        bool is_copy = symbol.type == STT_OBJECT && table->is_of_program;
        is_old = version[1] != '@' && !is_copy;
        symbol.name =
            arena_printf(shared_arena(module), "%.*s", (int)(version - symbol.name), symbol.name);
    }
    if (is_old) /* No program that is linked today can reach it. */
        symbol.binding = STB_LOCAL;
    const struct arch *arch = module_arch(module);
    if (arch && arch->has_thumb_bit && (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC)) {
        symbol.is_thumb = symbol.address & 1;
        symbol.address &= ~UINT64_C(1);
    }
    uint64_t limit = unsized_limit(source, entry);
    utarray_push_back(&table->symbols, &symbol);
    utarray_push_back(&table->limits, &limit);
}

static bool add_symbols(struct module *module, struct symbol_table *table,
                        const struct symbol_source *source)
{
    if (!source->names || source->names_size == 0 || source->names[source->names_size - 1])
        return false;
    GElf_Sym entry;
    for (int i = 0; !slow_work_cancelled() && gelf_getsym(source->symbols, i, &entry); i++) {
        GElf_Versym version = 0;
        if (source->versions)
            gelf_getversym(source->versions, i, &version);
        if (entry.st_name < source->names_size && is_wanted(&entry, source->names + entry.st_name))
            add_symbol(module, table, source, &entry, version & VERSION_HIDDEN);
    }
    return true;
}

static bool add_section(struct module *module, struct symbol_table *table, Elf *elf,
                        const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_section(elf, name, &header);
    const Elf_Data *names = section ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
    if (!names)
        return false;
    struct symbol_source source = {
        .elf = elf,
        .symbols = elf_getdata(section, NULL),
        .versions = header.sh_type == SHT_DYNSYM ? elf_section_data(elf, ".gnu.version") : NULL,
        .names = names->d_buf,
        .names_size = names->d_size,
        .is_complete = header.sh_type == SHT_SYMTAB,
    };
    return add_symbols(module, table, &source);
}

static bool dynamic_value(struct module *module, int64_t tag, uint64_t *value)
{
    Elf *elf = module_elf(module);
    const GElf_Phdr *segment = module_segment(module, PT_DYNAMIC);
    Elf_Data *entries = elf && segment ? elf_getdata_rawchunk(elf, (int64_t)segment->p_offset,
                                                              segment->p_filesz, ELF_T_DYN)
                                       : NULL;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(entries, i, &entry); i++) {
        *value = entry.d_un.d_ptr;
        if (entry.d_tag == tag)
            return true;
    }
    return false;
}

/* Where a DT_ tag points in the file. glibc's loader adds the bias to such entries in memory. */
static const uint8_t *dynamic_table(struct module *module, int64_t tag, size_t *size)
{
    uint64_t address;
    if (!dynamic_value(module, tag, &address))
        return NULL;
    return module_file_bytes(module, address >= module->start ? address : module->bias + address,
                             size);
}

/* For a file without sections. No tag gives the table's size, but linkers put another of these
 * tables right after it. */
static void add_dynamic_segment(struct module *module, struct symbol_table *table)
{
    static const int64_t neighbours[] = { DT_STRTAB, DT_VERSYM, DT_GNU_HASH, DT_HASH };
    size_t size, other_size;
    struct symbol_source source = { .elf = module_elf(module) };
    const uint8_t *symbols = dynamic_table(module, DT_SYMTAB, &size);
    source.names = (const char *)dynamic_table(module, DT_STRTAB, &source.names_size);
    if (!symbols || !source.names)
        return;
    while (source.names_size && source.names[source.names_size - 1])
        source.names_size--;
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        const uint8_t *other = dynamic_table(module, neighbours[i], &other_size);
        if (other && other > symbols)
            size = MIN(size, (size_t)(other - symbols));
    }
    int64_t offset = (const char *)symbols - elf_rawfile(source.elf, NULL);
    source.symbols = elf_getdata_rawchunk(source.elf, offset, size, ELF_T_SYM);
    add_symbols(module, table, &source);
}

static bool unpack_debugdata(Elf *elf, struct elf_file *file)
{
    const Elf_Data *packed = elf_section_data(elf, ".gnu_debugdata");
    CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed || lzma_stream_decoder(&stream, ELF_IMAGE_MAX_SIZE, 0) != LZMA_OK)
        return false;
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    AUTO_BUFFER struct buffer image = { 0 };
    lzma_ret status = LZMA_OK;
    while (status == LZMA_OK && image.size < ELF_IMAGE_MAX_SIZE && !slow_work_cancelled()) {
        stream.next_out = (uint8_t *)buffer_extend(&image, XZ_CHUNK_SIZE);
        stream.avail_out = XZ_CHUNK_SIZE;
        status = lzma_code(&stream, LZMA_FINISH);
        buffer_truncate(&image, stream.total_out);
    }
    return status == LZMA_STREAM_END &&
           elf_file_from_bytes(buffer_take(&image), stream.total_out, file);
}

static void add_go_functions(struct module *module, struct symbol_table *table)
{
    AUTO_ARRAY UT_array functions = ARRAY_OF(struct symbol);
    go_table_list(module, &functions);
    utarray_concat(&table->symbols, &functions);
    utarray_resize(&table->limits, utarray_len(&table->symbols)); /* All have a size. */
}

struct symbol_table *symbol_table_of(struct module *module)
{
    static const struct memo_kind kind = { sizeof(struct symbol_table) };
    bool is_new;
    struct symbol_table *table = shared_record(module, &kind, 0, &is_new);
    if (!is_new)
        return table;
    memo_on_free(&module_file(module)->memo, release_table, table);
    table->is_of_program =
        dynamic_value(module, DT_DEBUG, &(uint64_t){ 0 }); /* No library has it. */
    shared_init_array(module, &table->symbols, sizeof(struct symbol));
    shared_init_array(module, &table->limits, sizeof(uint64_t));
    shared_init_array(module, &table->by_address, sizeof(struct placed_symbol));
    shared_init_array(module, &table->by_name, sizeof(struct keyed));
    Elf *elf = module_elf(module);
    if (add_section(module, table, elf, ".symtab") ||
        add_section(module, table, module_debug_elf(module), ".symtab"))
        return table;
    if (!add_section(module, table, elf, ".dynsym"))
        add_dynamic_segment(module, table);
    if (unpack_debugdata(elf, &table->minimal))
        add_section(module, table, table->minimal.elf, ".symtab");
    add_go_functions(module, table);
    return table;
}
