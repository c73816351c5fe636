#include "dwarf/source/linefiles.h"

#include <dwarf.h>

#include "dwarf/file/raw_die.h"

/* A name, and the number of its directory. */
struct entry {
    const char *name;
    uint64_t directory;
};

static const char *read_string(const struct raw_unit *unit, uint64_t form, struct reader *table)
{
    const char *text = raw_read_string(unit, form, *table);
    raw_form_skip(unit->format, form, table);
    return text;
}

/* Before DWARF 5, a list ends with an empty name. */
static void read_old_list(const struct raw_unit *unit, struct reader *table, bool is_of_files,
                          UT_array *entries)
{
    struct entry entry = { 0 };
    while ((entry.name = read_string(unit, DW_FORM_string, table)) && *entry.name) {
        if (is_of_files) {
            entry.directory = read_uleb(table);
            read_uleb(table); /* Its time. */
            read_uleb(table); /* Its size. */
        }
        utarray_push_back(entries, &entry);
    }
}

static struct entry read_entry(const struct raw_unit *unit, struct reader *table,
                               struct reader fields)
{
    struct entry entry = { 0 };
    while (reader_left(&fields)) {
        uint64_t content = read_uleb(&fields), form = read_uleb(&fields);
        if (content == DW_LNCT_path)
            entry.name = read_string(unit, form, table);
        else if (content == DW_LNCT_directory_index)
            entry.directory = raw_read_number(unit->format, form, table);
        else
            raw_form_skip(unit->format, form, table);
    }
    return entry;
}

/* Since DWARF 5, a list says what fields its entries have. */
static void read_list(const struct raw_unit *unit, struct reader *table, UT_array *entries)
{
    unsigned field_count = read_byte(table);
    struct reader fields = *table;
    for (unsigned i = 0; i < 2 * field_count; i++)
        read_uleb(table);
    fields.end = table->at;
    for (uint64_t count = read_uleb(table); count > 0; count--) {
        const uint8_t *start = table->at;
        struct entry entry = read_entry(unit, table, fields);
        if (table->failed || table->at == start)
            return;
        utarray_push_back(entries, &entry);
    }
}

void line_files_read(const struct line_program *program, struct raw_unit unit,
                     const char *directory, UT_array *files)
{
    AUTO_ARRAY UT_array directories = ARRAY_OF(struct entry);
    AUTO_ARRAY UT_array names = ARRAY_OF(struct entry);
    struct reader table = program->files;
    unit.format = program->format;
    if (unit.format.version >= 5) {
        read_list(&unit, &table, &directories);
        read_list(&unit, &table, &names);
    } else {
        utarray_push_back(&directories, &(struct entry){ .name = directory });
        read_old_list(&unit, &table, false, &directories);
        utarray_extend_back(&names);
        read_old_list(&unit, &table, true, &names);
    }
    ARRAY_EACH(const struct entry, entry, &names) {
        struct line_file file = { .name = entry->name };
        if (entry->directory < utarray_len(&directories))
            file.directory = ARRAY_AT(struct entry, &directories, entry->directory)->name;
        utarray_push_back(files, &file);
    }
}
