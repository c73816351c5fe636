#include "dwarf/source/split.h"

#include <dwarf.h>

#include "dwarf/file/dwo.h"
#include "dwarf/file/package_extract.h"
#include "dwarf/module/debuginfo.h"
#include "dwarf/module/debugsearch.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/module_private.h"
#include "dwarf/source/die.h"

/* A skeleton unit whose .dwo file is being looked for. */
struct skeleton {
    Dwarf_Die *die, *split;
    enum dwo_outcome outcome;
};

static bool try_file(int fd, void *context)
{
    struct skeleton *skeleton = context;
    skeleton->outcome = dwo_link(skeleton->die, fd, skeleton->split);
    return skeleton->outcome != DWO_OTHER_FILE;
}

static bool try_package(struct module *module, struct skeleton *skeleton)
{
    uint64_t id = dwo_id_of(skeleton->die);
    const struct package *package = module_package(module, id);
    struct package_unit unit;
    AUTO_ELF_FILE struct elf_file dwo = { 0 };
    if (package_find(package, &package->units, id, &unit) && package_extract(package, &unit, &dwo))
        skeleton->outcome = dwo_link_assembled(skeleton->die, &dwo, skeleton->split);
    return skeleton->outcome != DWO_OTHER_FILE;
}

static bool accept_any(int fd UNUSED, void *context UNUSED)
{
    return true;
}

static void find_split_unit(struct module *module, struct skeleton skeleton)
{
    struct debug_files *files = module->set->files;
    const char *name = dwo_name_of(skeleton.die), *path = module_path(module);
    if (name && !try_package(module, &skeleton))
        debug_search_dwo_file(module, name, die_string(skeleton.die, DW_AT_comp_dir), try_file,
                              &skeleton);
    if (!name || skeleton.outcome == DWO_LINKED)
        return;
    if (skeleton.outcome == DWO_REFUSED)
        debug_files_warn(files,
                         "dwstub cannot make this libdw read %s; check that /proc is mounted, or "
                         "build %s without -gsplit-dwarf",
                         name, path);
    else if (debug_search_package(module, accept_any, NULL))
        debug_files_warn(files,
                         "%s.dwp lacks %s: it is damaged or from another build; make it again, or "
                         "give the right one's directory with --debug-dir",
                         path, name);
    else
        debug_files_warn(files,
                         "%s, which holds debug information of %s, is missing or from another "
                         "build; give its directory with --debug-dir",
                         name, path);
}

void split_follow(struct module *module, Dwarf_Die *unit)
{
    static const struct memo_kind kind = { sizeof(Dwarf_Die) };
    uint8_t type;
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton)
        return;
    bool is_new;
    Dwarf_Die *split = shared_record(module, &kind, (uintptr_t)unit->cu, &is_new);
    if (is_new)
        find_split_unit(module, (struct skeleton){ unit, split, DWO_OTHER_FILE });
    if (split->addr)
        *unit = *split;
}

bool split_skeleton_of(Dwarf_CU *cu, Dwarf_Die *unit)
{
    uint8_t type;
    if (dwarf_cu_info(cu, NULL, &type, unit, NULL, NULL, NULL, NULL) != 0)
        return false;
    /* dwarf_attr_integrate is documented to look in the skeleton for what a split unit lacks. */
    Dwarf_Attribute base;
    if (type == DW_UT_split_compile && (dwarf_attr_integrate(unit, DW_AT_addr_base, &base) ||
                                        dwarf_attr_integrate(unit, DW_AT_GNU_addr_base, &base)))
        return dwarf_cu_die(base.cu, unit, NULL, NULL, NULL, NULL, NULL, NULL);
    return true;
}
