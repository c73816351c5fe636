#include "dwarf/module/generated.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/slow.h"
#include "dwarf/module/module_private.h"
#include "dwarf/module/symbols.h"

enum {
    NAME_MAX_LENGTH = 4096,
    MAX_OVERLAPS = 4096, /* Of the entries that are looked at for one address. */
    JIT_INTERFACE_VERSION = 1,
};

struct named_code {
    struct span span;
    uint64_t reach; /* The highest end of this one and all that begin before it. */
    size_t serial;  /* Later ones replace earlier ones. */
    const char *name;
    bool is_used;
};

struct kept_name {
    UT_hash_handle hh;
    char text[];
};

struct generated_code {
    UT_array from_map, from_files; /* struct named_code, by address */
    uint64_t map_size;             /* How much of the perf map has been read. */
    struct kept_name *names;
    bool is_current;
};

static void add_code(struct generated_code *code, UT_array *table, struct span span,
                     const char *name, size_t length)
{
    length = MIN(length, NAME_MAX_LENGTH);
    if (span.start >= span.end || length == 0)
        return;
    struct kept_name *kept;
    HASH_FIND(hh, code->names, name, length, kept);
    if (!kept) {
        kept = xcalloc(1, sizeof *kept + length + 1);
        memcpy(kept->text, name, length);
        HASH_ADD(hh, code->names, text, length, kept);
    }
    struct named_code entry = { span, .serial = utarray_len(table), .name = kept->text };
    utarray_push_back(table, &entry);
}

static void sort_table(UT_array *table)
{
    spans_sort(table);
    uint64_t reach = 0;
    ARRAY_EACH(struct named_code, entry, table)
        entry->reach = reach = MAX(reach, entry->span.end);
}

/* "START SIZE NAME", with both numbers in hexadecimal. */
static void add_map_line(struct generated_code *code, char *line)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    if (!isxdigit((unsigned char)*line) || !isblank((unsigned char)*rest))
        return;
    uint64_t size = strtoull(rest, &rest, 16);
    if (!isblank((unsigned char)*rest))
        return;
    rest += strspn(rest, " \t");
    add_code(code, &code->from_map, (struct span){ start, start + size }, rest,
             strcspn(rest, "\r"));
}

/* A last line without its end is still being written. */
static void read_map(struct generated_code *code, struct module_source *source)
{
    AUTO_BUFFER struct buffer text = { 0 };
    if (source->read_perf_map)
        source->read_perf_map(source, code->map_size, &text);
    size_t done = 0;
    for (char *end; done < text.size && (end = memchr(text.data + done, '\n', text.size - done));) {
        *end = '\0';
        add_map_line(code, text.data + done);
        done = (size_t)(end + 1 - text.data);
    }
    code->map_size += done;
    if (done)
        sort_table(&code->from_map);
}

/* In an object file, a symbol counts from its section, whose address the compiler has filled in. */
static void add_symbols(struct generated_code *code, Elf *elf)
{
    GElf_Ehdr file;
    GElf_Shdr table, section;
    Elf_Scn *found = elf_section(elf, ".symtab", &table);
    Elf_Data *symbols = found && gelf_getehdr(elf, &file) ? elf_getdata(found, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(elf, table.sh_link, symbol.st_name);
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF || !name)
            continue;
        uint64_t start = symbol.st_value - (file.e_machine == EM_ARM ? symbol.st_value % 2 : 0);
        if (file.e_type == ET_REL && gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &section))
            start += section.sh_addr;
        AUTO_FREE char *plain = symbol_demangle(name, false);
        add_code(code, &code->from_files, (struct span){ start, start + symbol.st_size }, plain,
                 strlen(plain));
    }
}

/* A struct jit_code_entry: next, previous, the file's address and its size. A wrong link backwards
 * ends the list, which the program may be changing. */
static void read_listed_files(struct generated_code *code, struct view *view, uint64_t descriptor)
{
    size_t word = view->arch->address_size;
    uint32_t version = 0;
    uint64_t entry, previous = 0, fields[4], budget = GENERATED_MAX_SIZE;
    if (!view_read(view, descriptor, &version, sizeof version) ||
        version != JIT_INTERFACE_VERSION || !view_read_word(view, descriptor + 8 + word, &entry))
        return;
    for (size_t count = 0; entry && count < GENERATED_MAX_FILES && !slow_work_cancelled();
         count++) {
        if (!view_read_words(view, entry, fields, COUNT_OF(fields)) || fields[1] != previous)
            return;
        if (view->arch == &arch_arm && !view_read_word(view, entry + 4 * word, &fields[3]))
            return; /* The size has 64 bits, and there it is aligned to them. */
        uint64_t size = MIN(fields[3], budget);
        budget -= size;
        void *image = xmalloc(size);
        AUTO_ELF_FILE struct elf_file file = { 0 };
        if (elf_file_from_bytes(image, view->read(view, fields[2], image, size), &file))
            add_symbols(code, file.elf);
        previous = entry;
        entry = fields[0];
    }
}

