/* A package keeps one copy of each type unit, with the abbreviations, strings and files of
 * whichever .dwo file had it first: its origin. In one .dwo file, all units share one table of
 * strings. To give a type unit another, its abbreviation gets a DW_AT_str_offsets_base as an
 * implicit constant, which moves no DIE. */
#include "dwarf/file/package_extract.h"

#include <dwarf.h>

#include "base/buffer.h"
#include "base/slow.h"
#include "dwarf/file/assemble.h"
#include "dwarf/file/raw_die.h"

/* Where an origin's shares are in the new file. */
struct origin {
    const uint8_t *abbrevs; /* In the package. */
    uint64_t abbrev, line, str_offsets, str_offsets_size;
    UT_hash_handle hh;
};

struct wanted_type {
    uint64_t signature;
    UT_hash_handle hh;
};

struct extraction {
    struct buffer sections[PACKAGE_SECTION_COUNT];
    struct origin *origins;
    struct wanted_type *types; /* It grows while it is gone through. */
    struct raw_memory memory;
    struct arena arena;
};

static void free_extraction(struct extraction *out)
{
    for (size_t i = 0; i < PACKAGE_SECTION_COUNT; i++)
        buffer_free(&out->sections[i]);
    HASH_CLEAR(hh, out->origins);
    HASH_CLEAR(hh, out->types);
    raw_memory_free(&out->memory);
    arena_free(&out->arena);
}

/* Returns the offset of the copy. */
static uint64_t append(struct extraction *out, enum package_section section, struct reader bytes)
{
    uint64_t offset = out->sections[section].size;
    if (reader_left(&bytes))
        buffer_add(&out->sections[section], bytes.at, reader_left(&bytes));
    return offset;
}

/* Also a signed one, of a number that is not negative. */
static void add_leb128(struct buffer *buffer, uint64_t number)
{
    for (; number >= 0x40; number >>= 7)
        buffer_add_char(buffer, (char)(number | 0x80));
    buffer_add_char(buffer, (char)number);
}

static void add_abbrevs(struct buffer *table, const struct raw_unit *unit, uint64_t strings_base)
{
    for (size_t i = 0; i < unit->abbrevs.count; i++) {
        const struct raw_abbrev *abbrev = &unit->abbrevs.all[i];
        add_leb128(table, abbrev->code);
        add_leb128(table, abbrev->tag);
        buffer_add_char(table, abbrev->has_children ? DW_CHILDREN_yes : DW_CHILDREN_no);
        if (abbrev->tag == DW_TAG_type_unit) {
            add_leb128(table, DW_AT_str_offsets_base);
            add_leb128(table, DW_FORM_implicit_const);
            add_leb128(table, strings_base);
        }
        buffer_add(table, abbrev->specs.at, reader_left(&abbrev->specs));
    }
    buffer_add_char(table, 0);
}

/* Its table of strings starts out with nothing but its header. */
static const struct origin *origin_of(struct extraction *out, const struct raw_unit *unit)
{
    const struct raw_file *file = unit->file;
    const uint8_t *abbrevs =
        file->abbrev.at + load_le(unit->abbrev_field, unit->format.offset_size);
    struct origin *origin;
    HASH_FIND_PTR(out->origins, (const void *)&abbrevs, origin);
    if (origin)
        return origin;
    origin = arena_alloc(&out->arena, sizeof *origin);
    *origin = (struct origin){
        .abbrevs = abbrevs,
        .abbrev = out->sections[PACKAGE_ABBREV].size,
        .line = append(out, PACKAGE_LINE, file->line),
        .str_offsets = append(out, PACKAGE_STR_OFFSETS, file->str_offsets),
        .str_offsets_size = reader_left(&file->str_offsets),
    };
    HASH_ADD_PTR(out->origins, abbrevs, origin);
    if (unit->str_offsets_base < origin->str_offsets_size)
        memset(out->sections[PACKAGE_STR_OFFSETS].data + origin->str_offsets +
                   unit->str_offsets_base,
               0, origin->str_offsets_size - unit->str_offsets_base);
    add_abbrevs(&out->sections[PACKAGE_ABBREV], unit, origin->str_offsets + unit->str_offsets_base);
    return origin;
}

/* A unit that has been copied, and is being made to fit the new file. */
struct copy {
    struct extraction *out;
    struct raw_unit unit;
    const struct origin *origin;
    char *start;
};

