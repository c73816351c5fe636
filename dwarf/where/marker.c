/* usdt:PROVIDER:NAME */
#include <fnmatch.h>

#include "base/alloc.h"
#include "dwarf/module/markers.h"
#include "dwarf/where/resolver.h"

/* DTrace's manuals write query-start for the note's query__start. */
static char *as_in_notes(const char *name)
{
    struct buffer text = { 0 };
    for (; *name; name++)
        buffer_add(&text, *name == '-' ? "__" : name, *name == '-' ? 2 : 1);
    return buffer_take(&text);
}

void where_resolve_markers(const struct resolver *resolver)
{
    AUTO_FREE char *name = as_in_notes(resolver->where->function);
    AUTO_ARRAY UT_array markers = ARRAY_OF(struct marker);
    markers_list(resolver->module, &markers);
    ARRAY_EACH(const struct marker, marker, &markers) {
        if (fnmatch(resolver->where->file, marker->provider, 0) != 0 ||
            fnmatch(name, marker->name, 0) != 0 ||
            modules_find(resolver->modules, marker->address) != resolver->module)
            continue;
        struct where_place place = where_place_at(resolver->module, marker->address);
        place.marker_name = marker->name;
        place.marker_arguments = marker->arguments;
        place.semaphore = marker->semaphore;
        place.is_reached = true;
        utarray_push_back(resolver->places, &place);
    }
}

struct error *where_marker_not_found(const struct where *where, struct modules *modules)
{
    AUTO_ARRAY UT_array markers = ARRAY_OF(struct marker);
    for (size_t i = 0; i < modules_count(modules); i++)
        markers_list(modules_at(modules, i), &markers);
    AUTO_ARENA struct arena names = { 0 };
    struct suggestions near = { .typed = where->text };
    ARRAY_EACH(const struct marker, marker, &markers)
        suggestions_offer(&near,
                          arena_printf(&names, "usdt:%s:%s", marker->provider, marker->name));
    AUTO_FREE char *hint = suggestions_text(&near, "");
    return error_new(ERROR_NOT_FOUND, "no file has the static probe %s:%s%s", where->file,
                     where->function, *hint ? hint : "; 'readelf -n' lists those of a file");
}
