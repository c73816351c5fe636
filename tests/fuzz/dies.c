/* Units and packages, as dwstub reads them without libdw. An input is sections, each after two
 * bytes with its size. */
#include "base/alloc.h"
#include "dwarf/file/package_extract.h"
#include "dwarf/source/names_scan.h"
#include "tests/fuzz/fuzz.h"

/* Each is a copy, so that the sanitizers see a read past its end. */
struct sections {
    void *copies[PACKAGE_SECTION_COUNT + 2];
    size_t count;
};

static void free_sections(struct sections *sections)
{
    while (sections->count)
        free(sections->copies[--sections->count]);
}

static struct reader take_section(struct input *input, struct sections *sections)
{
    struct input taken = input_take(input, input_number(input, 2));
    void *copy = taken.size ? xmemdup(taken.bytes, taken.size, taken.size) : NULL;
    return reader_of(sections->copies[sections->count++] = copy, taken.size);
}

static void scan(const struct raw_file *file, const uint8_t *start)
{
    AUTO_RAW_MEMORY struct raw_memory memory = { 0 };
    CLEANUP(scanned_unit_free) struct scanned_unit scanned = SCANNED_UNIT_EMPTY;
    for (enum name_depth depth = 0; depth < NAMES_DEPTH_COUNT; depth++) {
        names_scan(&memory, file, start, depth, &scanned);
        scanned_unit_hash(&scanned);
    }
}

void fuzz_dies(struct input input)
{
    CLEANUP(free_sections) struct sections sections = { 0 };
    struct raw_file file = { .has_merged_strings = true, .dwz = &file };
    file.abbrev = take_section(&input, &sections);
    file.info = take_section(&input, &sections);
    file.types = take_section(&input, &sections);
    file.str_offsets = take_section(&input, &sections);
    file.str = file.line_str = raw_whole_strings(take_section(&input, &sections));
    scan(&file, file.info.at);
    scan(&file, file.types.at);
}

void fuzz_package(struct input input)
{
    CLEANUP(free_sections) struct sections sections = { 0 };
    struct package package;
    package.units = package_table_of(take_section(&input, &sections));
    package.types = package_table_of(take_section(&input, &sections));
    for (size_t i = 0; i < PACKAGE_SECTION_COUNT; i++)
        package.sections[i] = take_section(&input, &sections);
    package.sections[PACKAGE_STR] = raw_whole_strings(package.sections[PACKAGE_STR]);
    for (size_t slot = 0; slot < package.units.slot_count; slot++) {
        struct package_unit unit;
        AUTO_ELF_FILE struct elf_file dwo = { 0 };
        if (package_find(&package, &package.units, load_le(package.units.ids + 8 * slot, 8), &unit))
            package_extract(&package, &unit, &dwo);
    }
}
