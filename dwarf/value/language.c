#include "dwarf/value/language.h"

#include "dwarf/module/memo.h"
#include "dwarf/source/names.h"

enum {
    LANG_FORTRAN18 = 0x2d /* Newer than libdw 0.188. */
};

bool language_is_fortran(unsigned language)
{
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08 || language == LANG_FORTRAN18;
}

enum language language_of(Dwarf_Die *die)
{
    Dwarf_Die unit = names_source_unit(die);
    unsigned language = unit.cu ? die_language(&unit) : 0;
    if (language == DW_LANG_Rust)
        return LANGUAGE_RUST;
    if (language_is_fortran(language))
        return LANGUAGE_FORTRAN;
    if (language == 0 || language == DW_LANG_Mips_Assembler || language == DW_LANG_ObjC ||
        die_is_in_c(&unit))
        return LANGUAGE_C;
    return die_is_in_cxx_or_rust(&unit) || language == DW_LANG_ObjC_plus_plus ? LANGUAGE_CXX
                                                                              : LANGUAGE_OTHER;
}

/* The assembler gives each function a DW_TAG_unspecified_type, and clang does so for `auto`. */
static bool is_placeholder(Dwarf_Die *type)
{
    const char *name = dwarf_diename(type);
    return dwarf_tag(type) == DW_TAG_unspecified_type && (!name || !strcmp(name, "auto"));
}

static bool mentions_type(Dwarf_Die *parent, struct die_walk *walk, unsigned depth)
{
    DIE_WALK_CHILDREN(child, parent, walk)
    {
        Dwarf_Die type;
        if (die_flag(&child, DW_AT_prototyped))
            return true;
        if (die_follow(&child, DW_AT_type, &type) && !is_placeholder(&type))
            return true;
        if (depth < DIE_MAX_DEPTH && mentions_type(&child, walk, depth + 1))
            return true;
    }
    return false;
}

static bool unit_describes_types(struct module *module, Dwarf_Die unit)
{
    static const struct memo_kind kind = { sizeof(bool) };
    bool is_new;
    bool *describes = memo_record(module, &kind, (uintptr_t)unit.addr, &is_new);
    if (is_new)
        *describes = mentions_type(&unit, &(struct die_walk){ 0 }, 0);
    return *describes;
}

bool die_has_known_type(struct module *module, Dwarf_Die *die)
{
    Dwarf_Die type, unit = names_source_unit(die);
    if (die_follow(die, DW_AT_type, &type))
        return !is_placeholder(&type);
    /* Go lists a function's results among its parameters. */
    return dwarf_tag(die) != DW_TAG_variable && unit.cu && die_language(&unit) != DW_LANG_Go &&
           unit_describes_types(module, unit);
}
