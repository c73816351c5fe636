#include "dwarf/file/inflate.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/cache.h"
#include "base/parallel.h"
#include "dwarf/file/assemble.h"

enum {
    COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack. */
    WORTH_CACHING = 32 << 10,
    WORTH_A_THREAD = 256 << 10,
};

static bool inflate_zlib(const void *packed, size_t packed_size, void *place, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_sound = inflater && libdeflate_zlib_decompress(inflater, packed, packed_size, place,
                                                           size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_sound;
}

static bool inflate_zstd(const void *packed, size_t packed_size, void *place, size_t size)
{
    return ZSTD_decompress(place, size, packed, packed_size) == size;
}

static const struct method {
    uint64_t max_ratio; /* The format can do no better. */
    bool (*inflate)(const void *packed, size_t packed_size, void *place, size_t size);
} methods[] = {
    [ELFCOMPRESS_ZLIB] = { 1032, inflate_zlib },
    [COMPRESSION_ZSTD] = { 32768, inflate_zstd },
};

/* A section on its way into the copy. */
struct part {
    struct section_piece piece;
    const uint8_t *stored;
    size_t stored_size;
    const struct method *method; /* NULL if it is not compressed. */
    bool is_joined;              /* To a neighbour of the same name. */
    char *key;                   /* In the cache; NULL if it is not to be there. */
    enum {
        PART_EMPTY,
        PART_FILLED,
        PART_MAPPED
    } state;
};

struct inflation_plan {
    struct elf_file source; /* Borrowed. */
    struct elf_file copy;
    uint64_t size;
    bool has_compressed, has_joined;
    bool has_skeleton; /* Left out of the copy of a .dwo file. */
    size_t count;
    struct part parts[];
};

static void free_plan(struct inflation_plan **plan)
{
    if (!*plan)
        return;
    for (size_t i = 0; i < (*plan)->count; i++)
        free((*plan)->parts[i].key);
    elf_file_close(&(*plan)->copy);
    free(TAKE(*plan));
}

#define AUTO_PLAN CLEANUP(free_plan)

static struct error *damaged(const char *name)
{
    return error_new(ERROR_INVALID, "the compressed debug information of %s is damaged", name);
}

/* Planning. */

/* False if it is damaged. */
static bool add_part(struct inflation_plan *plan, Elf_Scn *section, const GElf_Shdr *header,
                     const char *name)
{
    GElf_Chdr packing;
    const Elf_Data *data = elf_getdata(section, NULL);
    bool is_packed = header->sh_flags & SHF_COMPRESSED;
    if (!data || !data->d_buf || (is_packed && !gelf_getchdr(section, &packing)))
        return true; /* As good as absent, as it is to libdw. */
    struct part part = { { name, .size = data->d_size }, data->d_buf, .stored_size = data->d_size };
    if (is_packed) {
        if (packing.ch_type >= COUNT_OF(methods) || !methods[packing.ch_type].inflate ||
            packing.ch_size / methods[packing.ch_type].max_ratio > data->d_size)
            return false;
        size_t skipped = gelf_fsize(plan->source.elf, ELF_T_CHDR, 1, EV_CURRENT);
        part.stored += skipped;
        part.stored_size -= skipped;
        part.piece.size = packing.ch_size;
        part.method = &methods[packing.ch_type];
    }
    if (plan->count && strcmp(plan->parts[plan->count - 1].piece.name, name) == 0)
        plan->has_joined = plan->parts[plan->count - 1].is_joined = part.is_joined = true;
    plan->has_compressed |= is_packed;
    plan->size += part.piece.size;
    plan->parts[plan->count++] = part;
    return true;
}

/* Macros and indexes of names are never read, and can be as large as all the rest. */
static bool is_wanted(const char *name)
{
    return name && strstr(name, "debug") && !strstr(name, "_mac") && !strstr(name, "_pub") &&
           !strstr(name, "_names");
}

/* NULL if the file is damaged. */
static struct inflation_plan *make_plan(const struct elf_file *file, bool is_dwo)
{
    size_t names, count;
    if (elf_getshdrstrndx(file->elf, &names) != 0 || elf_getshdrnum(file->elf, &count) != 0)
        return NULL;
    AUTO_PLAN struct inflation_plan *plan = xcalloc(1, sizeof *plan + count * sizeof(struct part));
    plan->source = *file;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         gelf_getshdr(section = elf_nextscn(file->elf, section), &header);) {
        const char *name = elf_strptr(file->elf, names, header.sh_name);
        if (!is_wanted(name))
            continue;
        /* With -gsplit-dwarf=single, the object is the .dwo file. libdw would see only the skeleton
         * in it. */
        if (is_dwo && !strstr(name, ".dwo"))
            plan->has_skeleton = true;
        else if (!add_part(plan, section, &header, name))
            return NULL;
    }
    return TAKE(plan);
}

static void choose_keys(struct inflation_plan *plan)
{
    AUTO_FREE char *identity = elf_file_identity(&plan->source);
    for (size_t i = 0; identity && i < plan->count; i++) {
        struct part *part = &plan->parts[i];
        if (part->method && !part->is_joined && part->piece.size >= WORTH_CACHING)
            part->key = xasprintf("1 %s %zu %s", identity, i, part->piece.name);
    }
}

static int largest_first(const void *first, const void *second)
{
    const struct part *a = first, *b = second;
    return COMPARE(b->piece.size, a->piece.size);
}

