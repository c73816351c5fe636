/* This is the one file that depends on how libdw works inside. */
#include "dwarf/file/dwo.h"

#include <dwarf.h>
#include <elfutils/version.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "dwarf/file/inflate.h"

#if !_ELFUTILS_PREREQ(0, 188)
#error "offer_path is known to work with libdw 0.188 to 0.194, and checks later ones as it runs"
#endif

const char *dwo_name_of(Dwarf_Die *skeleton)
{
    Dwarf_Attribute name;
    return dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &name)
                                ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &name));
}

uint64_t dwo_id_of(Dwarf_Die *skeleton)
{
    uint64_t id = 0;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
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

/* libdw opens the name in the skeleton itself, once, in dwstub's own file system and whatever kind
 * of file that is. So while it looks, the string section is swapped for one in which that name is
 * `path`. libelf describes a section twice, and releases of libdw differ in which they keep. One
 * that sees neither change is not asked. */
static bool offer_path(Dwarf_Die *skeleton, const char *path, Dwarf_Die *split)
{
    const char *name = dwo_name_of(skeleton);
    Elf_Scn *section = section_holding(dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu)), name);
    if (!section)
        return false;
    Elf_Data *cooked = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL) ?: cooked;
    Elf_Data real_cooked = *cooked, real_raw = *raw;
    size_t offset = (size_t)(name - (const char *)cooked->d_buf);
    raw->d_size = cooked->d_size = MAX(real_cooked.d_size, offset + strlen(path) + 1);
    AUTO_FREE char *strings = raw->d_buf = cooked->d_buf = xcalloc(1, cooked->d_size);
    memcpy(strings + offset, path, strlen(path) + 1);
    bool is_linked = dwo_name_of(skeleton) == strings + offset &&
                     dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, split, NULL, NULL, NULL) == 0 &&
                     split->addr;
    *cooked = real_cooked;
    *raw = real_raw;
    return is_linked;
}

static enum dwo_outcome link_as_it_is(Dwarf_Die *skeleton, int fd, Dwarf_Die *split)
{
    if (!holds_unit(fd, dwo_id_of(skeleton)))
        return DWO_OTHER_FILE;
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    return offer_path(skeleton, path, split) ? DWO_LINKED : DWO_REFUSED;
}

enum dwo_outcome dwo_link_assembled(Dwarf_Die *skeleton, const struct elf_file *file,
                                    Dwarf_Die *split)
{
    AUTO_CLOSE int fd = memfd_create("dwo", MFD_CLOEXEC);
    if (write(fd, file->mapping, file->mapping_size) != (ssize_t)file->mapping_size)
        return DWO_REFUSED;
    return link_as_it_is(skeleton, fd, split);
}

enum dwo_outcome dwo_link(Dwarf_Die *skeleton, int fd, Dwarf_Die *split)
{
    AUTO_ELF_FILE struct elf_file file = { 0 }, copy = { 0 };
    if (error_discard(elf_file_from_fd(fd, "", &file)))
        return DWO_OTHER_FILE;
    return inflate_dwo_sections(&file, &copy) ? dwo_link_assembled(skeleton, &copy, split)
                                              : link_as_it_is(skeleton, fd, split);
}
