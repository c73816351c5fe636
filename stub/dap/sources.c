#include "stub/dap/sources.h"

#include "base/alloc.h"
#include "base/rootpath.h"
#include "base/text.h"
#include "dwarf/source/units.h"
#include "stub/dap/request.h"

enum {
    SOURCE_MAX_SIZE = 16 << 20
};

/* Only these can be fetched, so that the editor is given no file that is not the program's. */
struct known_source {
    char *built;
    char *path;            /* The editor's; NULL until it is needed again. */
    uint64_t module_start; /* Of one that names it. */
    json_int_t reference;
    bool must_be_fetched;
    UT_hash_handle hh;
};

static int open_in_target(const struct editor *editor, const char *built)
{
    int fd = -1, root = editor->program->source.root_fd;
    if (root >= 0)
        error_free(rootpath_open(root, built, &fd));
    return fd;
}

/* An editor does not tell which files it has. One on this machine has what dwstub has; one on
 * another has what its `sourceMap` covers, or without that is taken to have the same paths. */
static bool must_be_fetched(const struct editor *editor, const char *built)
{
    const struct configuration *configuration = editor->configuration;
    if (source_map_covers(&configuration->source_map, built))
        return false;
    if (access(built, R_OK) == 0)
        return json_object_get(configuration->arguments, "adapter") &&
               utarray_len(&configuration->source_map.given) > 0;
    AUTO_CLOSE int fd = open_in_target(editor, built);
    return fd >= 0 || download_is_wanted();
}

static struct known_source *know_source(struct editor *editor, struct module *module,
                                        const char *built)
{
    struct known_source *source;
    HASH_FIND_STR(editor->sources, built, source);
    if (!source) {
        source = NEW(struct known_source);
        *source = (struct known_source){ .built = xstrdup(built),
                                         .reference = HASH_COUNT(editor->sources) + 1,
                                         .must_be_fetched = must_be_fetched(editor, built) };
        HASH_ADD_KEYPTR(hh, editor->sources, source->built, strlen(built), source);
    }
    source->module_start = module_start(module);
    source->path = source->path ?: source_map_to_editor(&editor->configuration->source_map, built);
    return source;
}

json_t *source_json(struct editor *editor, struct module *module, const char *built)
{
    const struct known_source *source = know_source(editor, module, built);
    json_t *object = json_object();
    json_set_text(object, "name", lbasename(built));
    json_set_text(object, "path", source->path);
    if (source->must_be_fetched)
        json_object_set_new(object, "sourceReference", json_integer(source->reference));
    return object;
}

void source_set_file(struct editor *editor, const char *path, struct where *where)
{
    struct source_map *map = &editor->configuration->source_map;
    if (source_map_note_opened(map, path)) {
        for (struct known_source *source = editor->sources; source; source = source->hh.next)
            free(TAKE(source->path));
    }
    free(where->file);
    where->file = source_map_to_built(map, path);
    where->follows_links = true;
}

static void free_source(struct known_source *source)
{
    free(source->built);
    free(source->path);
    free(source);
}

void sources_forget(struct editor *editor)
{
    HASH_FREE_ALL(editor->sources, free_source);
}

static struct error *download_source(struct editor *editor, const struct known_source *source,
                                     int *fd)
{
    struct module *module = modules_find(editor->program->modules, source->module_start);
    if (!module || !module_elf(module) || !download_is_wanted() || slow_work_is_local_only())
        return NULL;
    struct build_id id = elf_build_id(module_elf(module));
    struct download *download = download_new(&id, FILE_SOURCE, source->built);
    download_fetch(download, editor->configuration->search.progress);
    struct error *error =
        download->path ? rootpath_open(AT_FDCWD, download->path, fd) : TAKE(download->error);
    download_free(download);
    return error;
}

static struct error *read_source(struct editor *editor, const struct known_source *source,
                                 struct buffer *text)
{
    AUTO_CLOSE int fd = open_in_target(editor, source->built);
    if (fd < 0 && error_discard(rootpath_open(AT_FDCWD, source->built, &fd)))
        TRY(download_source(editor, source, &fd));
    if (fd < 0)
        return error_new(ERROR_NOT_FOUND, "dwstub cannot find %s; say where it is with 'sourceMap'",
                         source->built);
    char chunk[BUFSIZ];
    for (ssize_t size; (size = read(fd, chunk, sizeof chunk)) > 0;) {
        buffer_add(text, chunk, (size_t)size);
        if (text->size > SOURCE_MAX_SIZE)
            return error_new(ERROR_LIMIT, "%s is larger than %d MiB", source->built,
                             SOURCE_MAX_SIZE >> 20);
    }
    return NULL;
}

