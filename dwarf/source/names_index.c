#include "dwarf/source/names_index.h"

#include "base/alloc.h"
#include "base/cache.h"
#include "dwarf/module/module_private.h"
#include "dwarf/source/names_build.h"

enum {
    WORTH_CACHING = 512 << 10, /* Bytes of units. Fewer are scanned in a millisecond or two. */
};

struct index {
    struct cache_entry cached;
    struct buffer built;
    const uint64_t *listings; /* In one of those two; NULL while there is no index. */
    size_t listing_count;
    const char *spellings, *end;
};

struct indexes {
    struct index at[NAMES_DEPTH_COUNT];
};

static void release_indexes(void *record)
{
    struct indexes *indexes = record;
    for (size_t i = 0; i < COUNT_OF(indexes->at); i++) {
        cache_entry_close(&indexes->at[i].cached);
        buffer_free(&indexes->at[i].built);
    }
}

static bool adopt(struct index *index, const void *bytes, size_t size)
{
    struct reader reader = reader_of(bytes, size);
    uint64_t count = read_unsigned(&reader, sizeof count);
    if (reader.failed || count > reader_left(&reader) / sizeof *index->listings)
        return false;
    index->listings = (const void *)read_bytes(&reader, count * sizeof *index->listings);
    index->listing_count = count;
    index->spellings = (const char *)reader.at;
    index->end = (const char *)reader.end;
    return true;
}

/* NULL if it is not to be cached. The file's own ids stand for its dwz and .dwo files. */
static char *key_for(struct module *module, enum name_depth depth)
{
    const struct debug_file *file = module_file(module);
    AUTO_FREE char *identity = file->failure ? NULL : elf_file_identity(debug_file_source(file));
    return identity ? xasprintf("%d %s %d", NAMES_FORMAT_VERSION, identity, depth) : NULL;
}

static void build(struct module *module, enum name_depth depth, struct cache_key key,
                  struct index *index)
{
    AUTO_PROGRESS struct progress progress =
        progress_begin(module->set->files->search.progress, "indexing", module_path(module));
    AUTO_ARRAY UT_array units = ARRAY_OF(struct names_unit);
    bool is_complete = names_units_all(module, &units);
    if (!names_build(module_file(module), &units, depth, &progress, &index->built))
        return;
    adopt(index, index->built.data, index->built.size);
    if (key.text && is_complete && names_units_size(&units) >= WORTH_CACHING)
        cache_store(key, index->built.data, index->built.size);
}

/* It is empty if the work is cancelled. */
static const struct index *index_of(struct module *module, enum name_depth depth)
{
    static const char kind;
    struct indexes *indexes =
        memo_find_lasting(&module_file(module)->memo, &kind, sizeof *indexes, release_indexes);
    struct index *index = &indexes->at[depth];
    if (index->listings || slow_work_cancelled())
        return index;
    AUTO_FREE char *text = key_for(module, depth);
    struct cache_key key = { "names", text };
    if (!text || !cache_find(key, &index->cached) ||
        !adopt(index, index->cached.bytes, index->cached.size)) {
        cache_entry_close(&index->cached);
        build(module, depth, key, index);
    }
    return index;
}

void names_index_find(struct module *module, enum name_depth depth, const char *name,
                      UT_array *numbers)
{
    const struct index *index = index_of(module, depth);
    uint64_t first = listing_for(names_index_hash(depth, name), 0);
    size_t low = 0;
    for (size_t high = index->listing_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (index->listings[middle] < first)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < index->listing_count && listing_for(index->listings[low], 0) == first; low++)
        utarray_push_back(numbers, &(uint64_t){ index->listings[low] - first });
}

void names_index_suggest(struct module *module, unsigned kinds, struct suggestions *suggestions)
{
    const struct index *index = index_of(module, NAMES_OUTSIDE_FUNCTIONS);
    for (const char *at = index->spellings, *end;
         at != index->end && (end = memchr(at, '\0', (size_t)(index->end - at))) &&
         !slow_work_cancelled();
         at = end + 1) {
        if ((uint8_t)*at & kinds)
            suggestions_offer(suggestions, at + 1);
    }
}
