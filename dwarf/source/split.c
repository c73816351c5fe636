#include "dwarf/source/split.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "dwarf/module/debugsearch.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/module_private.h"
#include "dwarf/source/die.h"

/* A skeleton unit whose .dwo file is being looked for. */
struct skeleton {
    Dwarf_Die die;
    uint64_t id;
    const char *dwo_name;
    Elf_Scn *strings; /* The section that holds the name. */
    Dwarf_Die split;  /* Zeroed until it is found. */
};

static const char *dwo_name_of(Dwarf_Die *skeleton)
{
    const char *name = die_string(skeleton, DW_AT_dwo_name);
    return name ? name : die_string(skeleton, DW_AT_GNU_dwo_name);
}

static bool holds_unit(int fd, uint64_t id)
{
    Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
    uint8_t type = 0;
    uint64_t found = 0;
    for (Dwarf_CU *unit = NULL; dwarf && type != DW_UT_split_compile &&
                                dwarf_get_units(dwarf, unit, &unit, NULL, NULL, NULL, NULL) == 0;)
        dwarf_cu_info(unit, NULL, &type, NULL, NULL, &found, NULL, NULL);
    dwarf_end(dwarf);
    return type == DW_UT_split_compile && found == id;
}

/* libdw has no call that hands it a .dwo file: it opens the name in the skeleton itself, once, in
 * dwstub's own file system and whatever kind of file that is. So while it looks, the string
 * section is swapped for one in which that name is the path of our descriptor. libelf describes a
 * section twice, and releases of libdw differ in which they keep. One that sees neither change is
 * not asked. */
static bool link_split_unit(int fd, void *context)
{
    struct skeleton *skeleton = context;
    if (!holds_unit(fd, skeleton->id))
        return false;
    Elf_Data *cooked = elf_getdata(skeleton->strings, NULL);
    Elf_Data *raw = elf_rawdata(skeleton->strings, NULL);
    raw = raw ? raw : cooked;
    Elf_Data real_cooked = *cooked, real_raw = *raw;
    size_t offset = (size_t)(skeleton->dwo_name - (const char *)cooked->d_buf);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    raw->d_size = cooked->d_size = MAX(real_cooked.d_size, offset + strlen(path) + 1);
    AUTO_FREE char *strings = raw->d_buf = cooked->d_buf = xcalloc(1, cooked->d_size);
    memcpy(strings + offset, path, strlen(path) + 1);
    if (dwo_name_of(&skeleton->die) == strings + offset)
        dwarf_cu_info(skeleton->die.cu, NULL, NULL, NULL, &skeleton->split, NULL, NULL, NULL);
    *cooked = real_cooked;
    *raw = real_raw;
    return true;
}

static Elf_Scn *section_holding(Elf *elf, const char *text)
{
    static const char *const names[] = { ".debug_str", ".debug_line_str" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const Elf_Data *data = elf_section_data(elf, names[i]);
        if (data && (uintptr_t)text - (uintptr_t)data->d_buf < data->d_size)
            return elf_section(elf, names[i], NULL);
    }
    return NULL;
}

static void warn_of_missing(struct module *module, const char *dwo_name)
{
    const char *path = module_path(module);
    if (debug_search_has_package(module))
        debug_files_warn(
            module->set->files,
            "dwstub cannot read the DWARF package %s.dwp; keep the .dwo files, and give "
            "their directory with --debug-dir",
            path);
    else
        debug_files_warn(
            module->set->files,
            "%s, which holds debug information of %s, is missing or from another build; "
            "give its directory with --debug-dir",
            dwo_name, path);
}

/* Zeroed if it is not found. */
static Dwarf_Die find_split_unit(struct module *module, Dwarf_Die *die, uint64_t id)
{
    struct skeleton skeleton = { .die = *die, .id = id, .dwo_name = dwo_name_of(die) };
    if (!skeleton.dwo_name)
        return skeleton.split;
    skeleton.strings = section_holding(dwarf_getelf(module_dwarf(module)), skeleton.dwo_name);
    if (skeleton.strings)
        debug_search_dwo_file(module, skeleton.dwo_name, die_string(die, DW_AT_comp_dir),
                              link_split_unit, &skeleton);
    if (!skeleton.split.addr)
        warn_of_missing(module, skeleton.dwo_name);
    return skeleton.split;
}

void split_follow(struct module *module, Dwarf_Die *unit)
{
    static const struct memo_kind kind = { sizeof(Dwarf_Die) };
    uint8_t type;
    uint64_t id;
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, &id, NULL, NULL) != 0 ||
        type != DW_UT_skeleton)
        return;
    bool is_new;
    Dwarf_Die *split = shared_record(module, &kind, (uintptr_t)unit->cu, &is_new);
    if (is_new)
        *split = find_split_unit(module, unit, id);
    if (split->addr)
        *unit = *split;
}

bool split_skeleton_of(Dwarf_CU *cu, Dwarf_Die *unit)
{
    uint8_t type;
    if (dwarf_cu_info(cu, NULL, &type, unit, NULL, NULL, NULL, NULL) != 0)
        return false;
    /* libdw has no call for this, but looks in the skeleton for what a split unit lacks. */
    Dwarf_Attribute base;
    if (type == DW_UT_split_compile && (dwarf_attr_integrate(unit, DW_AT_addr_base, &base) ||
                                        dwarf_attr_integrate(unit, DW_AT_GNU_addr_base, &base)))
        return dwarf_cu_die(base.cu, unit, NULL, NULL, NULL, NULL, NULL, NULL);
    return true;
}
