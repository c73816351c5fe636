#include "dwarf/file/raw_unit.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/sort.h"
#include "dwarf/file/elffile.h"
#include "dwarf/file/raw_die.h"

enum {
    KEPT_ABBREV_BYTES = 64 << 10,
    KEPT_ABBREV_TABLES = 4, /* However large: all units may share one. */
    SPARE_ABBREV_BYTES = 4 << 20,
};

struct abbrevs_entry {
    struct abbrevs_key {
        const uint8_t *start;
        uint64_t format;
    } key;
    struct raw_abbrevs abbrevs;
    UT_hash_handle hh;
};

/* Where a file's units begin. */
struct directory {
    const struct raw_file *file;
    UT_array by_offset, by_signature; /* struct keyed */
    struct directory *next;
};

struct reader raw_section(Elf *elf, const char *name)
{
    const Elf_Data *data = elf_section_data(elf, name);
    return data ? reader_of(data->d_buf, data->d_size) : reader_of(NULL, 0);
}

struct reader raw_whole_strings(struct reader strings)
{
    while (reader_left(&strings) && strings.end[-1])
        strings.end--;
    return strings;
}

static struct reader section_of(Elf *elf, const char *name, const char *suffix)
{
    AUTO_FREE char *whole = xasprintf(".debug_%s%s", name, suffix);
    return raw_section(elf, whole);
}

struct raw_file raw_file_of(Elf *elf)
{
    const char *suffix = elf_section(elf, ".debug_info", NULL) ? "" : ".dwo";
    return (struct raw_file){
        .has_merged_strings = !*suffix,
        .info = section_of(elf, "info", suffix),
        .types = section_of(elf, "types", suffix),
        .abbrev = section_of(elf, "abbrev", suffix),
        .line = section_of(elf, "line", suffix),
        .str = raw_whole_strings(section_of(elf, "str", suffix)),
        .line_str = raw_whole_strings(section_of(elf, "line_str", suffix)),
        .str_offsets = section_of(elf, "str_offsets", suffix),
    };
}

static void forget_abbrevs(struct raw_memory *memory)
{
    HASH_CLEAR(hh, memory->abbrevs);
    arena_free(&memory->arena);
    memory->abbrev_bytes = 0;
}

void raw_memory_trim(struct raw_memory *memory)
{
    if (memory->abbrev_bytes > KEPT_ABBREV_BYTES &&
        HASH_COUNT(memory->abbrevs) > KEPT_ABBREV_TABLES)
        forget_abbrevs(memory);
}

void raw_memory_free(struct raw_memory *memory)
{
    forget_abbrevs(memory);
    for (struct directory *directory; (directory = memory->directories); free(directory)) {
        memory->directories = directory->next;
        array_free(&directory->by_offset);
        array_free(&directory->by_signature);
    }
}

static bool section_holds(struct reader section, const uint8_t *address)
{
    return (uintptr_t)address - (uintptr_t)section.at < reader_left(&section);
}

/* Sets `end` even where the rest is not understood, if the length is sound. */
static bool read_header(const struct raw_file *file, const uint8_t *start, struct raw_unit *unit)
{
    bool is_in_types = section_holds(file->types, start);
    struct reader section = is_in_types ? file->types : file->info;
    *unit = (struct raw_unit){ .file = file, .start = start };
    if (!section_holds(section, start))
        return false;
    section.at = start;
    uint8_t offset_size;
    struct reader header = read_dwarf_unit(&section, &offset_size);
    uint64_t version = read_unsigned(&header, 2);
    uint8_t type = version >= 5 ? read_byte(&header) : is_in_types ? DW_UT_type : DW_UT_compile;
    uint8_t address_size = version >= 5 ? read_byte(&header) : 0;
    unit->abbrev_field = read_bytes(&header, offset_size);
    address_size = version >= 5 ? address_size : read_byte(&header);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        read_bytes(&header, 8);
    if (type == DW_UT_type || type == DW_UT_split_type) {
        unit->signature = read_unsigned(&header, 8);
        unit->type_offset = read_unsigned(&header, offset_size);
    }
    unit->format = (struct raw_format){ (uint8_t)version, offset_size, address_size };
    unit->root = header.at;
    unit->end = header.end;
    return !header.failed && version >= 2 && version <= 5;
}

