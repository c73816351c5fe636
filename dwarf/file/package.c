#include "dwarf/file/package.h"

enum {
    MAX_COLUMNS = 16,
    NOT_READ = PACKAGE_SECTION_COUNT,
};

const char *const package_section_names[PACKAGE_SECTION_COUNT] = {
    [PACKAGE_INFO] = ".debug_info.dwo",         [PACKAGE_TYPES] = ".debug_types.dwo",
    [PACKAGE_ABBREV] = ".debug_abbrev.dwo",     [PACKAGE_LINE] = ".debug_line.dwo",
    [PACKAGE_LOC] = ".debug_loc.dwo",           [PACKAGE_LOCLISTS] = ".debug_loclists.dwo",
    [PACKAGE_RNGLISTS] = ".debug_rnglists.dwo", [PACKAGE_STR_OFFSETS] = ".debug_str_offsets.dwo",
    [PACKAGE_STR] = ".debug_str.dwo",
};

/* By DW_SECT_: in GNU's version 2, and in version 5. The others are macros. */
static const uint8_t column_sections[2][9] = {
    { NOT_READ, PACKAGE_INFO, PACKAGE_TYPES, PACKAGE_ABBREV, PACKAGE_LINE, PACKAGE_LOC,
      PACKAGE_STR_OFFSETS, NOT_READ, NOT_READ },
    { NOT_READ, PACKAGE_INFO, NOT_READ, PACKAGE_ABBREV, PACKAGE_LINE, PACKAGE_LOCLISTS,
      PACKAGE_STR_OFFSETS, NOT_READ, PACKAGE_RNGLISTS },
};

struct package_table package_table_of(struct reader section)
{
    struct package_table table;
    table.version = (uint32_t)read_unsigned(&section, 4);
    table.column_count = (uint32_t)read_unsigned(&section, 4);
    table.row_count = (uint32_t)read_unsigned(&section, 4);
    table.slot_count = (uint32_t)read_unsigned(&section, 4);
    uint64_t row_size = UINT64_C(4) * MIN(table.column_count, MAX_COLUMNS);
    table.ids = read_bytes(&section, UINT64_C(8) * table.slot_count);
    table.rows = read_bytes(&section, UINT64_C(4) * table.slot_count);
    table.columns = read_bytes(&section, row_size);
    table.offsets = read_bytes(&section, row_size * table.row_count);
    table.sizes = read_bytes(&section, row_size * table.row_count);
    bool is_sound = !section.failed && (table.version == 2 || table.version == 5) &&
                    table.column_count <= MAX_COLUMNS && powerof2(table.slot_count);
    return is_sound ? table : (struct package_table){ 0 };
}

struct package package_of(Elf *elf)
{
    struct package package = {
        .units = package_table_of(raw_section(elf, ".debug_cu_index")),
        .types = package_table_of(raw_section(elf, ".debug_tu_index")),
    };
    for (size_t i = 0; i < PACKAGE_SECTION_COUNT; i++)
        package.sections[i] = raw_section(elf, package_section_names[i]);
    package.sections[PACKAGE_STR] = raw_whole_strings(package.sections[PACKAGE_STR]);
    return package;
}

static uint64_t word_at(const uint8_t *words, uint64_t index)
{
    return load_le(words + 4 * index, 4);
}

static uint64_t id_at(const struct package_table *table, uint64_t slot)
{
    return load_le(table->ids + 8 * slot, 8);
}

static bool read_slot(const struct package *package, const struct package_table *table,
                      uint64_t slot, struct package_unit *unit)
{
    uint64_t row = word_at(table->rows, slot) - 1;
    if (row >= table->row_count)
        return false;
    *unit = (struct package_unit){ .sections[PACKAGE_STR] = package->sections[PACKAGE_STR] };
    for (uint64_t column = 0; column < table->column_count; column++) {
        uint64_t number = word_at(table->columns, column),
                 cell = row * table->column_count + column;
        size_t section = number < COUNT_OF(column_sections[0])
                             ? column_sections[table->version == 5][number]
                             : NOT_READ;
        if (section == NOT_READ || !word_at(table->sizes, cell))
            continue;
        struct reader whole = package->sections[section];
        read_bytes(&whole, word_at(table->offsets, cell));
        unit->sections[section] = read_part(&whole, word_at(table->sizes, cell));
        if (whole.failed)
            return false;
    }
    return true;
}

bool package_table_has(const struct package_table *table, uint64_t id, uint64_t *slot)
{
    uint64_t mask = table->slot_count - UINT64_C(1), step = (id >> 32 & mask) | 1;
    *slot = id & mask;
    for (uint32_t tries = 0; tries < table->slot_count && word_at(table->rows, *slot); tries++) {
        if (id_at(table, *slot) == id)
            return true;
        *slot = (*slot + step) & mask;
    }
    return false;
}

bool package_find(const struct package *package, const struct package_table *table, uint64_t id,
                  struct package_unit *unit)
{
    uint64_t slot;
    return package_table_has(table, id, &slot) && read_slot(package, table, slot, unit);
}

void package_list_own_types(const struct package *package, const struct package_unit *unit,
                            UT_array *signatures)
{
    const struct package_table *table = &package->types;
    for (uint64_t slot = 0; slot < table->slot_count; slot++) {
        struct package_unit type;
        if (read_slot(package, table, slot, &type) &&
            type.sections[PACKAGE_ABBREV].at == unit->sections[PACKAGE_ABBREV].at)
            utarray_push_back(signatures, &(uint64_t){ id_at(table, slot) });
    }
}

struct raw_file package_raw_file(const struct package_unit *unit)
{
    const struct reader *sections = unit->sections;
    return (struct raw_file){
        .has_merged_strings = true,
        .info = sections[PACKAGE_INFO],
        .types = sections[PACKAGE_TYPES],
        .abbrev = sections[PACKAGE_ABBREV],
        .line = sections[PACKAGE_LINE],
        .str = sections[PACKAGE_STR],
        .str_offsets = sections[PACKAGE_STR_OFFSETS],
    };
}
