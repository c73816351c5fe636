/* Records of what has been worked out about a module.
 *
 * The memo_ functions keep them with the module. The shared_ ones keep them with its file, for
 * every process that has that loaded: such a record holds no module and no biased address, and nor
 * does its key.
 *
 * Work can be cancelled (base/slow.h), and the records that it made are then made anew. So fill a
 * record in when it is new, and change it later only where slow_work_cancelled() is false. */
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
void *shared_record(struct module *module, const struct memo_kind *kind, uint64_t key,
                    bool *is_new);

/* A record that may point into any of a program's modules, and lasts until one of them goes. */
void *modules_record(struct modules *modules, const struct memo_kind *kind, uint64_t key,
                     bool *is_new);

/* Has `release` called at that time. */
void modules_on_forget(struct modules *modules, void (*release)(void *), void *argument);

/* For what records point to. */
struct arena *modules_arena(struct modules *modules);
struct arena *memo_arena(struct module *module);
struct arena *shared_arena(struct module *module);

/* Copies an array's elements there, and sets *count. */
void *memo_keep_array(struct module *module, const UT_array *array, size_t *count);
void *shared_keep_array(struct module *module, const UT_array *array, size_t *count);

/* Moves `text`, which came from malloc, there. Accepts NULL. */
const char *shared_take_text(struct module *module, char *text);

/* Makes an array in a record an empty one of such elements, to be freed with the record. */
void memo_init_array(struct module *module, UT_array *array, size_t element_size);
void shared_init_array(struct module *module, UT_array *array, size_t element_size);

/* A shared record that is an array, which `fill` fills the first time. */
struct array_kind {
    size_t element_size;
    void (*fill)(struct module *module, UT_array *array);
};

const UT_array *shared_array(struct module *module, const struct array_kind *kind);
