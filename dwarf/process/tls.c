/* The program's own block is where the ABI says. A library's is recorded in structures that are
 * private to the C library. glibc moves their fields from release to release, but has kept the
 * order within the groups that matter here, so each group is found by values that are known. */
#include "dwarf/process/tls.h"

#include "base/bytes.h"
#include "dwarf/process/image.h"

/* The thread-local fields of glibc's struct link_map. */
enum {
    L_TLS_INITIMAGE,
    L_TLS_INITIMAGE_SIZE,
    L_TLS_BLOCKSIZE,
    L_TLS_ALIGN,
    L_TLS_FIRSTBYTE_OFFSET,
    L_TLS_OFFSET,
    L_TLS_MODID,
    L_TLS_WORDS,
};

/* glibc's table of module ids is a chain of parts: a header, then slots. */
enum {
    PART_LENGTH,
    PART_NEXT,
    PART_WORDS
};
enum {
    SLOT_GENERATION,
    SLOT_LINK_MAP,
    SLOT_WORDS
};

enum {
    MAX_LINK_MAP_SIZE = 4096,
    MAX_RTLD_GLOBAL_SIZE = 16384,
    MIN_PART_LENGTH = 32,
    DTV_ENTRY_WORDS = 2, /* In glibc. */
};

struct lookup {
    struct view *view;
    uint64_t thread_pointer;
    uint64_t word; /* The size of an address. */
    struct image loader;
};

static uint64_t all_ones(const struct lookup *lookup)
{
    return low_bits(UINT64_MAX, 8U * lookup->view->arch->address_size);
}

static struct error *read_word(const struct lookup *lookup, uint64_t address, uint64_t *word)
{
    return view_read_word(lookup->view, address, word) ? NULL : error_fault(address);
}

static struct error *not_allocated(void)
{
    return error_new(ERROR_NOT_FOUND,
                     "the thread has not yet allocated this library's thread-local variables");
}

static struct error *unknown_loader(void)
{
    return error_new(ERROR_UNSUPPORTED,
                     "the loader's thread-local records are not in a known form");
}

static struct error *no_block(void)
{
    return error_new(ERROR_INVALID, "the module has no thread-local variables");
}

/* A block keeps its segment's address modulo its alignment. */
static struct error *program_block(const struct lookup *lookup, const struct image *program,
                                   uint64_t *block)
{
    const struct image_segment *tls = &program->tls;
    const struct arch *arch = lookup->view->arch;
    if (!tls->memory_size)
        return no_block();
    uint64_t mask = MAX(tls->align, 1) - 1;
    if (arch->tls_above_pointer)
        *block = lookup->thread_pointer + arch->tls_gap + ((tls->address - arch->tls_gap) & mask);
    else
        *block =
            lookup->thread_pointer - tls->memory_size - (-(tls->address + tls->memory_size) & mask);
    return NULL;
}

/* The dynamic thread vector: the thread's table of blocks, by module id. */
static struct error *read_dtv(const struct lookup *lookup, bool is_musl, uint64_t *dtv)
{
    uint64_t address = lookup->thread_pointer;
    if (!lookup->view->arch->tls_above_pointer)
        address += lookup->word;
    else if (is_musl)
        address -= lookup->word;
    return read_word(lookup, address, dtv);
}

/* musl numbers the modules that have a block in the order of its list, and never unloads one. */
static struct error *musl_block(const struct lookup *lookup, const UT_array *objects,
                                const struct loaded_object *wanted, uint64_t *block)
{
    uint64_t id = 1;
    for (const struct loaded_object *object = utarray_front(objects); object != wanted; object++) {
        struct image image;
        if (!image_of_object(lookup->view, object, &image))
            return unknown_loader();
        id += image.tls.memory_size != 0;
    }
    uint64_t dtv, count;
    TRY(read_dtv(lookup, true, &dtv));
    TRY(read_word(lookup, dtv, &count));
    if (id > count)
        return not_allocated();
    TRY(read_word(lookup, dtv + id * lookup->word, block));
    return *block ? NULL : not_allocated();
}

