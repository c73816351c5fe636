#include "dwarf/module/debuginfo.h"

#include <elfutils/libdwelf.h>
#include <pthread.h>

#include "base/alloc.h"
#include "dwarf/module/debugsearch.h"
#include "dwarf/module/module_private.h"

enum {
    COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack. */
    WORTH_A_THREAD = 256 << 10,
};

struct debug_info {
    bool sought_file, opened_dwarf;
    struct elf_file separate, dwz_file;
    Elf *elf;
    Dwarf *dwarf, *dwz;
    struct error *failure; /* Why `elf` has no `dwarf`. */
};

static void release_debug_info(void *cache)
{
    struct debug_info *info = cache;
    dwarf_end(info->dwarf);
    dwarf_end(info->dwz);
    elf_file_close(&info->separate);
    elf_file_close(&info->dwz_file);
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
        debug_search_debug_file(module, &info->separate))
        info->elf = info->separate.elf;
    else if (elf_section(loaded, ".debug_info", NULL) || elf_section(loaded, ".debug_line", NULL) ||
             elf_section(loaded, ".debug_frame", NULL))
        info->elf = loaded;
    return info->elf;
}

/* libdw inflates each section that it can, and passes over the others in silence. */
static bool has_zstd_left(Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Chdr header;
        if (gelf_getchdr(section, &header) && header.ch_type == COMPRESSION_ZSTD &&
            elf_compress(section, 0, 0) < 0)
            return true;
    }
    return false;
}

static void *inflate_section(void *section)
{
    elf_compress(section, 0, 0);
    return NULL;
}

/* Inflating libc's debug file is most of the time that a stack takes, and half of that goes to
 * .debug_info; so a second thread does that one. Once a section's data has been fetched, libelf
 * touches nothing outside the section to inflate it. */
static void inflate_sections(Elf *elf)
{
    GElf_Chdr header;
    Elf_Scn *info = elf_section(elf, ".debug_info", NULL);
    pthread_t helper;
    if (!gelf_getchdr(info, &header) || header.ch_size < WORTH_A_THREAD ||
        pthread_create(&helper, NULL, inflate_section, info) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (section != info && gelf_getchdr(section, &header))
            inflate_section(section);
    }
    pthread_join(helper, NULL);
}

static struct error *begin_dwarf(struct module *module, Elf *elf, Dwarf **dwarf)
{
    const char *path = module_path(module);
    AUTO_FREE char *activity = xasprintf("reading the debug information of %s", lbasename(path));
    module_show_progress(module, activity);
    inflate_sections(elf);
    *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    const char *cause = dwarf_errmsg(-1);
    module_show_progress(module, NULL);
    if (has_zstd_left(elf)) {
        dwarf_end(TAKE(*dwarf));
        return error_new(ERROR_UNSUPPORTED,
                         "the debug information of %s is compressed with zstd, which this libdw "
                         "cannot read; convert it with objcopy --compress-debug-sections=zlib",
                         path);
    }
    if (!*dwarf)
        return error_new(ERROR_INVALID, "the debug information of %s is damaged: %s", path, cause);
    return NULL;
}

static struct error *open_dwz(struct module *module, struct debug_info *info)
{
    const char *name;
    const void *bytes;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &bytes);
    if (size <= 0 && elf_section(info->elf, ".debug_sup", NULL))
        return error_new(ERROR_UNSUPPORTED,
                         "part of the debug information of %s is in a DWARF 5 supplementary file, "
                         "which dwstub cannot read; run dwz without -5",
                         module_path(module));
    if (size <= 0)
        return NULL;
    struct build_id id = { .size = MIN((size_t)size, sizeof id.bytes) };
    memcpy(id.bytes, bytes, id.size);
    if (!debug_search_dwz_file(module, name, &id, &info->dwz_file))
        return error_new(ERROR_NOT_FOUND,
                         "the dwz file %s, which holds part of the debug information of %s, is "
                         "missing; give its directory with --debug-dir",
                         name, module_path(module));
    return begin_dwarf(module, info->dwz_file.elf, &info->dwz);
}

/* Left without a dwz file, libdw would search for one outside the target's root, and take it
 * without a look at its build id. This is its own mark for a search that has failed. */
static Dwarf *no_dwz_file(void)
{
    return (Dwarf *)-1; // NOLINT(performance-no-int-to-ptr)
}

Dwarf *module_dwarf(struct module *module)
{
    struct debug_info *info = debug_info_of(module);
    if (info->opened_dwarf)
        return info->dwarf;
    info->opened_dwarf = true;
    if (!module_debug_elf(module))
        return NULL;
    info->failure = begin_dwarf(module, info->elf, &info->dwarf);
    if (info->dwarf) {
        info->failure = open_dwz(module, info);
        dwarf_setalt(info->dwarf, info->dwz ? info->dwz : no_dwz_file());
        if (info->dwz)
            dwarf_setalt(info->dwz, no_dwz_file());
    }
    if (info->failure)
        modules_warn(module->set, "%s", info->failure->message);
    return info->dwarf;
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
    Elf *elf = module_debug_elf(module);
    return elf_section(elf, name, NULL) && module_dwarf(module) ? elf_section_data(elf, name)
                                                                : NULL;
}
