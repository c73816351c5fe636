/* Records of what has been worked out, which are freed together. See dwarf/module/memo.h. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/containers.h"

/* Start with a zeroed one. */
struct memo {
    struct memo_entry *entries;
    struct memo_cleanup *cleanups;
    struct arena arena;
};

/* The `size` bytes for `key` among the records that the address `kind` names. If there were none,
 * they are zeroed and *is_new is set. A record that cancelled work made (base/slow.h) counts as
 * none afterwards, although pointers to it stay valid. */
void *memo_find(struct memo *memo, const void *kind, uint64_t key, size_t size, bool *is_new);

/* The one record of its kind, which outlasts cancelled work. `release`, unless NULL, frees what it
 * points to. */
void *memo_find_lasting(struct memo *memo, const void *kind, size_t size, void (*release)(void *));

/* The same for one of many, which points to nothing that must be freed. */
void *memo_find_lasting_for(struct memo *memo, const void *kind, uint64_t key, size_t size);

/* Has memo_free call `release`, while every record is still there. */
void memo_on_free(struct memo *memo, void (*release)(void *), void *argument);

void memo_free(struct memo *memo);
