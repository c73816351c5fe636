/* Sets of files, with their types in the order in which to try them. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

#include "base/alloc.h"
#include "dwarf/file/debug_file.h"
#include "dwarf/natvis/builtin.h"
#include "dwarf/natvis/natvis.h"
#include "dwarf/source/names.h"

enum {
    READ_SIZE = 1 << 16
};

struct natvis_file {
    const char *path, *text;
    size_t size;
    struct natvis_file *next;
};

static int priority_of(const struct natvis_element *naming)
{
    static const char *const levels[] = { "Low", "MediumLow", "Medium", "MediumHigh", "High" };
    const char *level = natvis_attribute(naming, "Priority") ?: "";
    for (int i = 0; i < (int)COUNT_OF(levels); i++)
        if (!strcmp(level, levels[i]))
            return i - 2;
    return 0;
}

static void add_entry(struct natvis_set *set, const struct natvis_element *type,
                      const struct natvis_element *naming, const char *path)
{
    AUTO_FREE char *pattern = name_canonical(natvis_attribute(naming, "Name") ?: "");
    struct natvis_entry *entry = arena_alloc(&set->arena, sizeof *entry);
    *entry = (struct natvis_entry){ type,
                                    naming,
                                    arena_printf(&set->arena, "%s", pattern),
                                    path,
                                    priority_of(naming),
                                    utarray_len(&set->entries) };
    utarray_push_back(&set->entries, (void *)&entry);
}

static size_t count_spelled_out(const char *pattern)
{
    size_t count = 0;
    for (; *pattern; pattern++)
        count += *pattern != '*' && *pattern != ',';
    return count;
}

/* Of two patterns that match one name, that which leaves less to wildcards says more. */
static int compare_entries(const void *first, const void *second)
{
    const struct natvis_entry *a = *(const struct natvis_entry *const *)first;
    const struct natvis_entry *b = *(const struct natvis_entry *const *)second;
    return COMPARE(b->priority, a->priority)
               ?: COMPARE(count_spelled_out(b->pattern), count_spelled_out(a->pattern))
               ?: COMPARE(strlen(b->pattern), strlen(a->pattern)) ?: COMPARE(a->order, b->order);
}

static void drop_entries(struct natvis_set *set, const char *path)
{
    UT_array kept = ARRAY_OF(struct natvis_entry *);
    ARRAY_EACH(struct natvis_entry *, entry, &set->entries) {
        if (path && !strcmp((*entry)->path, path))
            continue;
        (*entry)->order = utarray_len(&kept);
        utarray_push_back(&kept, (void *)entry);
    }
    array_free(&set->entries);
    set->entries = kept;
}

static struct error *add_entries(struct natvis_set *set, const struct natvis_file *file,
                                 struct buffer *skipped)
{
    struct natvis_element *root, *type, *child;
    TRY(natvis_parse(&set->arena, file->text, file->size, &root, skipped));
    drop_entries(set, file->path);
    DL_FOREACH(root->children, type) {
        /* One that is only for a view is for Visual Studio's own printers. */
        if (type->tag != NATVIS_TYPE || natvis_attribute(type, "IncludeView"))
            continue;
        add_entry(set, type, type, file->path);
        DL_FOREACH(type->children, child)
            if (child->tag == NATVIS_ALTERNATIVE_TYPE)
                add_entry(set, type, child, file->path);
    }
    if (utarray_len(&set->entries))
        utarray_sort(&set->entries, compare_entries);
    set->generation++;
    return NULL;
}

static struct error *read_file(const char *path, struct buffer *text)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : 1;
    while (got > 0 && text->size <= NATVIS_MAX_SIZE) {
        size_t size = text->size;
        got = read(fd, buffer_extend(text, READ_SIZE), READ_SIZE);
        buffer_truncate(text, size + (size_t)MAX(got, 0));
    }
    if (got < 0)
        return error_system(errno, "cannot read the natvis file %s", path);
    if (text->size > NATVIS_MAX_SIZE)
        return error_new(ERROR_LIMIT, "the natvis file %s is larger than %d MiB", path,
                         NATVIS_MAX_SIZE >> 20);
    return NULL;
}

struct error *natvis_add_text(struct natvis_set *set, const char *path, const char *text,
                              size_t size, char **warning)
{
    struct natvis_file *file = set->files;
    while (file && strcmp(file->path, path) != 0)
        file = file->next;
    if (file && file->size == size && !memcmp(file->text, text, size))
        return NULL;

    AUTO_BUFFER struct buffer skipped = { 0 };
    file = arena_alloc(&set->arena, sizeof *file);
    file->path = arena_printf(&set->arena, "%s", path);
    file->text = arena_copy(&set->arena, text, size);
    file->size = size;
    TRY(error_wrap(add_entries(set, file, &skipped), "%s is not a natvis file", path));
    LL_PREPEND(set->files, file);
    if (skipped.size)
        *warning = xasprintf("%s uses what dwstub skips: %s", path, skipped.data);
    return NULL;
}

struct error *natvis_add_file(struct natvis_set *set, const char *path, char **warning)
{
    AUTO_BUFFER struct buffer text = { 0 };
    TRY(read_file(path, &text));
    return natvis_add_text(set, path, buffer_text(&text), text.size, warning);
}

void natvis_set_free(struct natvis_set *set)
{
    array_free(&set->entries);
    arena_free(&set->arena);
}

static struct natvis_set builtin;

static void read_builtin(void)
{
    AUTO_BUFFER struct buffer skipped = { 0 };
    for (const char *text = (const char *)natvis_builtin_texts; *text; text += strlen(text) + 1) {
        AUTO_ERROR struct error *error = add_entries(
            &builtin, &(struct natvis_file){ .text = text, .size = strlen(text) }, &skipped);
        assert(!error && !skipped.size);
    }
}

const struct natvis_set *natvis_builtin(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_builtin);
    return &builtin;
}

const struct natvis_set *natvis_of(const struct modules *modules)
{
    static const struct natvis_set none;
    return (modules ? modules_files(modules)->natvis : NULL) ?: &none;
}
