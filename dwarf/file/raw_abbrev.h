/* Abbreviations, worked out so that a DIE is passed over in few steps, and the attributes that
 * indexing needs are found without a search. */
#pragma once

#include "base/arena.h"
#include "dwarf/file/raw_form.h"

/* The attributes that can be asked for. */
enum raw_slot {
    RAW_NAME,
    RAW_LINKAGE_NAME,
    RAW_SIBLING,
    RAW_ABSTRACT_ORIGIN,
    RAW_SPECIFICATION,
    RAW_SIGNATURE,
    RAW_IMPORT,
    RAW_TYPE,
    RAW_DECL_LINE,
    RAW_BYTE_SIZE,
    RAW_CONST_VALUE,
    RAW_LOCATION,
    RAW_LOW_PC,
    RAW_RANGES,
    RAW_DECLARATION,
    RAW_EXTERNAL,
    RAW_ENUM_CLASS,
    RAW_LANGUAGE,
    RAW_STMT_LIST,
    RAW_STR_OFFSETS_BASE,
    RAW_SLOT_COUNT,
};

/* Values of a known size, and then one whose size varies. */
struct raw_step {
    uint32_t fixed_size, form;
};

/* Where a DIE has a value: `offset` bytes after so many steps. An implicit constant is at that
 * offset in the abbreviation's `specs`. */
struct raw_place {
    uint16_t form; /* 0 if there is no such attribute. */
    uint16_t steps;
    uint32_t offset;
};

struct raw_abbrev {
    uint64_t code;
    uint16_t tag, step_count;
    uint32_t last_size; /* Of the values after the last step. */
    bool has_children;
    const struct raw_step *steps;
    struct reader specs; /* For raw_spec_next. */
    struct raw_place places[RAW_SLOT_COUNT];
};

struct raw_abbrevs {
    const struct raw_abbrev *all; /* By code. */
    size_t count;
};

/* Reads a table up to its end, or to the first damage. */
struct raw_abbrevs raw_abbrevs_read(struct reader *table, struct raw_format format,
                                    struct arena *arena);

const struct raw_abbrev *raw_abbrev_search(struct raw_abbrevs abbrevs, uint64_t code);

/* NULL if there is none. Compilers number them from 1. */
static inline const struct raw_abbrev *raw_abbrev_for(struct raw_abbrevs abbrevs, uint64_t code)
{
    return code - 1 < abbrevs.count && abbrevs.all[code - 1].code == code
               ? &abbrevs.all[code - 1]
               : raw_abbrev_search(abbrevs, code);
}

/* One attribute of an abbreviation. */
struct raw_spec {
    uint64_t name, form;
    const uint8_t *constant; /* Where an implicit one is. */
};

bool raw_spec_next(struct reader *specs, struct raw_spec *spec);
