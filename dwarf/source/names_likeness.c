/* A likeness must hold all that a lookup compares to find two meanings of a name different. */
#include "dwarf/source/names_likeness.h"

#include "base/hash.h"
#include "dwarf/source/die.h"

const char *scanned_die_name(struct raw_die die)
{
    struct raw_unit elsewhere;
    for (int hop = 0; hop < DIE_MAX_ORIGINS && !raw_die_has(&die, RAW_NAME); hop++) {
        bool has_origin = raw_die_has(&die, RAW_ABSTRACT_ORIGIN);
        if (!raw_die_follow(&die, has_origin ? RAW_ABSTRACT_ORIGIN : RAW_SPECIFICATION, &elsewhere))
            return NULL;
    }
    return raw_die_string(&die, RAW_NAME);
}

const char *scanned_import_name(struct raw_die die)
{
    struct raw_unit elsewhere;
    const char *name = scanned_die_name(die);
    for (int hop = 0;
         !name && hop < DIE_MAX_ORIGINS && raw_die_follow(&die, RAW_IMPORT, &elsewhere); hop++)
        name = scanned_die_name(die);
    return name;
}

static uint64_t hash_shape(uint64_t hash, const struct raw_die *die)
{
    return hash_number(hash_number(hash, die->abbrev->tag), raw_die_number(die, RAW_BYTE_SIZE));
}

/* Follows a chain of types or imports to the first with a size, or to its end. */
static uint64_t hash_target(uint64_t hash, struct raw_die die, enum raw_slot slot)
{
    struct raw_unit elsewhere;
    for (int hop = 0; hop < DIE_MAX_ORIGINS && !raw_die_has(&die, RAW_BYTE_SIZE) &&
                      raw_die_follow(&die, slot, &elsewhere);
         hop++) {
        hash = hash_number(hash_shape(hash, &die), raw_die_number(&die, RAW_DECL_LINE));
        hash = likeness_add_name(hash, &die, raw_die_string(&die, RAW_NAME));
    }
    return hash;
}

static uint64_t hash_value(uint64_t hash, const struct raw_die *die)
{
    struct reader value = raw_die_bytes(die, RAW_CONST_VALUE);
    return hash_bytes(hash_number(hash, die->abbrev->places[RAW_CONST_VALUE].form), value.at,
                      reader_left(&value));
}

static bool is_one_of_a_kind(const struct raw_die *die)
{
    int tag = die->abbrev->tag;
    if (raw_die_has(die, RAW_ABSTRACT_ORIGIN) || raw_die_has(die, RAW_SPECIFICATION) ||
        raw_die_has(die, RAW_LOCATION))
        return true;
    return (tag == DW_TAG_subprogram || tag == DW_TAG_variable) &&
           !raw_die_has(die, RAW_DECLARATION) && !raw_die_has(die, RAW_CONST_VALUE);
}

uint64_t likeness_of(const struct raw_die *die, const char *name, uint64_t scope)
{
    if (is_one_of_a_kind(die))
        return 0;
    uint64_t hash = likeness_add_name(hash_shape(scope, die), die, name);
    hash =
        hash_number(hash, raw_die_has(die, RAW_DECLARATION) + 2U * raw_die_has(die, RAW_EXTERNAL));
    switch (die->abbrev->tag) {
    case DW_TAG_subprogram:
    case DW_TAG_namespace:
        return hash;
    case DW_TAG_enumerator:
        return hash_value(hash, die);
    case DW_TAG_imported_declaration:
        hash = hash_target(hash, *die, RAW_IMPORT);
        break;
    case DW_TAG_member:
    case DW_TAG_variable:
    case DW_TAG_constant:
        hash = likeness_add_name(hash_value(hash, die), die, raw_die_string(die, RAW_LINKAGE_NAME));
        hash = hash_target(hash, *die, RAW_TYPE);
        break;
    default:
        hash = hash_target(hash, *die, RAW_TYPE);
        break;
    }
    return hash_number(hash, raw_die_number(die, RAW_DECL_LINE));
}
