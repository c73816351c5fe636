#include "dwarf/module/debugsearch.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/rootpath.h"
#include "dwarf/module/module_private.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

enum {
    CRC_CHUNK_SIZE = 1 << 20
};

struct search {
    struct module *module;
    bool (*try_file)(struct search *search, int fd, const char *path);

    /* For try_elf. */
    const struct build_id *id;
    const GElf_Word *crc;       /* NULL where the build id is proof enough. */
    const char *needed_section; /* A file without it is passed over in silence. May be NULL. */
    struct elf_file *found;
};

static bool has_crc(Elf *elf, GElf_Word crc)
{
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    uint32_t sum = 0;
    for (size_t at = 0; bytes && at < size && !slow_work_cancelled(); at += CRC_CHUNK_SIZE)
        sum = libdeflate_crc32(sum, bytes + at, MIN(size - at, CRC_CHUNK_SIZE));
    return bytes && sum == crc;
}

static struct error *check_elf(const struct search *search, Elf *elf, const char *path)
{
    TRY(elf_check_complete(elf, path));
    struct build_id id = elf_build_id(elf);
    bool both_have_ids = id.size && search->id->size;
    if ((both_have_ids || !search->crc) && !build_id_equal(&id, search->id))
        return error_new(ERROR_INVALID, "%s is from another build: its build id differs", path);
    if (search->crc && !has_crc(elf, *search->crc))
        return error_new(ERROR_INVALID, "%s is from another build: its CRC differs", path);
    return NULL;
}

static bool try_elf(struct search *search, int fd, const char *path)
{
    AUTO_ELF_FILE struct elf_file file = { 0 };
    AUTO_ERROR struct error *error = elf_file_from_fd(fd, path, &file);
    if (search->needed_section && !elf_section(file.elf, search->needed_section, NULL))
        return false;
    if (!error)
        error = check_elf(search, file.elf, path);
    if (error) {
        debug_files_warn(search->module->set->files, "%s; it is not used for %s", error->message,
                         module_path(search->module));
        return false;
    }
    *search->found = file;
    file = (struct elf_file){ 0 };
    return true;
}

static bool try_path(struct search *search, int root, const char *path)
{
    AUTO_CLOSE int fd = -1;
    return !slow_work_cancelled() && !error_discard(rootpath_open(root, path, &fd)) &&
           search->try_file(search, fd, path);
}

/* Tries "directory/name" among the target's files. */
static bool try_in_target(struct search *search, const char *directory, const char *name)
{
    AUTO_FREE char *path = name[0] == '/' ? xstrdup(name) : xasprintf("%s/%s", directory, name);
    int roots[MODULE_MAX_ROOTS];
    size_t count = module_roots(search->module, roots);
    for (size_t i = 0; i < count; i++) {
        if (try_path(search, roots[i], path))
            return true;
    }
    return false;
}

static bool has_parent_reference(const char *path)
{
    return strncmp(path, "../", strlen("../")) == 0 || strstr(path, "/../");
}

/* The user's directories may hold links to anywhere, but a name from the target must stay inside
 * them. */
static bool try_in_debug_dirs(struct search *search, const char *name)
{
    const struct file_search *options = &search->module->set->files->search;
    for (size_t i = 0; i < options->debug_dir_count && !has_parent_reference(name); i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", options->debug_dirs[i], name + (name[0] == '/'));
        if (try_path(search, AT_FDCWD, path))
            return true;
    }
    return false;
}

static bool try_build_id_dirs(struct search *search, enum file_role role)
{
    if (search->id->size < 2)
        return false;
    AUTO_BUFFER struct buffer hex = { 0 };
    build_id_write(search->id, &hex);
    AUTO_FREE char *path = xasprintf(SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s%s", hex.data,
                                     hex.data + 2, role == FILE_DEBUG ? ".debug" : "");

    /* This machine's own files serve a container too, since the build id proves them right. */
    return try_in_debug_dirs(search, path + strlen(SYSTEM_DEBUG_DIR)) ||
           try_in_target(search, "", path) ||
           (!search->module->origin.is_local && try_path(search, AT_FDCWD, path));
}

static bool try_download(struct search *search, enum file_role role)
{
    AUTO_FREE char *path = debug_file_download(module_file(search->module), search->id, role,
                                               module_path(search->module));
    return path && try_path(search, AT_FDCWD, path);
}

