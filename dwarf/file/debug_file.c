#include "dwarf/file/debug_file.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/buffer.h"

enum {
    MAX_WARNINGS = 100,
    MAX_IDLE_FILES = 32, /* Kept for the next process or command, although no module uses them. */
};

struct debug_files *debug_files_new(const struct file_search *search)
{
    struct debug_files *files = NEW(struct debug_files);
    *files = (struct debug_files){ 1, *search, .sysroot_fd = -1, .warnings = ARRAY_OF(char *) };
    const char **dirs =
        (const char **)arena_alloc(&files->strings, search->debug_dir_count * sizeof *dirs);
    for (size_t i = 0; i < search->debug_dir_count; i++)
        dirs[i] = arena_printf(&files->strings, "%s", search->debug_dirs[i]);
    files->search.debug_dirs = dirs;
    if (search->sysroot) {
        files->search.sysroot = arena_printf(&files->strings, "%s", search->sysroot);
        files->sysroot_fd = open(search->sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC);
    }
    return files;
}

const struct file_search *debug_files_search(const struct debug_files *files)
{
    return &files->search;
}

static void close_dwarf(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    inflation_free(&file->inflation);
    elf_file_close(&file->separate);
}

static void close_parts(void *argument)
{
    struct debug_file *file = argument;
    close_dwarf(&file->main);
    close_dwarf(&file->dwz);
    close_dwarf(&file->blank);
    close_dwarf(&file->dwp);
    elf_file_close(&file->loaded);
    free(file);
}

static void free_file(struct debug_file *file)
{
    DL_DELETE(file->store->files, file);
    memo_free(&file->memo);
    array_free(&file->wishes);
    error_free(file->failure);
    free(file->identity);
    struct slow_call *inflating = file->main.inflation.call ?: file->dwz.inflation.call ?: file->dwp.inflation.call;
    if (inflating)
        slow_call_abandon(inflating, close_parts, file);
    else
        close_parts(file);
}

void debug_files_release(struct debug_files *files)
{
    if (!files || --files->users > 0)
        return;
    while (files->files)
        free_file(files->files);
    array_free(&files->warnings);
    arena_free(&files->strings);
    cleanup_close(&files->sysroot_fd);
    free(files);
}

struct debug_file *debug_file_new(struct debug_files *files)
{
    struct debug_file *file = NEW(struct debug_file);
    *file = (struct debug_file){ files, .users = 1, .wishes = ARRAY_OF(struct wish *) };
    DL_APPEND(files->files, file);
    return file;
}

/* Whether any process can use it, and no better one could be found. A copy from one program's
 * memory has that program's addresses in it. */
static bool is_shareable(const struct debug_file *file)
{
    return file->loaded.elf && !file->loaded.image && file->debug_elf && !file->failure &&
           !debug_file_is_provisional(file) && !debug_file_is_outdated(file) &&
           elf_section(file->debug_elf, ".debug_info", NULL);
}

/* Some builds give every file the same id, so the layout must agree too. */
struct debug_file *debug_file_of_build(struct debug_files *files, const struct elf_headers *headers)
{
    for (struct debug_file *file = files->files; file && headers->build_id.size;
         file = file->next) {
        AUTO_ELF_HEADERS struct elf_headers found = { 0 };
        if (file->debug_elf && elf_headers_of(file->loaded.elf, &found) &&
            build_id_equal(&found.build_id, &headers->build_id) &&
            elf_same_layout(&found, headers) && is_shareable(file)) {
            file->users++;
            return file;
        }
    }
    return NULL;
}

struct debug_file *debug_file_of(struct debug_files *files, struct elf_file *opened, int root,
                                 const char *path)
{
    struct stat top = { 0 };
    fstatat(root, root == AT_FDCWD ? "/" : "", &top, AT_EMPTY_PATH);
    const struct stat *status = &opened->status;
    AUTO_FREE char *identity = xasprintf(
        "%ju %ju %ju %jd.%ld %ju %ju %s", (uintmax_t)opened->offset, (uintmax_t)status->st_ino,
        (uintmax_t)status->st_dev, (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec,
        (uintmax_t)top.st_ino, (uintmax_t)top.st_dev, path);
    struct debug_file *file;
    DL_FOREACH(files->files, file) {
        if (file->identity && !strcmp(file->identity, identity) && !debug_file_is_outdated(file) &&
            (slow_work_is_local_only() || !debug_file_is_provisional(file))) {
            elf_file_close(opened);
            file->users++;
            return file;
        }
    }
    file = debug_file_new(files);
    file->identity = TAKE(identity);
    file->loaded = *opened;
    *opened = (struct elf_file){ 0 };
    return file;
}

/* One without debug information is cheap to open again, and by then that may be installed. */
void debug_file_release(struct debug_file *file)
{
    if (!file || --file->users > 0)
        return;
    struct debug_files *files = file->store;
    if (!is_shareable(file)) {
        free_file(file);
        return;
    }
    DL_DELETE(files->files, file);
    DL_APPEND(files->files, file);
    struct debug_file *oldest = NULL;
    size_t idle = 0;
    DL_FOREACH(files->files, file) {
        if (file->users == 0 && idle++ == 0)
            oldest = file;
    }
    if (idle > MAX_IDLE_FILES)
        free_file(oldest);
}

void debug_files_adopt(struct debug_files *files, struct debug_files *from)
{
    ARRAY_EACH(const char *, warning, &from->warnings)
        debug_files_warn(files, "%s", *warning);
    for (struct debug_file *file = from->files; file; file = file->next) {
        file->store = files;
        array_free(&file->wishes);
    }
    DL_CONCAT(files->files, from->files);
    from->files = NULL;
}

void debug_files_warn(struct debug_files *files, const char *format, ...)
{
    UT_array *warnings = &files->warnings;
    if (utarray_len(warnings) == MAX_WARNINGS || slow_work_cancelled())
        return;
    AUTO_BUFFER struct buffer text = { 0 };
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    ARRAY_EACH(char *, earlier, warnings) {
        if (strcmp(*earlier, text.data) == 0)
            return;
    }
    if (utarray_len(warnings) == MAX_WARNINGS - 1)
        buffer_add_text(&text, " (further warnings about files are left out)");
    char *warning = arena_printf(&files->strings, "%s", text.data);
    utarray_push_back(warnings, &warning);
}
