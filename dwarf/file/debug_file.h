/* One ELF file with its debug information and indexes, and with no load address. A module is such a
 * file and a bias. dwarf/module/ fills it in: it finds each part on first need, since where
 * to look depends on a program's root directory. */
#pragma once

#include <elfutils/libdw.h>

#include "dwarf/file/inflate.h"
#include "dwarf/file/memo.h"
#include "dwarf/file/store.h"

struct debug_files {
    unsigned users;
    struct file_search search;
    struct arena strings;
    int sysroot_fd;           /* -1 without one. */
    struct debug_file *files; /* The one that was let go of longest ago comes first. */
    struct wish *wishes;      /* The downloads that any file has asked for. */
    UT_array warnings;        /* const char * */
    size_t warnings_taken;
    const struct natvis_set *natvis; /* The session's; may be NULL. */
};

/* A file that libdw reads. */
struct dwarf_file {
    struct elf_file separate; /* Empty where the loaded file holds the debug information. */
    struct inflation inflation;
    Dwarf *dwarf;
};

/* How far the search for a file's parts has come. A step that is cancelled is taken again. */
enum file_stage {
    FILE_NEW,
    FILE_SOUGHT_LOADED,
    FILE_SOUGHT_DEBUG,
    FILE_OPENED_DWARF,
};

struct debug_file {
    struct debug_files *store;
    unsigned users;
    char *identity; /* Of the file on disk and of where it was found; NULL if it was not. */
    enum file_stage stage;
    bool is_superseded; /* Another thread has read more of the same file. */

    struct elf_file loaded; /* The program or library itself. */
    Elf *debug_elf;         /* `loaded`'s, or that of `main.separate`, or NULL. */
    struct dwarf_file main, dwz, blank;
    struct dwarf_file dwp; /* libdw does not read this one. */
    struct error *failure; /* Why `debug_elf` has no DWARF, or lacks a part of it. */

    UT_array wishes; /* struct wish *: the downloads that it does without */
    struct memo memo;
    struct debug_file *prev, *next;
};

/* The file on disk, or in memory, that `debug_elf` belongs to. */
static inline const struct elf_file *debug_file_source(const struct debug_file *file)
{
    return file->main.separate.elf ? &file->main.separate : &file->loaded;
}

/* elf_file_drop_pages for a part of its .debug_info, wherever that is. Any thread may call it. */
static inline void debug_file_drop_pages(const struct debug_file *file, const void *bytes,
                                         size_t size)
{
    const struct elf_file *copy = &file->main.inflation.copy;
    elf_file_drop_pages(copy->elf ? copy : debug_file_source(file), bytes, size);
}

/* Each of these three gives a file to be released. */

/* An empty one. */
struct debug_file *debug_file_new(struct debug_files *files);

/* One of this build whose debug information has been found, or NULL. A file that lacks some is not
 * shared this way, since another copy, or another program's root, may have more. */
struct debug_file *debug_file_of_build(struct debug_files *files,
                                       const struct elf_headers *headers);

/* The one for `opened`, which is taken over. It was found at `path` in `root`. */
struct debug_file *debug_file_of(struct debug_files *files, struct elf_file *opened, int root,
                                 const char *path);

/* Accepts NULL. */
void debug_file_release(struct debug_file *file);

/* Whether it does without a download that is yet to be tried, and whether a better copy has since
 * arrived. */
bool debug_file_is_provisional(const struct debug_file *file);
bool debug_file_is_outdated(const struct debug_file *file);

/* The path of a part of `file` from debuginfod, for the caller to free; NULL if there is none, or
 * none without a wait that the work does not allow. `name` is the file's, for messages. */
char *debug_file_download(struct debug_file *file, const struct build_id *id, enum file_role role,
                          const char *name);

/* Raises a warning, unless the same one has been raised before or the work is cancelled. */
void debug_files_warn(struct debug_files *files, const char *format, ...) PRINTF_LIKE(2);
