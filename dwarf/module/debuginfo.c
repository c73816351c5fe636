#include "dwarf/module/debuginfo.h"

#include <elfutils/libdwelf.h>

#include "base/alloc.h"
#include "dwarf/file/assemble.h"
#include "dwarf/module/debugsearch.h"
#include "dwarf/module/module_private.h"

Elf *module_debug_elf(struct module *module)
{
    struct debug_file *file = module_file(module);
    if (file->stage >= FILE_SOUGHT_DEBUG)
        return file->debug_elf;
    Elf *loaded = module_elf(module);
    bool has_own = elf_section(loaded, ".debug_info", NULL);
    if (!has_own && debug_search_debug_file(module, &file->main.separate))
        file->debug_elf = file->main.separate.elf;
    else if (!has_own && slow_work_cancelled())
        return NULL;
    else if (has_own || elf_section(loaded, ".debug_line", NULL) ||
             elf_section(loaded, ".debug_frame", NULL))
        file->debug_elf = loaded;
    file->stage = FILE_SOUGHT_DEBUG;
    return file->debug_elf;
}

static struct error *inflate(struct module *module, const struct elf_file *source,
                             struct dwarf_file *file)
{
    const char *path = module_path(module);
    AUTO_PROGRESS struct progress progress =
        progress_begin(module->set->files->search.progress, "reading", path);
    return inflate_debug_sections(&file->inflation, source, path, &progress);
}

static struct error *begin_dwarf(struct module *module, const struct elf_file *source,
                                 struct dwarf_file *file)
{
    if (file->dwarf)
        return NULL;
    const char *path = module_path(module);
    TRY(inflate(module, source, file));
    file->dwarf = dwarf_begin_elf(file->inflation.copy.elf ?: source->elf, DWARF_C_READ, NULL);
    if (!file->dwarf)
        return error_new(ERROR_INVALID, "the debug information of %s is damaged: %s", path,
                         dwarf_errmsg(-1));
    return NULL;
}

static struct error *open_dwz(struct module *module, struct debug_file *file)
{
    const char *name;
    const void *bytes;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(file->main.dwarf, &name, &bytes);
    if (size <= 0 && elf_section(file->debug_elf, ".debug_sup", NULL))
        return error_new(ERROR_UNSUPPORTED,
                         "part of the debug information of %s is in a DWARF 5 supplementary file, "
                         "which dwstub cannot read; run dwz without -5",
                         module_path(module));
    if (size <= 0)
        return NULL;
    struct build_id id = { .size = MIN((size_t)size, sizeof id.bytes) };
    memcpy(id.bytes, bytes, id.size);
    if (!file->dwz.separate.elf && !debug_search_dwz_file(module, name, &id, &file->dwz.separate))
        return slow_work_check()
                   ?: error_new(
                          ERROR_NOT_FOUND,
                          "the dwz file %s, which holds part of the debug information of %s, is "
                          "missing; give its directory with --debug-dir",
                          name, module_path(module));
    return begin_dwarf(module, &file->dwz.separate, &file->dwz);
}

/* Left without a dwz file, libdw would search for one outside the target's root, and take it
 * without a look at its build id. So it gets a blank one. */
static void link_dwz(struct debug_file *file)
{
    elf_assemble_blank(&file->blank.separate);
    Dwarf *blank = file->blank.dwarf =
        dwarf_begin_elf(file->blank.separate.elf, DWARF_C_READ, NULL);
    dwarf_setalt(file->main.dwarf, file->dwz.dwarf ? file->dwz.dwarf : blank);
    if (file->dwz.dwarf)
        dwarf_setalt(file->dwz.dwarf, blank);
}

static struct error *open_dwarf(struct module *module, struct debug_file *file)
{
    TRY(begin_dwarf(module, debug_file_source(file), &file->main));
    return open_dwz(module, file);
}

Dwarf *module_dwarf(struct module *module)
{
    struct debug_file *file = module_file(module);
    if (file->stage == FILE_OPENED_DWARF)
        return file->main.dwarf;
    if (!module_debug_elf(module))
        return NULL;
    AUTO_ERROR struct error *error = open_dwarf(module, file);
    if (error && error->kind == ERROR_CANCELLED)
        return NULL;
    if (file->main.dwarf)
        link_dwz(file);
    if (error)
        debug_files_warn(file->store, "%s", error->message);
    file->failure = TAKE(error);
    file->stage = FILE_OPENED_DWARF;
    return file->main.dwarf;
}

struct error *module_require_dwarf(struct module *module, Dwarf **dwarf)
{
    *dwarf = module_dwarf(module);
    if (*dwarf)
        return NULL;
    TRY(slow_work_check());
    if (debug_file_is_provisional(module_file(module)))
        return error_new(ERROR_NOT_FOUND, "debuginfod has yet to send the debug information of %s",
                         module_path(module));
    const struct error *failure = module_file(module)->failure;
    if (failure)
        return error_new(failure->kind, "%s", failure->message);
    return error_new(ERROR_NOT_FOUND,
                     "%s has no debug information; build it with -g, install its debug package or "
                     "give --debug-dir",
                     module_path(module));
}

Elf_Data *module_debug_section(struct module *module, const char *name)
{
    Dwarf *dwarf = elf_section(module_debug_elf(module), name, NULL) ? module_dwarf(module) : NULL;
    return dwarf ? elf_section_data(dwarf_getelf(dwarf), name) : NULL;
}

struct package_search {
    uint64_t id;
    struct elf_file *found;
};

/* A compressed table is taken on trust, since each unit is checked again when it is used. */
static bool try_package(int fd, void *context)
{
    struct package_search *search = context;
    if (error_discard(elf_file_from_fd(fd, "", search->found)))
        return false;
    GElf_Shdr header;
    struct package_table units = package_of(search->found->elf).units;
    if (elf_section(search->found->elf, ".debug_cu_index", &header) &&
        (header.sh_flags & SHF_COMPRESSED ||
         package_table_has(&units, search->id, &(uint64_t){ 0 })))
        return true;
    elf_file_close(search->found);
    return false;
}

const struct package *module_package(struct module *module, uint64_t id)
{
    static const char kind;
    struct debug_file *file = module_file(module);
    struct known_package {
        bool is_read;
        struct package package;
    } *known = memo_find_lasting(&file->memo, &kind, sizeof *known, NULL);
    struct elf_file *found = &file->dwp.separate;
    if (known->is_read ||
        (!found->elf &&
         !debug_search_package(module, try_package, &(struct package_search){ id, found })))
        return &known->package;
    AUTO_ERROR struct error *error = inflate(module, found, &file->dwp);
    if (error)
        debug_files_warn(file->store, "%s", error->message);
    else
        known->package = package_of(file->dwp.inflation.copy.elf ?: found->elf);
    known->is_read = !error || error->kind != ERROR_CANCELLED;
    return &known->package;
}
