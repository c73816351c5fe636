#include "dwarf/source/names_units.h"

#include "dwarf/file/dwo.h"
#include "dwarf/module/debuginfo.h"
#include "dwarf/module/memo.h"
#include "dwarf/source/die.h"
#include "dwarf/source/raw.h"
#include "dwarf/source/split.h"

/* A number is the offset of the unit's DIE, with this bit if that is in .debug_types. */
#define IN_TYPES (UINT64_C(1) << (UNIT_NUMBER_BITS - 1))

struct names_unit names_unit_of(struct module *module, Dwarf_Die *unit)
{
    const uint8_t *start = raw_unit_start(unit);
    uint64_t length = load_le(start, 4);
    return (struct names_unit){
        .cu = unit->cu,
        .file = raw_file_holding(module, unit->cu),
        .start = start,
        .size = length == DWARF3_LENGTH_64_BIT ? load_le(start + 4, 8) : length,
    };
}

static void add(struct module *module, Dwarf_Die *die, uint64_t number, UT_array *units)
{
    struct names_unit unit = names_unit_of(module, die);
    unit.number = number;
    utarray_push_back(units, &unit);
}

static bool is_type_unit(uint8_t type)
{
    return type == DW_UT_type || type == DW_UT_split_type;
}

bool names_units_numbered(struct module *module, uint64_t number, UT_array *units)
{
    Dwarf *dwarf = module_dwarf(module);
    Dwarf_Die die;
    uint8_t type;
    bool exists = number & IN_TYPES ? dwarf_offdie_types(dwarf, number - IN_TYPES, &die) != NULL
                                    : die_in_module(module, number, &die);
    if (!exists || dwarf_cu_info(die.cu, NULL, &type, &die, NULL, NULL, NULL, NULL) != 0)
        return false;
    split_follow(module, &die);
    add(module, &die, number, units);
    Dwarf *split = dwarf_cu_getdwarf(die.cu);
    if (split == dwarf)
        return type != DW_UT_skeleton;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(split, cu, &cu, NULL, &type, &die, NULL) == 0;) {
        if (is_type_unit(type))
            add(module, &die, number, units);
    }
    return true;
}

/* To be indexed, a unit need not be taken out of its package, unless type units come with it. */
static bool add_packaged(struct module *module, Dwarf_Die *skeleton, uint64_t number,
                         UT_array *units)
{
    uint64_t id = dwo_id_of(skeleton);
    const struct package *package = module_package(module, id);
    struct package_unit share;
    if (package->types.row_count || !package_find(package, &package->units, id, &share))
        return false;
    struct raw_file file = package_raw_file(&share);
    struct names_unit unit = { number, NULL, arena_copy(shared_arena(module), &file, sizeof file),
                               file.info.at, reader_left(&file.info) };
    utarray_push_back(units, &unit);
    return true;
}

bool names_units_all(struct module *module, UT_array *units)
{
    Dwarf *dwarf = module_dwarf(module);
    Dwarf_Half version;
    Dwarf_Die die;
    uint8_t type;
    bool is_complete = true;
    for (Dwarf_CU *cu = NULL; !slow_work_cancelled() &&
                              dwarf_get_units(dwarf, cu, &cu, &version, &type, &die, NULL) == 0;) {
        uint64_t number =
            dwarf_dieoffset(&die) | (is_type_unit(type) && version < 5 ? IN_TYPES : 0);
        if (type == DW_UT_skeleton && add_packaged(module, &die, number, units))
            continue;
        if (type == DW_UT_compile || type == DW_UT_skeleton || is_type_unit(type))
            is_complete &= names_units_numbered(module, number, units);
    }
    return is_complete;
}

uint64_t names_units_size(const UT_array *units)
{
    uint64_t size = 0;
    ARRAY_EACH(const struct names_unit, unit, units)
        size += unit->size;
    return size;
}
