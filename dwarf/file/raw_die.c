#include "dwarf/file/raw_die.h"

#include <dwarf.h>

struct reader raw_die_take_steps(const struct raw_die *die, size_t count)
{
    struct reader reader = { die->values, die->unit->end, false };
    for (size_t i = 0; i < count; i++) {
        read_bytes(&reader, die->abbrev->steps[i].fixed_size);
        raw_form_skip(die->unit->format, die->abbrev->steps[i].form, &reader);
    }
    return reader;
}

/* Returns its form, or 0. */
static inline uint64_t find_value(const struct raw_die *die, enum raw_slot slot,
                                  struct reader *value)
{
    struct raw_place place = die->abbrev->places[slot];
    *value = place.form == DW_FORM_implicit_const ? die->abbrev->specs
             : place.steps                        ? raw_die_take_steps(die, place.steps)
                           : (struct reader){ die->values, die->next, false };
    read_bytes(value, place.offset);
    return place.form == DW_FORM_indirect ? read_uleb(value) : place.form;
}

uint64_t raw_read_number(struct raw_format format, uint64_t form, struct reader *value)
{
    if (form == DW_FORM_sdata || form == DW_FORM_implicit_const)
        return (uint64_t)read_sleb(value);
    int size = raw_form_size(format, form);
    if (size == 4) /* Most are, and a size that is known here needs no call. */
        return read_unsigned(value, 4);
    return size == RAW_SIZE_VARIES ? read_uleb(value) : read_unsigned(value, (size_t)size);
}

uint64_t raw_die_number(const struct raw_die *die, enum raw_slot slot)
{
    struct reader value;
    uint64_t form = find_value(die, slot, &value);
    return form ? raw_read_number(die->unit->format, form, &value) : 0;
}

struct reader raw_die_bytes(const struct raw_die *die, enum raw_slot slot)
{
    struct reader value;
    uint64_t form = find_value(die, slot, &value);
    const uint8_t *start = value.at;
    if (form)
        raw_form_skip(die->unit->format, form == DW_FORM_implicit_const ? DW_FORM_sdata : form,
                      &value);
    return (struct reader){ start, value.at, false };
}

static const char *string_at(struct reader strings, uint64_t offset)
{
    return offset < reader_left(&strings) ? (const char *)strings.at + offset : NULL;
}

bool raw_form_is_string_index(uint64_t form)
{
    return form == DW_FORM_strx || form == DW_FORM_GNU_str_index ||
           (form >= DW_FORM_strx1 && form <= DW_FORM_strx4);
}

const char *raw_read_string(const struct raw_unit *unit, uint64_t form, struct reader value)
{
    const struct raw_file *file = unit->file;
    if (form == DW_FORM_string)
        return read_text(&value);
    uint64_t number = raw_read_number(unit->format, form, &value);
    if (form == DW_FORM_strp)
        return string_at(file->str, number);
    if (form == DW_FORM_line_strp)
        return string_at(file->line_str, number);
    if (form == DW_FORM_GNU_strp_alt && file->dwz)
        return string_at(file->dwz->str, number);
    if (!raw_form_is_string_index(form) || number > UINT32_MAX)
        return NULL;
    struct reader offsets = file->str_offsets;
    read_bytes(&offsets, unit->str_offsets_base);
    read_bytes(&offsets, number * unit->format.offset_size);
    uint64_t offset = read_unsigned(&offsets, unit->format.offset_size);
    return offsets.failed ? NULL : string_at(file->str, offset);
}

const char *raw_die_string(const struct raw_die *die, enum raw_slot slot)
{
    struct reader value;
    uint64_t form = find_value(die, slot, &value);
    return form ? raw_read_string(die->unit, form, value) : NULL;
}

static bool is_inside_unit(uint64_t form)
{
    return form >= DW_FORM_ref1 && form <= DW_FORM_ref_udata;
}

static bool read_at_offset(const struct raw_unit *unit, uint64_t offset, struct raw_die *die)
{
    return offset < (uint64_t)(unit->end - unit->start) &&
           raw_die_read(unit, unit->start + offset, die);
}

bool raw_die_follow(struct raw_die *die, enum raw_slot slot, struct raw_unit *elsewhere)
{
    const struct raw_unit *unit = die->unit;
    struct reader value;
    uint64_t form = find_value(die, slot, &value);
    if (!form)
        return false;
    uint64_t number = raw_read_number(unit->format, form, &value);
    if (is_inside_unit(form))
        return read_at_offset(unit, number, die);
    if (form == DW_FORM_ref_sig8)
        return raw_unit_of_type(unit->memory, unit->file, number, elsewhere) &&
               read_at_offset(elsewhere, elsewhere->type_offset, die);
    const struct raw_file *file = form == DW_FORM_ref_addr      ? unit->file
                                  : form == DW_FORM_GNU_ref_alt ? unit->file->dwz
                                                                : NULL;
    return file && raw_unit_holding(unit->memory, file, number, elsewhere) &&
           raw_die_read(elsewhere, file->info.at + number, die);
}

/* Where DW_AT_sibling leads, if that is onward in the unit; else NULL. */
static const uint8_t *stated_sibling(const struct raw_die *die)
{
    const struct raw_unit *unit = die->unit;
    if (!is_inside_unit(die->abbrev->places[RAW_SIBLING].form))
        return NULL;
    uint64_t offset = raw_die_number(die, RAW_SIBLING);
    bool is_sound = offset >= (uint64_t)(die->next - unit->start) &&
                    offset <= (uint64_t)(unit->end - unit->start);
    return is_sound ? unit->start + offset : NULL;
}

const uint8_t *raw_die_skip_children(const struct raw_die *die)
{
    if (!die->abbrev->has_children)
        return die->next;
    const uint8_t *at = stated_sibling(die);
    if (at)
        return at;
    at = die->next;
    for (size_t depth = 1; depth > 0 && at != die->unit->end;) {
        struct raw_die inner;
        const uint8_t *sibling = NULL;
        if (!raw_die_read(die->unit, at, &inner))
            depth--;
        else if (inner.abbrev->has_children && !(sibling = stated_sibling(&inner)))
            depth++;
        at = sibling ?: inner.next;
    }
    return at;
}