/* Editors also ask by a path that they cannot open. */
static struct error *fetch_source(struct editor *editor, json_t *arguments, json_t *body)
{
    const char *path = "this file";
    int64_t reference = 0;
    TRY(DAP_READ(arguments, OPTIONAL("sourceReference", &reference)));
    TRY(DAP_READ(json_object_get(arguments, "source"), OPTIONAL("path", &path),
                 OPTIONAL("sourceReference", &reference)));
    const struct known_source *source = editor->sources;
    while (source && (reference ? source->reference != reference
                                : strcmp(source->path ?: source->built, path) != 0))
        source = source->hh.next;
    if (!source)
        return error_new(ERROR_NOT_FOUND, "the editor has no %s; say where it is with 'sourceMap'",
                         path);
    AUTO_BUFFER struct buffer bytes = { 0 }, text = { 0 };
    TRY(read_source(editor, source, &bytes));
    text_add_utf8(&text, buffer_text(&bytes), bytes.size);
    json_object_set_new(body, "content", json_stringn(buffer_text(&text), text.size));
    return NULL;
}

static void list_unit_sources(struct editor *editor, struct unit_cursor *at, json_t *by_path)
{
    struct line_table table;
    size_t count = line_table_open(at->module, &at->die, &table) ? table.count : 0;
    for (size_t i = 0; i < count; i++) {
        const char *file = table.rows[i].position.file;
        if (!file || (i > 0 && file == table.rows[i - 1].position.file))
            continue;
        const char *path = know_source(editor, at->module, file)->path;
        if (!json_object_get(by_path, path))
            json_object_set_new_nocheck(by_path, path, source_json(editor, at->module, file));
    }
}

static struct error *list_sources(struct editor *editor, json_t *arguments UNUSED, json_t *body)
{
    struct modules *modules = editor->program->modules;
    json_auto_t *by_path = json_object();
    for (size_t i = 0; i < modules_count(modules); i++) {
        struct unit_cursor at = { .module = modules_at(modules, i) };
        while (!module_is_foreign(&editor->configuration->foreign, at.module) && unit_next(&at))
            list_unit_sources(editor, &at, by_path);
    }
    json_t *list = json_array(), *source;
    const char *path;
    json_object_foreach(by_path, path, source) json_array_append(list, source);
    json_object_set_new(body, "sources", list);
    return NULL;
}

static int compare_lines(const void *first, const void *second)
{
    return COMPARE(*(const unsigned *)first, *(const unsigned *)second);
}

static struct error *list_lines(struct editor *editor, json_t *arguments, json_t *body)
{
    const char *path = "";
    uint64_t first = 0;
    TRY(error_wrap(DAP_READ(json_object_get(arguments, "source"), REQUIRED("path", &path)),
                   "in 'source'"));
    TRY(DAP_READ(arguments, REQUIRED("line", &first)));
    uint64_t last = first;
    TRY(DAP_READ(arguments, OPTIONAL("endLine", &last)));
    AUTO_WHERE struct where where = { WHERE_LINE, .number = first + editor->line_shift };
    source_set_file(editor, path, &where);

    AUTO_ARRAY UT_array lines = ARRAY_OF(unsigned);
    struct modules *modules = editor->program->modules;
    for (size_t i = 0; i < modules_count(modules); i++)
        where_list_lines(&where, modules_at(modules, i), last + editor->line_shift, &lines);
    if (utarray_len(&lines) > 0)
        utarray_sort(&lines, compare_lines);
    json_t *list = json_array();
    unsigned previous = 0;
    ARRAY_EACH(const unsigned, line, &lines) {
        if (*line != previous)
            json_array_append_new(
                list, json_pack("{s:I}", "line", (json_int_t)(*line - editor->line_shift)));
        previous = *line;
    }
    json_object_set_new(body, "breakpoints", list);
    return NULL;
}

const struct request_row source_requests[] = {
    { "source", REQUEST_ONLY_LOOKS, .handle = fetch_source },
    { "loadedSources",
      REQUEST_NEEDS_PROGRAM | REQUEST_SEARCHES_LINES | REQUEST_ONLY_LOOKS,
      list_sources,
      { "supportsLoadedSourcesRequest" } },
    { "breakpointLocations",
      REQUEST_NEEDS_PROGRAM | REQUEST_SEARCHES_LINES | REQUEST_ONLY_LOOKS,
      list_lines,
      { "supportsBreakpointLocationsRequest" } },
    { 0 },
};