static bool find_glibc_fields(const struct lookup *lookup, uint64_t link_map,
                              const struct image_segment *tls, uint64_t fields[L_TLS_WORDS])
{
    uint8_t bytes[MAX_LINK_MAP_SIZE];
    size_t size = lookup->view->read(lookup->view, link_map, bytes, sizeof bytes);
    for (size_t at = 0; at + L_TLS_WORDS * lookup->word <= size; at += lookup->word) {
        for (size_t i = 0; i < L_TLS_WORDS; i++)
            fields[i] = load_le(bytes + at + i * lookup->word, lookup->word);
        if (fields[L_TLS_INITIMAGE] == tls->address &&
            fields[L_TLS_INITIMAGE_SIZE] == tls->file_size &&
            fields[L_TLS_BLOCKSIZE] == tls->memory_size && fields[L_TLS_ALIGN] == tls->align)
            return true;
    }
    return false;
}

/* False unless `part` is a table of module ids that gives `id` to `link_map`. */
static bool read_generation(const struct lookup *lookup, uint64_t part, uint64_t id,
                            uint64_t link_map, uint64_t *generation)
{
    uint64_t header[PART_WORDS], slot[SLOT_WORDS];
    for (; part; id -= header[PART_LENGTH], part = header[PART_NEXT]) {
        if (!view_read_words(lookup->view, part, header, PART_WORDS) ||
            header[PART_LENGTH] < MIN_PART_LENGTH || header[PART_LENGTH] > LOADER_MAX_OBJECTS)
            return false;
        if (id >= header[PART_LENGTH])
            continue;
        uint64_t address = part + (PART_WORDS + id * SLOT_WORDS) * lookup->word;
        if (!view_read_words(lookup->view, address, slot, SLOT_WORDS))
            return false;
        *generation = slot[SLOT_GENERATION];
        return slot[SLOT_LINK_MAP] == link_map;
    }
    return false;
}

/* When the module got its id. The table hangs off a field near the end of _rtld_global. */
static bool find_generation(const struct lookup *lookup, uint64_t id, uint64_t link_map,
                            uint64_t *generation)
{
    uint64_t size, global = image_symbol(&lookup->loader, "_rtld_global", &size);
    if (size > MAX_RTLD_GLOBAL_SIZE || id > LOADER_MAX_OBJECTS)
        return false;
    for (uint64_t i = size / lookup->word; i > 0; i--) {
        uint64_t table;
        if (view_read_word(lookup->view, global + (i - 1) * lookup->word, &table) &&
            read_generation(lookup, table, id, link_map, generation))
            return true;
    }
    return false;
}

static struct error *glibc_dynamic_block(const struct lookup *lookup, uint64_t id,
                                         uint64_t link_map, uint64_t *block)
{
    uint64_t module_generation, dtv, length, thread_generation;
    uint64_t entry_size = DTV_ENTRY_WORDS * lookup->word;
    if (!find_generation(lookup, id, link_map, &module_generation))
        return unknown_loader();
    TRY(read_dtv(lookup, false, &dtv));
    TRY(read_word(lookup, dtv - entry_size, &length));
    TRY(read_word(lookup, dtv, &thread_generation));

    /* An older vector may still hold the block of an unloaded module that had the same id. */
    if (thread_generation < module_generation || id > length)
        return not_allocated();
    TRY(read_word(lookup, dtv + id * entry_size, block));
    return *block == 0 || *block == all_ones(lookup) ? not_allocated() : NULL;
}

static struct error *glibc_block(const struct lookup *lookup, uint64_t link_map,
                                 const struct image *image, uint64_t *block)
{
    uint64_t fields[L_TLS_WORDS];
    if (!find_glibc_fields(lookup, link_map, &image->tls, fields))
        return unknown_loader();

    /* Releases differ in which of 0, -1 and -2 mean that there is no fixed offset. */
    uint64_t offset = fields[L_TLS_OFFSET];
    if (offset == 0 || offset >= all_ones(lookup) - 1)
        return glibc_dynamic_block(lookup, fields[L_TLS_MODID], link_map, block);
    *block = lookup->thread_pointer + (lookup->view->arch->tls_above_pointer ? offset : -offset);
    return NULL;
}