/* False if memory is short. */
static bool place_parts(struct inflation_plan *plan)
{
    AUTO_FREE struct section_piece *pieces = xcalloc(plan->count, sizeof *pieces);
    for (size_t i = 0; i < plan->count; i++)
        pieces[i] = plan->parts[i].piece;
    if (plan->size / (uint64_t)getpagesize() > (uint64_t)sysconf(_SC_PHYS_PAGES) ||
        !elf_assemble(pieces, plan->count, &plan->copy))
        return false;
    for (size_t i = 0; i < plan->count; i++)
        plan->parts[i].piece = pieces[i];
    qsort(plan->parts, plan->count, sizeof *plan->parts, largest_first);
    return true;
}

/* Filling. */

static struct cache_key key_of(const struct part *part)
{
    return (struct cache_key){ "section", part->key };
}

static void map_entry(struct part *part, struct cache_entry *entry)
{
    if (entry->size == part->piece.size && cache_entry_move(entry, part->piece.place))
        part->state = PART_MAPPED;
    cache_entry_close(entry);
}

/* What the cache has taken is mapped from there, which gives our own copy back to the kernel. */
static void fill_part(void *context, size_t worker UNUSED, size_t index)
{
    struct inflation_plan *plan = context;
    struct part *part = &plan->parts[index];
    struct section_piece piece = part->piece;
    if (part->state != PART_EMPTY)
        return;
    if (piece.size >= WORTH_A_THREAD) /* Ten megabytes then take five page faults, not thousands. */
        madvise(piece.place, piece.size, MADV_HUGEPAGE);
    if (!part->method)
        memcpy(piece.place, part->stored, piece.size);
    else if (!part->method->inflate(part->stored, part->stored_size, piece.place, piece.size))
        return;
    part->state = PART_FILLED;
    elf_file_drop_pages(&plan->source, part->stored, part->stored_size);

    struct cache_writer *writer = part->key ? cache_begin(key_of(part), piece.size) : NULL;
    struct cache_entry entry;
    cache_write(writer, piece.place, piece.size);
    if (cache_commit(writer, &entry))
        map_entry(part, &entry);
}

static void fill_parts(void *argument)
{
    struct inflation_plan *plan = argument;
    size_t large_count = 0;
    for (struct part *part = plan->parts; part < plan->parts + plan->count; part++) {
        struct cache_entry entry;
        if (part->key && cache_find(key_of(part), &entry))
            map_entry(part, &entry);
        large_count += part->state == PART_EMPTY && part->piece.size >= WORTH_A_THREAD;
    }
    parallel_run((struct parallel_work){ plan->count, MIN(large_count, parallel_worker_limit()),
                                         fill_part, plan });
}

/* Takes the copy of a plan whose parts have been filled. False if one was damaged. */
static bool finish(struct inflation_plan *plan, struct elf_file *copy)
{
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->parts[i].state == PART_EMPTY)
            return false;
    }
    *copy = plan->copy;
    plan->copy = (struct elf_file){ 0 };
    const struct part *largest = plan->parts;
    if (largest->state == PART_MAPPED)
        copy->on_disk = (struct span){ (uintptr_t)largest->piece.place,
                                       (uintptr_t)largest->piece.place + largest->piece.size };
    return true;
}

static struct error *start_inflating(struct inflation *inflation, const struct elf_file *file,
                                     const char *name)
{
    AUTO_PLAN struct inflation_plan *plan = make_plan(file, false);
    if (!plan)
        return damaged(name);
    if (!plan->has_compressed)
        return NULL;
    choose_keys(plan);
    if (!place_parts(plan))
        return error_new(ERROR_LIMIT,
                         "the debug information of %s needs %ju MiB, which is more than there is",
                         name, (uintmax_t)(plan->size >> 20));
    inflation->plan = TAKE(plan);
    inflation->call = slow_call_start(fill_parts, inflation->plan);
    return NULL;
}

/* Neither library tells how far it has come, but the pages that it has touched do. */
static void show_progress(const struct elf_file *copy, struct progress *progress)
{
    if (!progress_is_due(progress))
        return;
    size_t count = howmany(copy->mapping_size, (size_t)getpagesize()), touched = 0;
    AUTO_FREE uint8_t *pages = xcalloc(count, 1);
    mincore(copy->mapping, copy->mapping_size, pages);
    for (size_t i = 0; i < count; i++)
        touched += pages[i] & 1;
    progress_update(progress, touched, count + 1);
}

/* What has been read of the file is half as large as all that is made of it. */
static void drop_input(const struct inflation_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        elf_file_drop_pages(&plan->source, plan->parts[i].stored, plan->parts[i].stored_size);
}

struct error *inflate_debug_sections(struct inflation *inflation, const struct elf_file *file,
                                     const char *name, struct progress *progress)
{
    TRY(slow_work_check());
    if (!inflation->plan)
        TRY(start_inflating(inflation, file, name));
    if (!inflation->call)
        return NULL;
    while (!slow_call_wait(inflation->call)) {
        TRY(slow_work_check());
        drop_input(inflation->plan);
        show_progress(&inflation->plan->copy, progress);
    }
    inflation->call = NULL;
    return finish(inflation->plan, &inflation->copy) ? NULL : damaged(name);
}

void inflation_free(struct inflation *inflation)
{
    elf_file_close(&inflation->copy);
    free_plan(&inflation->plan);
}

bool inflate_dwo_sections(const struct elf_file *file, struct elf_file *copy)
{
    AUTO_PLAN struct inflation_plan *plan = make_plan(file, true);
    if (!plan || !plan->count ||
        !(plan->has_joined || plan->has_compressed || plan->has_skeleton) || !place_parts(plan))
        return false;
    fill_parts(plan);
    return finish(plan, copy);
}
