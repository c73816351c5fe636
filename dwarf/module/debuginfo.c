#include "dwarf/module/debuginfo.h"

#include <elfutils/libdwelf.h>

#include "base/alloc.h"
#include "dwarf/file/inflate.h"
#include "dwarf/module/debugsearch.h"
#include "dwarf/module/module_private.h"

struct dwarf_file {
    struct elf_file separate; /* Empty where the loaded file holds the debug information. */
    struct elf_file inflated; /* Empty where nothing is compressed. */
    Dwarf *dwarf;
};

struct debug_info {
    bool sought_file, opened_dwarf;
    Elf *elf;
    struct dwarf_file main, dwz, blank;
    struct error *failure; /* Why `elf` has no DWARF, or lacks a part of it. */
};

static void close_dwarf(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    elf_file_close(&file->inflated);
    elf_file_close(&file->separate);
}

static void release_debug_info(void *cache)
{
    struct debug_info *info = cache;
    close_dwarf(&info->main);
    close_dwarf(&info->dwz);
    close_dwarf(&info->blank);
    error_free(info->failure);
}

static struct debug_info *debug_info_of(struct module *module)
{
    static const struct module_cache kind = { sizeof(struct debug_info), release_debug_info };
    return module_cache(module, &kind);
}

Elf *module_debug_elf(struct module *module)
{
    struct debug_info *info = debug_info_of(module);
    if (info->sought_file)
        return info->elf;
    info->sought_file = true;
    Elf *loaded = module_elf(module);
    if (!elf_section(loaded, ".debug_info", NULL) &&
        debug_search_debug_file(module, &info->main.separate))
        info->elf = info->main.separate.elf;
    else if (elf_section(loaded, ".debug_info", NULL) || elf_section(loaded, ".debug_line", NULL) ||
             elf_section(loaded, ".debug_frame", NULL))
        info->elf = loaded;
    return info->elf;
}

static struct error *begin_dwarf(struct module *module, Elf *elf, struct dwarf_file *file)
{
    const char *path = module_path(module);
    AUTO_FREE char *activity = xasprintf("reading the debug information of %s", lbasename(path));
    module_show_progress(module, activity);
    struct error *error = inflate_debug_sections(elf, path, &file->inflated);
    module_show_progress(module, NULL);
    TRY(error);
    file->dwarf =
        dwarf_begin_elf(file->inflated.elf ? file->inflated.elf : elf, DWARF_C_READ, NULL);
    if (!file->dwarf)
        return error_new(ERROR_INVALID, "the debug information of %s is damaged: %s", path,
                         dwarf_errmsg(-1));
    return NULL;
}

static struct error *open_dwz(struct module *module, struct debug_info *info)
{
    const char *name;
    const void *bytes;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->main.dwarf, &name, &bytes);
    if (size <= 0 && elf_section(info->elf, ".debug_sup", NULL))
        return error_new(ERROR_UNSUPPORTED,
                         "part of the debug information of %s is in a DWARF 5 supplementary file, "
                         "which dwstub cannot read; run dwz without -5",
                         module_path(module));
    if (size <= 0)
        return NULL;
    struct build_id id = { .size = MIN((size_t)size, sizeof id.bytes) };
    memcpy(id.bytes, bytes, id.size);
    if (!debug_search_dwz_file(module, name, &id, &info->dwz.separate))
        return error_new(ERROR_NOT_FOUND,
                         "the dwz file %s, which holds part of the debug information of %s, is "
                         "missing; give its directory with --debug-dir",
                         name, module_path(module));
    return begin_dwarf(module, info->dwz.separate.elf, &info->dwz);
}

/* Left without a dwz file, libdw would search for one outside the target's root, and take it
 * without a look at its build id. So it gets a blank one. */
static void link_dwz(struct debug_info *info)
{
    make_blank_debug_file(&info->blank.separate);
    Dwarf *blank = info->blank.dwarf =
        dwarf_begin_elf(info->blank.separate.elf, DWARF_C_READ, NULL);
    dwarf_setalt(info->main.dwarf, info->dwz.dwarf ? info->dwz.dwarf : blank);
    if (info->dwz.dwarf)
        dwarf_setalt(info->dwz.dwarf, blank);
}

Dwarf *module_dwarf(struct module *module)
{
    struct debug_info *info = debug_info_of(module);
    if (info->opened_dwarf)
        return info->main.dwarf;
    info->opened_dwarf = true;
    if (!module_debug_elf(module))
        return NULL;
    info->failure = begin_dwarf(module, info->elf, &info->main);
    if (!info->failure) {
        info->failure = open_dwz(module, info);
        link_dwz(info);
    }
    if (info->failure)
        modules_warn(module->set, "%s", info->failure->message);
    return info->main.dwarf;
}

struct error *module_require_dwarf(struct module *module, Dwarf **dwarf)
{
    *dwarf = module_dwarf(module);
    if (*dwarf)
        return NULL;
    const struct error *failure = debug_info_of(module)->failure;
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