static bool has_musl(const struct lookup *lookup)
{
    return image_symbol(&lookup->loader, "_dl_debug_addr", NULL) != 0;
}

static struct error *object_block(const struct lookup *lookup, const UT_array *objects,
                                  const struct loaded_object *object, uint64_t *block)
{
    struct image image;
    if (!image_of_object(lookup->view, object, &image))
        return error_new(ERROR_NOT_FOUND, "the module's program headers are unreadable");
    if (object == utarray_front(objects))
        return program_block(lookup, &image, block);
    if (!image.tls.memory_size)
        return no_block();
    if (has_musl(lookup))
        return musl_block(lookup, objects, object, block);
    return glibc_block(lookup, object->link_map, &image, block);
}

/* `wanted` has a link map, or else a bias. NULL stands for the program, which is listed first. */
static bool matches(const struct loaded_object *object, const struct loaded_object *wanted)
{
    return !wanted ||
           (wanted->link_map ? object->link_map == wanted->link_map : object->bias == wanted->bias);
}

static struct error *find_block(const struct lookup *lookup, const struct loaded_object *wanted,
                                uint64_t *block)
{
    AUTO_ARRAY UT_array objects = ARRAY_OF(struct loaded_object);
    error_discard(loader_list(lookup->view, &objects));
    ARRAY_EACH(struct loaded_object, object, &objects) {
        if (matches(object, wanted))
            return object_block(lookup, &objects, object, block);
    }

    /* A static program has no list that can be found. */
    struct image program;
    if (utarray_len(&objects) == 0 && image_of_executable(lookup->view, &program) &&
        matches(&(struct loaded_object){ .bias = program.bias }, wanted))
        return program_block(lookup, &program, block);
    return error_new(ERROR_NOT_FOUND, "the loader does not list the module");
}

static struct error *find_address(struct view *view, uint64_t thread_pointer,
                                  const struct loaded_object *wanted, uint64_t offset,
                                  uint64_t *address)
{
    struct lookup lookup = {
        .view = view,
        .thread_pointer = thread_pointer,
        .word = view->arch->address_size,
    };
    if (thread_pointer == 0)
        return error_new(ERROR_NOT_FOUND, "the thread has no thread-local storage yet");
    if (!image_of_loader(view, &lookup.loader))
        return error_new(ERROR_NOT_FOUND, "the program's headers are unreadable");
    uint64_t block = 0;
    TRY(find_block(&lookup, wanted, &block));
    *address = (block + offset) & all_ones(&lookup);
    return NULL;
}

struct error *tls_address(struct view *view, uint64_t thread_pointer, uint64_t bias,
                          uint64_t offset, uint64_t *address)
{
    return find_address(view, thread_pointer, &(struct loaded_object){ .bias = bias }, offset,
                        address);
}

struct error *tls_address_by_link_map(struct view *view, uint64_t thread_pointer, uint64_t link_map,
                                      uint64_t offset, uint64_t *address)
{
    return find_address(view, thread_pointer,
                        link_map ? &(struct loaded_object){ .link_map = link_map } : NULL, offset,
                        address);
}

bool tls_find_module(struct view *view, uint64_t id, uint64_t offset, uint64_t *bias)
{
    struct lookup lookup = { .view = view, .word = view->arch->address_size };
    if (id == 0 || id > LOADER_MAX_OBJECTS || !image_of_loader(view, &lookup.loader))
        return false;
    AUTO_ARRAY UT_array objects = ARRAY_OF(struct loaded_object);
    error_discard(loader_list(view, &objects));
    bool is_musl = has_musl(&lookup);
    uint64_t blocks = 0, fields[L_TLS_WORDS];
    ARRAY_EACH(struct loaded_object, object, &objects) {
        struct image image;
        if (!image_of_object(view, object, &image) || !image.tls.memory_size)
            continue;
        if (is_musl ? ++blocks == id
                    : find_glibc_fields(&lookup, object->link_map, &image.tls, fields) &&
                          fields[L_TLS_MODID] == id) {
            *bias = object->bias;
            return offset <= image.tls.memory_size;
        }
    }
    return false;
}