static bool try_like_debug_link(struct search *search, const char *name)
{
    AUTO_FREE char *directory = module_directory(search->module);
    AUTO_FREE char *hidden = xasprintf("%s/.debug", directory);
    AUTO_FREE char *system = xasprintf(SYSTEM_DEBUG_DIR "%s", directory);
    AUTO_FREE char *mirrored = xasprintf("%s/%s", directory, name);
    return try_in_target(search, directory, name) || try_in_target(search, hidden, name) ||
           try_in_debug_dirs(search, mirrored) || try_in_debug_dirs(search, name) ||
           try_in_target(search, system, name);
}

static bool try_debug_link(struct search search)
{
    GElf_Word crc;
    Elf *elf = module_elf(search.module);
    const char *name = elf ? dwelf_elf_gnu_debuglink(elf, &crc) : NULL;
    if (!name)
        return false;
    search.crc = &crc;
    /* The link may bear the name of the stripped file itself. */
    if (strcmp(name, lbasename(module_path(search.module))) == 0)
        search.needed_section = ".debug_info";
    return try_like_debug_link(&search, name);
}

/* Another copy of the module's own file, with a section that the first may lack. */
static bool try_copy_with(struct search search, const char *section)
{
    const char *path = module_path(search.module);
    int sysroot = search.module->set->files->sysroot_fd;
    search.needed_section = section;
    return search.id->size && ((sysroot != -1 && try_path(&search, sysroot, path)) ||
                               try_in_debug_dirs(&search, lbasename(path)));
}

bool debug_search_loaded_file(struct module *module, struct elf_file *file)
{
    struct search search = { module, try_elf, .id = &module->headers.build_id, .found = file };
    return try_build_id_dirs(&search, FILE_LOADED) || try_copy_with(search, ".text") ||
           try_download(&search, FILE_LOADED);
}

bool debug_search_debug_file(struct module *module, struct elf_file *file)
{
    struct search search = { module, try_elf, .id = &module->headers.build_id, .found = file };
    return try_build_id_dirs(&search, FILE_DEBUG) || try_debug_link(search) ||
           try_copy_with(search, ".debug_info") ||
           (!elf_section(module_elf(module), ".eh_frame", NULL) &&
            try_copy_with(search, ".eh_frame")) ||
           try_download(&search, FILE_DEBUG);
}

bool debug_search_dwz_file(struct module *module, const char *name, const struct build_id *id,
                           struct elf_file *file)
{
    struct search search = { module, try_elf, .id = id, .found = file };
    AUTO_FREE char *directory = module_directory(module);
    /* A relative name starts at the debug file, wherever that was; distributions keep it here. */
    const char *in_dwz_dir = strstr(name, ".dwz/");
    return try_build_id_dirs(&search, FILE_DEBUG) || try_in_target(&search, directory, name) ||
           try_in_debug_dirs(&search, lbasename(name)) ||
           (in_dwz_dir && (try_in_debug_dirs(&search, in_dwz_dir) ||
                           try_in_target(&search, SYSTEM_DEBUG_DIR, in_dwz_dir))) ||
           try_download(&search, FILE_DEBUG);
}

struct split_search {
    struct search search;
    bool (*try_file)(int fd, void *context);
    void *context;
};

static bool try_split(struct search *search, int fd, const char *path UNUSED)
{
    const struct split_search *split = CONTAINER_OF(search, struct split_search, search);
    return split->try_file(fd, split->context);
}

bool debug_search_dwo_file(struct module *module, const char *name, const char *directory,
                           bool (*try_file)(int fd, void *context), void *context)
{
    struct split_search dwo = { { .module = module, .try_file = try_split }, try_file, context };
    AUTO_FREE char *beside = module_directory(module);
    return (directory && try_in_target(&dwo.search, directory, name)) ||
           try_in_target(&dwo.search, beside, name) ||
           try_in_target(&dwo.search, beside, lbasename(name)) ||
           try_in_debug_dirs(&dwo.search, name) || try_in_debug_dirs(&dwo.search, lbasename(name));
}

/* `file` may be NULL. */
static bool try_package_of(struct search *search, const char *file)
{
    AUTO_FREE char *name = file ? xasprintf("%s.dwp", lbasename(file)) : NULL;
    return name && try_like_debug_link(search, name);
}

bool debug_search_package(struct module *module, bool (*try_file)(int fd, void *context),
                          void *context)
{
    struct split_search dwp = { { .module = module, .try_file = try_split }, try_file, context };
    Elf *elf = module_elf(module);
    return try_package_of(&dwp.search, module_path(module)) ||
           try_package_of(&dwp.search, module->real_path) ||
           try_package_of(&dwp.search,
                          elf ? dwelf_elf_gnu_debuglink(elf, &(GElf_Word){ 0 }) : NULL);
}
