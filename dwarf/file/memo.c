#include "dwarf/file/memo.h"

#include "base/slow.h"

struct memo_entry {
    struct key {
        const void *kind;
        uint64_t number;
    } key;
    uint64_t made_by; /* The serial number of that work; 0 once it is known to have finished. */
    UT_hash_handle hh;
    max_align_t contents[];
};

struct memo_cleanup {
    void (*release)(void *);
    void *argument;
    struct memo_cleanup *next;
};

static bool is_trusted(struct memo_entry *entry)
{
    if (!entry->made_by || entry->made_by == slow_work_serial())
        return true;
    if (slow_work_was_cut_short(entry->made_by))
        return false;
    entry->made_by = 0;
    return true;
}

static struct memo_entry *find_entry(struct memo *memo, struct key key, size_t size, bool *is_new)
{
    unsigned hash =
        (unsigned)((key.number + (uintptr_t)key.kind) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    struct memo_entry *entry;
    HASH_FIND_BYHASHVALUE(hh, memo->entries, &key, sizeof key, hash, entry);
    *is_new = !entry || !is_trusted(entry);
    if (!*is_new)
        return entry;
    if (entry)
        HASH_DELETE(hh, memo->entries, entry);
    entry = arena_alloc(&memo->arena, sizeof *entry + size);
    entry->key = key;
    entry->made_by = slow_work_serial();
    HASH_ADD_BYHASHVALUE(hh, memo->entries, key, sizeof key, hash, entry);
    return entry;
}

void *memo_find(struct memo *memo, const void *kind, uint64_t key, size_t size, bool *is_new)
{
    return find_entry(memo, (struct key){ kind, key }, size, is_new)->contents;
}

void *memo_find_lasting(struct memo *memo, const void *kind, size_t size, void (*release)(void *))
{
    bool is_new;
    struct memo_entry *entry = find_entry(memo, (struct key){ kind, 0 }, size, &is_new);
    entry->made_by = 0;
    if (is_new && release)
        memo_on_free(memo, release, entry->contents);
    return entry->contents;
}

void *memo_find_lasting_for(struct memo *memo, const void *kind, uint64_t key, size_t size)
{
    struct memo_entry *entry = find_entry(memo, (struct key){ kind, key }, size, &(bool){ false });
    entry->made_by = 0;
    return entry->contents;
}

void memo_on_free(struct memo *memo, void (*release)(void *), void *argument)
{
    struct memo_cleanup cleanup = { release, argument, memo->cleanups };
    memo->cleanups = arena_copy(&memo->arena, &cleanup, sizeof cleanup);
}

void memo_free(struct memo *memo)
{
    for (; memo->cleanups; memo->cleanups = memo->cleanups->next)
        memo->cleanups->release(memo->cleanups->argument);
    HASH_CLEAR(hh, memo->entries);
    arena_free(&memo->arena);
}
