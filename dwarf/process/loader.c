#include "dwarf/process/loader.h"

#include <elf.h>
#include <limits.h>

#include "base/alloc.h"
#include "dwarf/process/image.h"

/* The words of the loader's public structures. The two that are ints are padded to a word. */
enum {
    R_VERSION,
    R_MAP,
    R_BRK,
    R_STATE,
    R_LDBASE,
    R_NEXT
};
enum {
    L_ADDR,
    L_NAME,
    L_LD,
    L_NEXT,
    L_PREV,
    L_WORDS
};

enum {
    VERSION_WITH_NAMESPACES = 2,
    USUAL_PATH_SIZE = 256,
};

/* 0 if it is unreadable. */
static uint64_t field(struct view *view, uint64_t structure, unsigned index)
{
    uint64_t word;
    uint64_t address = structure + (uint64_t)index * view->arch->address_size;
    return view_read_word(view, address, &word) ? word : 0;
}

/* The address of the first namespace's r_debug; 0 in a static program, and in some before the
 * loader has run. */
static uint64_t first_r_debug(struct view *view)
{
    struct image image;
    uint64_t r_debug =
        image_of_executable(view, &image) ? image_dynamic_value(&image, DT_DEBUG) : 0;
    if (r_debug || !image_of_loader(view, &image))
        return r_debug;

    /* The loader has not filled in DT_DEBUG yet, or is itself the executable. */
    r_debug = image_symbol(&image, "_r_debug", NULL);
    if (r_debug)
        return r_debug;
    uint64_t musl_pointer = image_symbol(&image, "_dl_debug_addr", NULL);
    r_debug = musl_pointer ? field(view, musl_pointer, 0) : 0;
    return r_debug > image.bias ? r_debug : 0; /* Anything lower awaits relocation. */
}

uint64_t loader_breakpoint(struct view *view)
{
    uint64_t r_debug = first_r_debug(view);
    uint64_t address = r_debug ? field(view, r_debug, R_BRK) : 0;
    struct image loader;
    if (!address && image_of_loader(view, &loader))
        address = image_symbol(&loader, "_dl_debug_state", NULL);
    return address;
}

static uint64_t next_namespace(struct view *view, uint64_t r_debug)
{
    bool has_next = (uint32_t)field(view, r_debug, R_VERSION) >= VERSION_WITH_NAMESPACES;
    return has_next ? field(view, r_debug, R_NEXT) : 0;
}

/* The r_debug of each namespace, once. Returns their count. */
static size_t list_namespaces(struct view *view, uint64_t namespaces[LOADER_MAX_NAMESPACES])
{
    size_t count = 0;
    for (uint64_t r_debug = first_r_debug(view); r_debug && count < LOADER_MAX_NAMESPACES;
         r_debug = next_namespace(view, r_debug)) {
        for (size_t i = 0; i < count; i++) {
            if (namespaces[i] == r_debug)
                return count;
        }
        namespaces[count++] = r_debug;
    }
    return count;
}

bool loader_is_consistent(struct view *view)
{
    uint64_t namespaces[LOADER_MAX_NAMESPACES];
    size_t count = list_namespaces(view, namespaces);
    for (size_t i = 0; i < count; i++) {
        if ((uint32_t)field(view, namespaces[i], R_STATE) != 0)
            return false;
    }
    return true;
}

struct error *loader_list_from(struct view *view, uint64_t namespace, uint64_t link_map,
                               uint64_t previous, UT_array *objects)
{
    uint64_t words[L_WORDS], first = link_map;
    while (link_map && view_read_words(view, link_map, words, L_WORDS) &&
           words[L_PREV] == previous) {
        if (utarray_len(objects) >= LOADER_MAX_OBJECTS)
            return error_new(ERROR_LIMIT, "the loader lists over %d libraries", LOADER_MAX_OBJECTS);
        struct loaded_object object = {
            .link_map = link_map,
            .bias = words[L_ADDR],
            .name = words[L_NAME],
            .dynamic = words[L_LD],
            .namespace = namespace,
        };
        utarray_push_back(objects, &object);
        previous = link_map;
        /* A cycle whose back links are all right can only close at its start. */
        link_map = words[L_NEXT] == first ? 0 : words[L_NEXT];
    }
    return NULL;
}

struct error *loader_list(struct view *view, UT_array *objects)
{
    uint64_t namespaces[LOADER_MAX_NAMESPACES];
    size_t count = list_namespaces(view, namespaces);
    if (count == 0)
        return error_new(ERROR_NOT_FOUND, "the program has no list of libraries");
    for (size_t i = 0; i < count; i++)
        TRY(loader_list_from(view, namespaces[i], field(view, namespaces[i], R_MAP), 0, objects));
    return NULL;
}

bool loader_started_program(struct view *view, struct loaded_object *program)
{
    AUTO_ARRAY UT_array objects = ARRAY_OF(struct loaded_object);
    if (view_auxv_value(view, AT_BASE) || error_discard(loader_list(view, &objects)) ||
        !utarray_len(&objects))
        return false;
    struct image executable;
    *program = *ARRAY_AT(struct loaded_object, &objects, 0);
    return image_of_executable(view, &executable) && executable.dynamic.address != program->dynamic;
}

char *loader_object_name(struct view *view, const struct loaded_object *object)
{
    char name[PATH_MAX];
    size_t size = view->read(view, object->name, name, USUAL_PATH_SIZE);
    if (!memchr(name, '\0', size))
        size = view->read(view, object->name, name, sizeof name);
    return memchr(name, '\0', size) ? xstrdup(name) : NULL;
}