static void copy_string(const struct copy *copy, uint64_t form, struct reader value)
{
    const struct raw_unit *unit = &copy->unit;
    const char *text = raw_read_string(unit, form, value);
    uint8_t size = unit->format.offset_size;
    uint64_t place = unit->str_offsets_base + size * raw_read_number(unit->format, form, &value);
    if (!text || place + size > copy->origin->str_offsets_size)
        return;
    struct buffer *sections = copy->out->sections;
    char *entry = sections[PACKAGE_STR_OFFSETS].data + copy->origin->str_offsets + place;
    if (load_le(entry, size))
        return;
    store_le(entry, size, sections[PACKAGE_STR].size);
    buffer_add(&sections[PACKAGE_STR], text, strlen(text) + 1);
}

static void want_type(struct extraction *out, uint64_t signature)
{
    struct wanted_type *type;
    HASH_FIND(hh, out->types, &signature, sizeof signature, type);
    if (type)
        return;
    type = arena_alloc(&out->arena, sizeof *type);
    type->signature = signature;
    HASH_ADD(hh, out->types, signature, sizeof signature, type);
}

static void set_offset(const struct copy *copy, const uint8_t *field, uint64_t offset)
{
    store_le(copy->start + (field - copy->unit.start), copy->unit.format.offset_size, offset);
}

static void fit_attributes(const struct copy *copy, const struct raw_die *die)
{
    struct raw_format format = copy->unit.format;
    struct reader specs = die->abbrev->specs, values = { die->values, die->next, false };
    for (struct raw_spec spec; raw_spec_next(&specs, &spec);) {
        uint64_t form = spec.form == DW_FORM_indirect ? read_uleb(&values) : spec.form;
        struct reader value = values;
        raw_form_skip(format, form, &values);
        if (raw_form_is_string_index(form))
            copy_string(copy, form, value);
        else if (form == DW_FORM_ref_sig8)
            want_type(copy->out, read_unsigned(&value, 8));
        else if (spec.name == DW_AT_stmt_list && form == DW_FORM_sec_offset)
            set_offset(copy, value.at, copy->origin->line + load_le(value.at, format.offset_size));
    }
}

static bool add_unit(struct extraction *out, const struct package_unit *share)
{
    struct raw_file file = package_raw_file(share);
    enum package_section section = file.types.at ? PACKAGE_TYPES : PACKAGE_INFO;
    struct copy copy = { .out = out };
    raw_memory_trim(&out->memory);
    if (!raw_unit_open(&out->memory, &file, share->sections[section].at, &copy.unit))
        return false;
    const struct raw_unit *unit = &copy.unit;
    copy.origin = origin_of(out, unit);
    uint64_t offset = append(out, section, (struct reader){ unit->start, unit->end, false });
    copy.start = out->sections[section].data + offset;
    set_offset(&copy, unit->abbrev_field, copy.origin->abbrev);
    struct raw_die die;
    for (const uint8_t *at = unit->root; at != unit->end && !slow_work_cancelled(); at = die.next) {
        if (raw_die_read(unit, at, &die))
            fit_attributes(&copy, &die);
    }
    return true;
}

static bool assemble(const struct extraction *out, struct elf_file *dwo)
{
    struct section_piece pieces[PACKAGE_SECTION_COUNT];
    for (size_t i = 0; i < PACKAGE_SECTION_COUNT; i++)
        pieces[i] =
            (struct section_piece){ package_section_names[i], .size = out->sections[i].size };
    if (!elf_assemble(pieces, PACKAGE_SECTION_COUNT, dwo))
        return false;
    for (size_t i = 0; i < PACKAGE_SECTION_COUNT; i++)
        memcpy(pieces[i].place, buffer_text(&out->sections[i]), pieces[i].size);
    return true;
}

bool package_extract(const struct package *package, const struct package_unit *unit,
                     struct elf_file *dwo)
{
    CLEANUP(free_extraction) struct extraction out = { 0 };
    buffer_add_char(&out.sections[PACKAGE_STR], '\0'); /* So that 0 is no string's offset. */
    for (enum package_section lists = PACKAGE_LOC; lists <= PACKAGE_RNGLISTS; lists++)
        append(&out, lists, unit->sections[lists]);
    if (!add_unit(&out, unit))
        return false;

    AUTO_ARRAY UT_array own_types = ARRAY_OF(uint64_t);
    package_list_own_types(package, unit, &own_types);
    ARRAY_EACH(const uint64_t, signature, &own_types)
        want_type(&out, *signature);
    for (const struct wanted_type *type = out.types; type; type = type->hh.next) {
        struct package_unit share;
        if (package_find(package, &package->types, type->signature, &share))
            add_unit(&out, &share);
    }
    return !slow_work_cancelled() && assemble(&out, dwo);
}
