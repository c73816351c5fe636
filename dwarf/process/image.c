#include "dwarf/process/image.h"

#include <elf.h>
#include <libelf.h>

#include "base/bytes.h"

enum {
    MAX_PROGRAM_HEADERS = 1024,
    MAX_DYNAMIC_ENTRIES = 16384,
    MAX_HASH_CHAIN = 4096,
    NAME_CHUNK_SIZE = 64,
    MAX_HEADER_PAGES = 64, /* From the ELF header to the hash table. */
};

/* The layout of ELF structures goes by the target's class. */
#define ELF_SIZE(view, type) \
    ((view)->arch->address_size == 8 ? sizeof(Elf64_##type) : sizeof(Elf32_##type))
#define FIELD_OF(type, bytes, field) \
    load_le((bytes) + offsetof(type, field), sizeof(((type *)NULL)->field))
#define ELF_FIELD(view, type, bytes, field)                                 \
    ((view)->arch->address_size == 8 ? FIELD_OF(Elf64_##type, bytes, field) \
                                     : FIELD_OF(Elf32_##type, bytes, field))

static uint64_t page_of(uint64_t address)
{
    return address & -(uint64_t)SMALLEST_PAGE_SIZE;
}

static uint64_t wrap(const struct view *view, uint64_t address)
{
    return low_bits(address, 8U * view->arch->address_size);
}

/* Without a PT_PHDR, the bias follows from where the file's start, `elf_header`, is mapped. */
static bool read_program_headers(struct view *view, uint64_t elf_header, uint64_t table,
                                 uint64_t count, struct image *image)
{
    *image = (struct image){ .view = view };
    if (count == 0 || count > MAX_PROGRAM_HEADERS)
        return false;
    bool has_bias = false;
    for (uint64_t i = 0; i < count; i++) {
        uint8_t header[sizeof(Elf64_Phdr)];
        if (!view_read(view, table + i * ELF_SIZE(view, Phdr), header, ELF_SIZE(view, Phdr)))
            return false;
        uint64_t type = ELF_FIELD(view, Phdr, header, p_type);
        struct image_segment segment = {
            .address = ELF_FIELD(view, Phdr, header, p_vaddr),
            .file_size = ELF_FIELD(view, Phdr, header, p_filesz),
            .memory_size = ELF_FIELD(view, Phdr, header, p_memsz),
            .align = ELF_FIELD(view, Phdr, header, p_align),
        };
        if (!has_bias && (type == PT_PHDR || type == PT_LOAD)) {
            uint64_t offset = ELF_FIELD(view, Phdr, header, p_offset);
            uint64_t mapped = type == PT_PHDR ? table : elf_header + offset;
            image->bias = wrap(view, mapped - segment.address);
            has_bias = true;
        } else if (type == PT_DYNAMIC) {
            image->dynamic = segment;
        } else if (type == PT_TLS) {
            image->tls = segment;
        }
    }
    if (image->dynamic.memory_size)
        image->dynamic.address = wrap(view, image->dynamic.address + image->bias);
    if (image->tls.memory_size)
        image->tls.address = wrap(view, image->tls.address + image->bias);
    return has_bias;
}

bool image_at(struct view *view, uint64_t address, struct image *image)
{
    uint8_t header[sizeof(Elf64_Ehdr)];
    return view_read(view, address, header, sizeof header) &&
           memcmp(header, ELFMAG, SELFMAG) == 0 &&
           read_program_headers(view, address, address + ELF_FIELD(view, Ehdr, header, e_phoff),
                                ELF_FIELD(view, Ehdr, header, e_phnum), image);
}

bool image_of_executable(struct view *view, struct image *image)
{
    uint64_t table = view_auxv_value(view, AT_PHDR);
    return read_program_headers(view, page_of(table), table, view_auxv_value(view, AT_PHNUM),
                                image);
}

bool image_of_loader(struct view *view, struct image *image)
{
    uint64_t base = view_auxv_value(view, AT_BASE);
    return base ? image_at(view, base, image) : image_of_executable(view, image);
}

uint64_t image_dynamic_value(const struct image *image, uint64_t tag)
{
    struct view *view = image->view;
    size_t size = ELF_SIZE(view, Dyn);
    for (size_t i = 0; image->dynamic.address && i < MAX_DYNAMIC_ENTRIES; i++) {
        uint8_t entry[sizeof(Elf64_Dyn)];
        if (!view_read(view, image->dynamic.address + i * size, entry, size))
            break;
        uint64_t found = ELF_FIELD(view, Dyn, entry, d_tag);
        if (found == tag)
            return ELF_FIELD(view, Dyn, entry, d_un);
        if (found == DT_NULL)
            break;
    }
    return 0;
}

/* glibc adds the bias to these entries, once it has run; musl never does. */
uint64_t image_dynamic_address(const struct image *image, uint64_t tag)
{
    uint64_t value = image_dynamic_value(image, tag);
    return value && value < image->bias ? wrap(image->view, value + image->bias) : value;
}

static bool is_object(const struct image *image, const struct loaded_object *object)
{
    return image->bias == object->bias && image->dynamic.address == object->dynamic;
}

bool image_of_object(struct view *view, const struct loaded_object *object, struct image *image)
{
    if (image_at(view, object->bias, image) && is_object(image, object))
        return true;
    if (image_of_executable(view, image) && is_object(image, object))
        return true;

    /* It was linked at a fixed address. Linkers put the hash table soon after the headers. */
    struct image known = { .view = view, .bias = object->bias, .dynamic.address = object->dynamic };
    uint64_t table = image_dynamic_address(&known, DT_GNU_HASH);
    uint64_t page = page_of(table ? table : image_dynamic_address(&known, DT_HASH));
    for (unsigned i = 0; page && i < MAX_HEADER_PAGES; i++, page -= SMALLEST_PAGE_SIZE) {
        if (image_at(view, page, image))
            return is_object(image, object);
    }
    return false;
}

struct symbol_search {
    const struct image *image;
    const char *name;
    uint64_t symbols, strings;
    uint64_t address, size; /* The result. */
};

/* Unreadable words are 0, which ends a search. */
static uint32_t table_word(const struct symbol_search *search, uint64_t table, uint64_t index)
{
    uint32_t word;
    return view_read(search->image->view, table + 4 * index, &word, sizeof word) ? word : 0;
}

static bool is_name_at(struct view *view, uint64_t address, const char *name)
{
    size_t size = strlen(name) + 1;
    for (size_t done = 0; done < size; done += NAME_CHUNK_SIZE) {
        char chunk[NAME_CHUNK_SIZE];
        size_t part = MIN(size - done, sizeof chunk);
        if (!view_read(view, address + done, chunk, part) || memcmp(chunk, name + done, part) != 0)
            return false;
    }
    return true;
}

static bool try_symbol(struct symbol_search *search, uint64_t index)
{
    struct view *view = search->image->view;
    uint8_t symbol[sizeof(Elf64_Sym)];
    size_t size = ELF_SIZE(view, Sym);
    if (!view_read(view, search->symbols + index * size, symbol, size) ||
        ELF_FIELD(view, Sym, symbol, st_shndx) == SHN_UNDEF ||
        !is_name_at(view, search->strings + ELF_FIELD(view, Sym, symbol, st_name), search->name))
        return false;
    search->address = wrap(view, search->image->bias + ELF_FIELD(view, Sym, symbol, st_value));
    search->size = ELF_FIELD(view, Sym, symbol, st_size);
    return true;
}

static void search_gnu_hash(struct symbol_search *search, uint64_t table)
{
    uint64_t bucket_count = table_word(search, table, 0), first = table_word(search, table, 1);
    uint64_t filter_size = table_word(search, table, 2);
    if (bucket_count == 0)
        return;
    uint64_t buckets = table + 16 + filter_size * search->image->view->arch->address_size;
    uint64_t index = table_word(search, buckets, elf_gnu_hash(search->name) % bucket_count);
    for (unsigned i = 0; index && index >= first && i < MAX_HASH_CHAIN; i++, index++) {
        if (try_symbol(search, index) ||
            table_word(search, buckets, bucket_count + index - first) & 1)
            return;
    }
}

static void search_sysv_hash(struct symbol_search *search, uint64_t table)
{
    uint64_t bucket_count = table_word(search, table, 0);
    if (bucket_count == 0)
        return;
    uint64_t index = table_word(search, table, 2 + elf_hash(search->name) % bucket_count);
    for (unsigned i = 0; index && i < MAX_HASH_CHAIN && !try_symbol(search, index); i++)
        index = table_word(search, table, 2 + bucket_count + index);
}

uint64_t image_symbol(const struct image *image, const char *name, uint64_t *size)
{
    struct symbol_search search = {
        .image = image,
        .name = name,
        .symbols = image_dynamic_address(image, DT_SYMTAB),
        .strings = image_dynamic_address(image, DT_STRTAB),
    };
    uint64_t gnu_table = image_dynamic_address(image, DT_GNU_HASH);
    if (gnu_table)
        search_gnu_hash(&search, gnu_table);
    else if (search.symbols)
        search_sysv_hash(&search, image_dynamic_address(image, DT_HASH));
    if (size)
        *size = search.size;
    return search.address;
}
