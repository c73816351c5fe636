#include "dwarf/source/raw.h"

#include "dwarf/module/memo.h"
#include "dwarf/module/module_private.h"

enum {
    RESIDENT_BYTES = 8 << 20
};

static const struct raw_file *raw_file_for(struct module *module, Dwarf *dwarf)
{
    static const char kind;
    struct debug_file *file = module_file(module);
    struct known_file {
        bool is_known;
        struct raw_file raw;
    } *known = memo_find_lasting_for(&file->memo, &kind, (uintptr_t)dwarf, sizeof *known);
    if (known->is_known)
        return &known->raw;
    *known = (struct known_file){ true, raw_file_of(dwarf_getelf(dwarf)) };
    if (dwarf == file->main.dwarf && file->dwz.dwarf)
        known->raw.dwz = raw_file_for(module, file->dwz.dwarf);
    return &known->raw;
}

const struct raw_file *raw_file_holding(struct module *module, Dwarf_CU *cu)
{
    return raw_file_for(module, dwarf_cu_getdwarf(cu));
}

static void release_memory(void *memory)
{
    raw_memory_free(memory);
}

struct raw_memory *raw_memory_of(struct module *module)
{
    static const char kind;
    return memo_find_lasting(&module_file(module)->memo, &kind, sizeof(struct raw_memory),
                             release_memory);
}

/* libdw reads the header of every unit before the one that it is asked for, and the kernel maps a
 * good deal around each. So it is led there in steps, and what it has passed is let go of. */
bool die_in_module(struct module *module, uint64_t offset, Dwarf_Die *die)
{
    static const char kind;
    Dwarf *dwarf = module_dwarf(module);
    if (!dwarf)
        return false;
    struct debug_file *file = module_file(module);
    const uint8_t *info = raw_file_for(module, dwarf)->info.at;
    uint64_t *reached = memo_find_lasting(&file->memo, &kind, sizeof *reached, NULL);
    for (;
         *reached + RESIDENT_BYTES < offset && dwarf_offdie(dwarf, *reached + RESIDENT_BYTES, die);
         *reached += RESIDENT_BYTES)
        debug_file_drop_pages(file, info + *reached, RESIDENT_BYTES);
    return dwarf_offdie(dwarf, offset, die);
}
