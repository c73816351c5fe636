#include "stub/dap/source_map.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/path.h"

enum {
    MAX_OPENED_DIRECTORIES = 1000
};

enum side {
    SIDE_BUILT,
    SIDE_EDITOR,
};

struct mapping {
    char *prefixes[2]; /* By side, without a separator at the end. */
};

static bool is_of_windows(const char *path)
{
    return (isalpha((unsigned char)path[0]) && path[1] == ':') || strncmp(path, "\\\\", 2) == 0;
}

static char *without_last_separators(const char *directory)
{
    size_t length = strlen(directory);
    while (length > 0 && strchr(is_of_windows(directory) ? "/\\" : "/", directory[length - 1]))
        length--;
    return xstrndup(directory, length);
}

static void add_mapping(UT_array *mappings, const char *built, const char *editor)
{
    struct mapping mapping = { { without_last_separators(built),
                                 without_last_separators(editor) } };
    utarray_push_back(mappings, &mapping);
}

static void free_mapping(void *element)
{
    const struct mapping *mapping = element;
    free(mapping->prefixes[SIDE_BUILT]);
    free(mapping->prefixes[SIDE_EDITOR]);
}

struct source_map source_map_empty(void)
{
    UT_array none = { .icd = { sizeof(struct mapping), .dtor = free_mapping } };
    return (struct source_map){ none, none };
}

void source_map_free(struct source_map *map)
{
    array_free(&map->given);
    array_free(&map->opened);
}

static bool add_given(struct source_map *map, const char *built, const json_t *editor)
{
    if (built && json_is_string(editor))
        add_mapping(&map->given, built, json_string_value(editor));
    return built && json_is_string(editor);
}

/* Other adapters have made both forms familiar. */
struct error *source_map_read(struct source_map *map, json_t *given)
{
    bool is_valid = !given || json_is_null(given) || json_is_object(given) || json_is_array(given);
    const char *key;
    json_t *value;
    json_object_foreach(given, key, value) is_valid &= add_given(map, key, value);
    for (size_t i = 0; (value = json_array_get(given, i)); i++)
        is_valid &=
            add_given(map, json_string_value(json_array_get(value, 0)), json_array_get(value, 1));
    return is_valid ? NULL
                    : error_new(ERROR_INVALID, "'sourceMap' must be {\"BUILT\": \"EDITOR'S\"} or "
                                               "[[\"BUILT\", \"EDITOR'S\"]], with directories");
}

/* Windows has two separators, and no case. */
static int folded(char letter, bool is_windows)
{
    if (!is_windows)
        return letter;
    return letter == '\\' ? '/' : tolower((unsigned char)letter);
}

/* By whole components. */
static bool begins_with(const char *path, const char *prefix)
{
    bool is_windows = is_of_windows(prefix);
    for (; *prefix; prefix++, path++) {
        if (folded(*path, is_windows) != folded(*prefix, is_windows))
            return false;
    }
    return !*path || folded(*path, is_windows) == '/';
}

/* The longest prefix wins. NULL if none fits. */
static char *apply(const UT_array *mappings, const char *path, enum side from)
{
    const struct mapping *best = NULL;
    ARRAY_EACH(const struct mapping, mapping, mappings) {
        if (begins_with(path, mapping->prefixes[from]) &&
            (!best || strlen(mapping->prefixes[from]) > strlen(best->prefixes[from])))
            best = mapping;
    }
    if (!best)
        return NULL;
    const char *old = best->prefixes[from], *new = best->prefixes[!from];
    char *mapped = xasprintf("%s%s", new, path + strlen(old));
    bool wants_backslashes = is_of_windows(new) && from == SIDE_BUILT;
    for (char *at = wants_backslashes ? mapped : mapped + strlen(new); *at; at++) {
        if (folded(*at, is_of_windows(old)) == '/')
            *at = wants_backslashes ? '\\' : '/';
    }
    return mapped;
}

/* Takes the last component off both, if it is the same and what is left is still one directory. */
static bool go_up(char *real, char *opened)
{
    char *real_end = strrchr(real, '/'), *opened_end = strrchr(opened, '/');
    if (real_end == real || opened_end == opened || strcmp(real_end, opened_end) != 0)
        return false;
    *real_end = *opened_end = '\0';
    AUTO_FREE char *parent = realpath(opened, NULL);
    if (parent && strcmp(parent, real) == 0)
        return true;
    *real_end = *opened_end = '/';
    return false;
}

bool source_map_note_opened(struct source_map *map, const char *path)
{
    AUTO_FREE char *real = path && *path == '/' ? realpath(path, NULL) : NULL;
    if (!real || utarray_len(&map->opened) >= MAX_OPENED_DIRECTORIES)
        return false;
    AUTO_FREE char *opened = path_without_dots(path);
    AUTO_FREE char *known = apply(&map->opened, real, SIDE_BUILT);
    if (known && strcmp(known, opened) == 0)
        return false;
    /* Up to the link; or where there is none, to the file's own directory. */
    bool is_direct = strcmp(real, opened) == 0;
    while (go_up(real, opened) && !is_direct)
        continue;
    add_mapping(&map->opened, real, opened);
    return true;
}

bool source_map_covers(const struct source_map *map, const char *built)
{
    AUTO_FREE char *tidy = path_without_dots(built);
    AUTO_FREE char *mapped = apply(&map->given, tidy, SIDE_BUILT);
    return mapped;
}

/* An editor takes a/../b for another file than b, and a link for another than its target. */
char *source_map_to_editor(const struct source_map *map, const char *built)
{
    AUTO_FREE char *tidy = path_without_dots(built);
    char *mapped = apply(&map->given, tidy, SIDE_BUILT);
    AUTO_FREE char *real = mapped ? NULL : realpath(built, NULL);
    return mapped ?: (real ? apply(&map->opened, real, SIDE_BUILT) : NULL) ?: TAKE(tidy);
}

char *source_map_to_built(const struct source_map *map, const char *path)
{
    return apply(&map->given, path, SIDE_EDITOR) ?: xstrdup(path);
}