/* Tables that overlap could fill any memory, so no more is read than a sound file has. */
static bool find_abbrevs(struct raw_memory *memory, struct raw_unit *unit)
{
    const struct raw_file *file = unit->file;
    struct reader table = file->abbrev;
    if (!read_bytes(&table, load_le(unit->abbrev_field, unit->format.offset_size)))
        return false;
    struct abbrevs_key key = { table.at, load_le(&unit->format, sizeof unit->format) };
    struct abbrevs_entry *entry;
    unsigned hash = (unsigned)hash_number(0, (uintptr_t)table.at);
    HASH_FIND_BYHASHVALUE(hh, memory->abbrevs, &key, sizeof key, hash, entry);
    if (!entry) {
        if (memory->abbrev_bytes > 2 * reader_left(&file->abbrev) + SPARE_ABBREV_BYTES)
            return false;
        entry = arena_alloc(&memory->arena, sizeof *entry);
        entry->key = key;
        entry->abbrevs = raw_abbrevs_read(&table, unit->format, &memory->arena);
        memory->abbrev_bytes += (uintptr_t)table.at - (uintptr_t)key.start;
        HASH_ADD_BYHASHVALUE(hh, memory->abbrevs, key, sizeof key, hash, entry);
    }
    unit->abbrevs = entry->abbrevs;
    return true;
}

bool raw_unit_open(struct raw_memory *memory, const struct raw_file *file, const uint8_t *start,
                   struct raw_unit *unit)
{
    struct raw_die root;
    if (!read_header(file, start, unit) || !find_abbrevs(memory, unit) ||
        !raw_die_read(unit, unit->root, &root))
        return false;
    unit->memory = memory;
    if (raw_die_has(&root, RAW_STR_OFFSETS_BASE))
        unit->str_offsets_base = raw_die_number(&root, RAW_STR_OFFSETS_BASE);
    else if (unit->format.version >= 5) /* A split unit's come after the section's header. */
        unit->str_offsets_base = UINT64_C(2) * unit->format.offset_size;
    return true;
}

static void list_units(struct directory *directory, const uint8_t *start)
{
    const struct raw_file *file = directory->file;
    bool is_info = start == file->info.at;
    const uint8_t *end = is_info ? file->info.end : file->types.end;
    for (struct raw_unit unit; start && start != end; start = unit.end) {
        if (!read_header(file, start, &unit))
            continue;
        struct keyed entry = { (uintptr_t)start - (uintptr_t)file->info.at, (uintptr_t)start };
        if (is_info)
            utarray_push_back(&directory->by_offset, &entry);
        entry.key = unit.signature;
        if (unit.type_offset)
            utarray_push_back(&directory->by_signature, &entry);
    }
}

static const struct directory *directory_of(struct raw_memory *memory, const struct raw_file *file)
{
    struct directory *directory;
    LL_SEARCH_SCALAR(memory->directories, directory, file, file);
    if (directory)
        return directory;
    directory = NEW(struct directory);
    *directory =
        (struct directory){ file, ARRAY_OF(struct keyed), .by_signature = ARRAY_OF(struct keyed) };
    list_units(directory, file->info.at);
    list_units(directory, file->types.at);
    sort_keyed(utarray_front(&directory->by_signature), utarray_len(&directory->by_signature));
    LL_PREPEND(memory->directories, directory);
    return directory;
}

/* The start of the last unit whose key is at most `key`, or NULL. */
static const uint8_t *search(const UT_array *units, uint64_t key)
{
    const struct keyed *all = utarray_front(units);
    size_t rank = spans_rank(units, key);
    return all && rank ? (const uint8_t *)(uintptr_t)all[rank - 1].value : NULL;
}

bool raw_unit_holding(struct raw_memory *memory, const struct raw_file *file, uint64_t offset,
                      struct raw_unit *unit)
{
    const uint8_t *start = search(&directory_of(memory, file)->by_offset, offset);
    return start && raw_unit_open(memory, file, start, unit) &&
           offset < (uint64_t)(unit->end - file->info.at);
}

bool raw_unit_of_type(struct raw_memory *memory, const struct raw_file *file, uint64_t signature,
                      struct raw_unit *unit)
{
    const uint8_t *start = search(&directory_of(memory, file)->by_signature, signature);
    return start && raw_unit_open(memory, file, start, unit) && unit->signature == signature;
}
