/* Workers scan units and keep a few words for each name that they have not seen yet. A repeat is
 * listed only for the first unit that has it, whichever worker came to that. */
#include "dwarf/source/names_build.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/sort.h"

enum {
    BYTES_FOR_A_WORKER = 256 << 10,
    BYTES_FOR_A_SEEN_SLOT = 128,
    MIN_SEEN_SLOTS = 1 << 8,
    MAX_SEEN_SLOTS = 1 << 20,
    RESIDENT_BYTES = 16 << 20, /* Of the units that have been scanned. */
    SPELLING_MAX_LENGTH = 64,
};

enum finding {
    FOUND_LISTINGS,  /* The key is a listing. */
    FOUND_REPEATED,  /* The key is a likeness, and the value a listing. */
    FOUND_SPELLINGS, /* The key is a hash with the kind in its last byte; the value, the name. */
    FINDING_COUNT,
};

struct worker {
    struct raw_memory memory;
    struct scanned_unit scanned;
    UT_array found[FINDING_COUNT]; /* struct keyed */

    /* Both forget when a slot is needed, which only leaves more for the merge. */
    uint64_t *seen; /* Likenesses and spellings. */
    uint64_t last_listings[4096];
};

struct build {
    const struct debug_file *file;
    const UT_array *units;
    enum name_depth depth;
    struct progress *progress;
    uint64_t size;
    _Atomic uint64_t scanned_size;
    size_t seen_slots;
    struct worker *workers;
    size_t worker_count;
};

uint64_t names_index_hash(enum name_depth depth, const char *name)
{
    if (depth != NAMES_OF_CLASSES)
        return names_hash(name);
    AUTO_FREE char *arguments = name_canonical(name + name_plain_length(name));
    return hash_text(names_hash(name), arguments);
}

static uint64_t *seen_slot(const struct build *build, const struct worker *worker, uint64_t mark)
{
    return &worker->seen[mark & (build->seen_slots - 1)];
}

static bool is_first_sight(const struct build *build, const struct worker *worker, uint64_t mark)
{
    uint64_t *slot = seen_slot(build, worker, mark);
    bool is_first = *slot != mark;
    *slot = mark;
    return is_first;
}

/* In C++, that is nine names in ten. */
static void drop_seen_repeats(const struct build *build, struct worker *worker)
{
    struct scanned_name *names = utarray_front(&worker->scanned.names);
    unsigned count = utarray_len(&worker->scanned.names), kept = 0;
    for (unsigned i = 0; i < count; i++) {
        __builtin_prefetch(
            seen_slot(build, worker, names[MIN(i + SCANNED_PREFETCH, count - 1)].likeness));
        if (!names[i].likeness || is_first_sight(build, worker, names[i].likeness))
            names[kept++] = names[i];
    }
    utarray_resize(&worker->scanned.names, kept);
}

static void add_finding(struct worker *worker, enum finding finding, uint64_t key, uint64_t value)
{
    struct keyed item = { key, value };
    utarray_push_back(&worker->found[finding], &item);
}

static void add_name(const struct build *build, struct worker *worker,
                     const struct scanned_name *name, uint64_t unit_number)
{
    uint64_t listing = listing_for(name->hash, unit_number);
    uint64_t spelling = name->hash << 8 | name->kind;
    uint64_t *last_listing = &worker->last_listings[name->hash % COUNT_OF(worker->last_listings)];
    if (name->likeness) {
        add_finding(worker, FOUND_REPEATED, name->likeness, listing);
    } else if (*last_listing != listing) {
        add_finding(worker, FOUND_LISTINGS, listing, 0);
        *last_listing = listing;
    }
    if (build->depth == NAMES_OUTSIDE_FUNCTIONS &&
        is_first_sight(build, worker, name->hash ^ name->kind))
        add_finding(worker, FOUND_SPELLINGS, spelling, (uintptr_t)name->name);
}

static void add_names(const struct build *build, struct worker *worker, uint64_t unit_number)
{
    scanned_unit_hash(&worker->scanned);
    ARRAY_EACH(const struct scanned_name, name, &worker->scanned.names)
        add_name(build, worker, name, unit_number);
}

static void add_classes(const struct build *build, struct worker *worker, uint64_t unit_number)
{
    ARRAY_EACH(struct scanned_name, name, &worker->scanned.names) {
        if (name->kind != NAME_TAG)
            continue;
        name->hash = names_index_hash(NAMES_OF_CLASSES, name->name);
        add_name(build, worker, name, unit_number);
    }
}

