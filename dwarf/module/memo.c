#include "dwarf/module/memo.h"

struct record {
    struct key {
        const struct memo_kind *kind;
        uint64_t number;
    } key;
    UT_hash_handle hh;
    max_align_t contents[];
};

struct owned_array {
    UT_array *array;
    struct owned_array *next;
};

struct memo {
    struct record *records;
    struct owned_array *arrays;
    struct arena arena;
};

static void release_memo(void *cache)
{
    struct memo *memo = cache;
    for (const struct owned_array *owned = memo->arrays; owned; owned = owned->next)
        array_free(owned->array);
    HASH_CLEAR(hh, memo->records);
    arena_free(&memo->arena);
}

static struct memo *memo_of(struct module *module)
{
    static const struct module_cache slot = { sizeof(struct memo), release_memo };
    return module_cache(module, &slot);
}

void *memo_record(struct module *module, const struct memo_kind *kind, uint64_t key, bool *is_new)
{
    struct memo *memo = memo_of(module);
    struct key wanted = { kind, key };
    unsigned hash = (unsigned)((key + (uintptr_t)kind) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    struct record *record;
    HASH_FIND_BYHASHVALUE(hh, memo->records, &wanted, sizeof wanted, hash, record);
    *is_new = !record;
    if (!record) {
        record = arena_alloc(&memo->arena, sizeof *record + kind->size);
        record->key = wanted;
        HASH_ADD_BYHASHVALUE(hh, memo->records, key, sizeof wanted, hash, record);
    }
    return record->contents;
}

struct arena *memo_arena(struct module *module)
{
    return &memo_of(module)->arena;
}

void memo_own_array(struct module *module, UT_array *array)
{
    struct memo *memo = memo_of(module);
    struct owned_array owned = { array, memo->arrays };
    memo->arrays = arena_copy(&memo->arena, &owned, sizeof owned);
}

void *memo_keep_array(struct module *module, const UT_array *array, size_t *count)
{
    *count = utarray_len(array);
    return arena_copy(memo_arena(module), array->d, *count * array->icd.sz);
}
