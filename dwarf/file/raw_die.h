/* The DIEs of a raw unit (dwarf/file/raw_unit.h). A damaged unit ends early. */
#pragma once

#include "dwarf/file/raw_unit.h"

struct raw_die {
    const struct raw_unit *unit;
    const struct raw_abbrev *abbrev;
    const uint8_t *address, *values;
    const uint8_t *next; /* Its first child, if it has children. */
};

/* For raw_die_read: `values` after so many of the abbreviation's steps. */
struct reader raw_die_take_steps(const struct raw_die *die, size_t count);

/* False where a list of siblings ends. `next` is set even then. */
static inline bool raw_die_read(const struct raw_unit *unit, const uint8_t *address,
                                struct raw_die *die)
{
    struct reader reader = { address, unit->end, false };
    uint64_t code = read_uleb(&reader);
    *die = (struct raw_die){ unit, code ? raw_abbrev_for(unit->abbrevs, code) : NULL, address,
                             reader.at, code ? unit->end : reader.at };
    if (!die->abbrev)
        return false;
    if (die->abbrev->step_count)
        reader = raw_die_take_steps(die, die->abbrev->step_count);
    read_bytes(&reader, die->abbrev->last_size);
    die->next = reader.at;
    return !reader.failed;
}

/* What comes after its children. */
const uint8_t *raw_die_skip_children(const struct raw_die *die);

static inline bool raw_die_has(const struct raw_die *die, enum raw_slot slot)
{
    return die->abbrev->places[slot].form;
}

/* These three look only at the DIE's own attributes, and give 0, NULL or nothing for a missing
 * one. The last gives the value as it is written. */
uint64_t raw_die_number(const struct raw_die *die, enum raw_slot slot);
const char *raw_die_string(const struct raw_die *die, enum raw_slot slot);
struct reader raw_die_bytes(const struct raw_die *die, enum raw_slot slot);

/* Moves `die` along a reference. If that leads to another unit, this is opened in `elsewhere`,
 * which may be the one that `die` is in. After a failure, `die` is of no use. */
bool raw_die_follow(struct raw_die *die, enum raw_slot slot, struct raw_unit *elsewhere);

/* A value of any form but DW_FORM_indirect, as a number or as a string. */
uint64_t raw_read_number(struct raw_format format, uint64_t form, struct reader *value);
const char *raw_read_string(const struct raw_unit *unit, uint64_t form, struct reader value);

bool raw_form_is_string_index(uint64_t form);
