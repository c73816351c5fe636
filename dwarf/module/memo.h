/* Records of what has been worked out about a module, which live as long as it does. */
#pragma once

#include "base/arena.h"
#include "dwarf/module/module.h"

/* A constant whose address names one kind of record. */
struct memo_kind {
    size_t size;
};

/* The record of this kind for `key`, such as an address or a DIE's `addr`. If there was none, it is
 * zeroed and *is_new is set. */
void *memo_record(struct module *module, const struct memo_kind *kind, uint64_t key, bool *is_new);

/* For what records point to. */
struct arena *memo_arena(struct module *module);

/* Has an array in a record or a module_cache, which may still grow, freed with the module. */
void memo_own_array(struct module *module, UT_array *array);

/* Copies an array's elements there, and sets *count. */
void *memo_keep_array(struct module *module, const UT_array *array, size_t *count);
