/* An attribute that holds one expression or a location list, decoded once. See expression.h for why
 * libdw does not do this. */
#pragma once

#include "dwarf/machine/expression.h"
#include "dwarf/module/module.h"

enum {
    LOCATION_LIST_MAX_ENTRIES = 1000000
};

struct location_entry {
    uint64_t start, end; /* Equal for a location that holds only between two instructions. */
    struct expression expression;
};

struct location_list {
    const struct location_entry *entries;
    size_t count;
    struct expression otherwise; /* For any other address; empty if there is none. */
    bool is_list;
    bool is_damaged; /* Entries may be missing. */
};

/* It lives as long as the module. */
const struct location_list *location_list_of(struct module *module, Dwarf_Attribute *attribute);

/* The expression for `pc`, which may be empty. With `just_entered`, the first location at `pc`
 * counts even if no instruction runs while it holds. */
const struct expression *location_list_at(const struct location_list *list, uint64_t pc,
                                          bool just_entered);

/* The expression as the statement with gcc's number `view` at `pc` begins. NULL unless `list`, the
 * location of `die`, comes with such numbers. */
const struct expression *location_list_in_view(struct module *module, Dwarf_Die *die,
                                               const struct location_list *list, uint64_t pc,
                                               unsigned view);

/* An entry of the unit's table in .debug_addr, without the bias. */
bool unit_indexed_address(struct module *module, Dwarf_CU *unit, uint64_t index, uint64_t *address);