static void read_files(struct generated_code *code, struct modules *modules)
{
    static const char name[] = "__jit_debug_descriptor";
    utarray_clear(&code->from_files);
    for (size_t i = 0; i < modules_count(modules); i++) {
        struct module *module = modules_at(modules, i);
        bool is_worth_search = i == 0 || module->file; /* The compiler may keep it to itself. */
        const struct symbol *symbol =
            (is_worth_search ? symbol_named : symbol_exported)(module, name);
        if (symbol)
            read_listed_files(code, modules_view(modules), symbol->address);
    }
    sort_table(&code->from_files);
}

static struct named_code *find(const UT_array *table, uint64_t address)
{
    struct named_code *best = NULL;
    size_t rank = spans_rank(table, address);
    for (size_t back = 1; back <= MIN(rank, MAX_OVERLAPS); back++) {
        struct named_code *entry = ARRAY_AT(struct named_code, table, rank - back);
        if (entry->reach <= address)
            break;
        if (span_holds(entry->span, address) && (!best || entry->serial > best->serial))
            best = entry;
    }
    return best;
}

/* Where the module has the bytes at this offset in its file; 0 if nowhere. */
static uint64_t address_of_offset(const struct module *module, uint64_t offset)
{
    for (size_t i = 0; i < module->headers.segment_count; i++) {
        const GElf_Phdr *segment = &module->headers.segments[i];
        uint64_t inside = offset - module->file_offset - segment->p_offset;
        if (segment->p_type == PT_LOAD && inside < segment->p_filesz)
            return module->bias + segment->p_vaddr + inside;
    }
    return 0;
}

/* V8 maps a part of its own file again, to have it near the code that it generates. */
static struct named_code *find_remapped(struct generated_code *code, struct modules *modules,
                                        uint64_t address)
{
    const struct region *region = modules_region_at(modules, address);
    for (size_t i = 0; region->path && i < modules_count(modules); i++) {
        struct module *module = modules_at(modules, i);
        uint64_t original =
            regions_share_file(region, &module->origin)
                ? address_of_offset(module, region->offset + address - region->start)
                : 0;
        const struct symbol *symbol = original ? symbol_at(module, original) : NULL;
        if (!symbol)
            continue;
        AUTO_FREE char *name = symbol_demangle(symbol->name, false);
        struct span span = { MAX(region->start, address - (original - symbol->address)),
                             MIN(region->end, address + (symbol_end(module, symbol) - original)) };
        add_code(code, &code->from_files, span, name, strlen(name));
        sort_table(&code->from_files);
        return find(&code->from_files, address);
    }
    return NULL;
}

const char *generated_name_at(struct modules *modules, uint64_t address)
{
    if (!modules->source || !modules_is_code(modules, address))
        return NULL;
    struct generated_code *code = modules->generated;
    if (!code) {
        code = modules->generated = NEW(struct generated_code);
        code->from_map = code->from_files = ARRAY_OF(struct named_code);
    }
    if (!code->is_current) {
        /* Names do not make a frame live. */
        uint64_t live_reads = modules_view(modules)->live_reads;
        read_map(code, modules->source);
        read_files(code, modules);
        modules_view(modules)->live_reads = live_reads;
        code->is_current = !slow_work_cancelled();
    }
    struct named_code *found = find(&code->from_map, address) ?: find(&code->from_files, address);
    if (!found)
        found = find_remapped(code, modules, address);
    if (found)
        found->is_used = true;
    return found ? found->name : NULL;
}

void generated_code_outdate(struct modules *modules)
{
    if (modules->generated)
        modules->generated->is_current = false;
}

static int compare_serials(const void *first, const void *second)
{
    return COMPARE(((const struct named_code *)first)->serial,
                   ((const struct named_code *)second)->serial);
}

static void list_used(const UT_array *table, struct buffer *out)
{
    AUTO_ARRAY UT_array used = ARRAY_OF(struct named_code);
    ARRAY_EACH(const struct named_code, entry, table) {
        if (entry->is_used)
            utarray_push_back(&used, entry);
    }
    if (utarray_len(&used))
        utarray_sort(&used, compare_serials);
    ARRAY_EACH(const struct named_code, entry, &used)
        buffer_printf(out, "%" PRIx64 " %" PRIx64 " %.*s\n", entry->span.start,
                      entry->span.end - entry->span.start, (int)strcspn(entry->name, "\n"),
                      entry->name);
}

void generated_code_list_used(struct modules *modules, struct buffer *out)
{
    if (!modules->generated)
        return;
    list_used(&modules->generated->from_files, out);
    list_used(&modules->generated->from_map, out);
}

void generated_code_free(struct modules *modules)
{
    AUTO_FREE struct generated_code *code = TAKE(modules->generated);
    if (!code)
        return;
    array_free(&code->from_map);
    array_free(&code->from_files);
    HASH_FREE_ALL(code->names, free);
}
