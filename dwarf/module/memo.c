#include "dwarf/module/memo.h"

#include "dwarf/module/module_private.h"

void *module_cache(struct module *module, const struct module_cache *kind)
{
    return memo_find_lasting(&module->memo, kind, kind->size, kind->release);
}

void *memo_record(struct module *module, const struct memo_kind *kind, uint64_t key, bool *is_new)
{
    return memo_find(&module->memo, kind, key, kind->size, is_new);
}

void *shared_record(struct module *module, const struct memo_kind *kind, uint64_t key, bool *is_new)
{
    return memo_find(&module_file(module)->memo, kind, key, kind->size, is_new);
}

void *modules_record(struct modules *modules, const struct memo_kind *kind, uint64_t key,
                     bool *is_new)
{
    return memo_find(&modules->memo, kind, key, kind->size, is_new);
}

void modules_on_forget(struct modules *modules, void (*release)(void *), void *argument)
{
    memo_on_free(&modules->memo, release, argument);
}

struct arena *modules_arena(struct modules *modules)
{
    return &modules->memo.arena;
}

struct arena *memo_arena(struct module *module)
{
    return &module->memo.arena;
}

struct arena *shared_arena(struct module *module)
{
    return &module_file(module)->memo.arena;
}

void *memo_keep_array(struct module *module, const UT_array *array, size_t *count)
{
    *count = utarray_len(array);
    return arena_copy(memo_arena(module), array->d, *count * array->icd.sz);
}

void *shared_keep_array(struct module *module, const UT_array *array, size_t *count)
{
    *count = utarray_len(array);
    return arena_copy(shared_arena(module), array->d, *count * array->icd.sz);
}

const char *shared_take_text(struct module *module, char *text)
{
    const char *kept = text ? arena_copy(shared_arena(module), text, strlen(text) + 1) : NULL;
    free(text);
    return kept;
}

static void release_array(void *array)
{
    array_free(array);
}

void memo_init_array(struct module *module, UT_array *array, size_t element_size)
{
    *array = (UT_array){ .icd.sz = element_size };
    memo_on_free(&module->memo, release_array, array);
}

void shared_init_array(struct module *module, UT_array *array, size_t element_size)
{
    *array = (UT_array){ .icd.sz = element_size };
    memo_on_free(&module_file(module)->memo, release_array, array);
}

const UT_array *shared_array(struct module *module, const struct array_kind *kind)
{
    bool is_new;
    UT_array *array = memo_find(&module_file(module)->memo, kind, 0, sizeof *array, &is_new);
    if (is_new) {
        shared_init_array(module, array, kind->element_size);
        kind->fill(module, array);
    }
    return array;
}