static void scan_unit(void *context, size_t number, size_t piece)
{
    struct build *build = context;
    struct worker *worker = &build->workers[number];
    const struct names_unit *unit = ARRAY_AT(struct names_unit, build->units, piece);
    bool is_of_classes = build->depth == NAMES_OF_CLASSES;
    names_scan(&worker->memory, unit->file, unit->start,
               is_of_classes ? NAMES_OUTSIDE_FUNCTIONS : build->depth, &worker->scanned);
    drop_seen_repeats(build, worker);
    (is_of_classes ? add_classes : add_names)(build, worker, unit->number);

    uint64_t before = atomic_fetch_add(&build->scanned_size, unit->size);
    if (before / RESIDENT_BYTES != (before + unit->size) / RESIDENT_BYTES)
        debug_file_drop_pages(build->file, unit->file->info.at, reader_left(&unit->file->info));
    if (number == 0)
        progress_update(build->progress, before, build->size);
}

/* Moves all the workers' findings to the first, with one for each key: that of the least value. */
static const UT_array *merge(const struct build *build, enum finding finding)
{
    UT_array *all = &build->workers[0].found[finding];
    for (size_t i = 1; i < build->worker_count; i++) {
        ARRAY_EACH(const struct keyed, item, &build->workers[i].found[finding])
            utarray_push_back(all, item);
        array_free(&build->workers[i].found[finding]);
    }
    struct keyed *items = utarray_front(all);
    sort_keyed(items, utarray_len(all));
    unsigned count = 0;
    ARRAY_EACH(const struct keyed, item, all) {
        if (count && items[count - 1].key == item->key)
            items[count - 1].value = MIN(items[count - 1].value, item->value);
        else
            items[count++] = *item;
    }
    utarray_resize(all, count);
    return all;
}

static void write_index(const struct build *build, struct buffer *index)
{
    const UT_array *repeated = merge(build, FOUND_REPEATED);
    ARRAY_EACH(const struct keyed, first, repeated)
        add_finding(&build->workers[0], FOUND_LISTINGS, first->value, 0);
    const UT_array *listings = merge(build, FOUND_LISTINGS);
    buffer_add(index, &(uint64_t){ utarray_len(listings) }, sizeof(uint64_t));
    ARRAY_EACH(const struct keyed, listing, listings)
        buffer_add(index, &listing->key, sizeof listing->key);
    const UT_array *spellings = merge(build, FOUND_SPELLINGS);
    ARRAY_EACH(const struct keyed, spelling, spellings) {
        const char *name = (const char *)(uintptr_t)spelling->value;
        size_t length = name_plain_length(name);
        if (length > SPELLING_MAX_LENGTH)
            continue;
        buffer_add_char(index, (char)spelling->key);
        buffer_add(index, name, length);
        buffer_add_char(index, '\0');
    }
}

static void make_workers(struct build *build)
{
    build->worker_count = MIN(1 + build->size / BYTES_FOR_A_WORKER, parallel_worker_limit());
    build->seen_slots = MIN_SEEN_SLOTS;
    while (build->seen_slots < MIN(build->size / BYTES_FOR_A_SEEN_SLOT, MAX_SEEN_SLOTS))
        build->seen_slots *= 2;
    build->workers = xcalloc(build->worker_count, sizeof *build->workers);
    for (size_t i = 0; i < build->worker_count; i++) {
        struct worker *worker = &build->workers[i];
        worker->scanned = SCANNED_UNIT_EMPTY;
        worker->seen = xcalloc(build->seen_slots, sizeof *worker->seen);
        for (size_t j = 0; j < FINDING_COUNT; j++)
            worker->found[j] = ARRAY_OF(struct keyed);
    }
}

static void free_workers(struct build *build)
{
    for (size_t i = 0; i < build->worker_count; i++) {
        struct worker *worker = &build->workers[i];
        raw_memory_free(&worker->memory);
        scanned_unit_free(&worker->scanned);
        free(worker->seen);
        for (size_t j = 0; j < FINDING_COUNT; j++)
            array_free(&worker->found[j]);
    }
    free(build->workers);
}

bool names_build(const struct debug_file *file, const UT_array *units, enum name_depth depth,
                 struct progress *progress, struct buffer *index)
{
    CLEANUP(free_workers)
    struct build build = { file, units, depth, progress, .size = names_units_size(units) };
    make_workers(&build);
    parallel_run(
        (struct parallel_work){ utarray_len(units), build.worker_count, scan_unit, &build });
    if (slow_work_cancelled())
        return false;
    write_index(&build, index);
    return true;
}
