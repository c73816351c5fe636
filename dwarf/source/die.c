#include "dwarf/source/die.h"

#include <string.h>

/* Those that libdw 0.188's header lacks. */
enum {
    LANGUAGE_CXX17 = 0x2a,
    LANGUAGE_CXX20 = 0x2b,
    LANGUAGE_C17 = 0x2c,
    LANGUAGE_CXX23 = 0x3a,
    LANGUAGE_C23 = 0x3e,
};

bool attribute_number(Dwarf_Attribute *attribute, uint64_t *number)
{
    return attribute && dwarf_formudata(attribute, number) == 0;
}

bool die_location_attribute(Dwarf_Die *die, Dwarf_Attribute *attribute)
{
    return dwarf_attr(die, DW_AT_location, attribute) ||
           dwarf_attr_integrate(die, DW_AT_const_value, attribute) ||
           dwarf_attr_integrate(die, DW_AT_location, attribute);
}

uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
    Dwarf_Attribute attribute;
    uint64_t number;
    return attribute_number(dwarf_attr_integrate(die, name, &attribute), &number) ? number
                                                                                  : otherwise;
}

bool die_flag(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    bool flag;
    return dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) == 0 && flag;
}

const char *die_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

static bool follow_own(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (!dwarf_formref_die(dwarf_attr(die, name, &attribute), &target))
        return false;
    *die = target;
    return true;
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
    Dwarf_Die origin = *die;
    for (int i = 0; i < DIE_MAX_ORIGINS && follow_own(&origin, DW_AT_abstract_origin); i++)
        continue;
    return origin;
}

Dwarf_Die die_declaration(Dwarf_Die *die)
{
    Dwarf_Die found = *die;
    for (int i = 0; i < DIE_MAX_ORIGINS; i++) {
        if (!follow_own(&found, DW_AT_abstract_origin) && !follow_own(&found, DW_AT_specification))
            break;
    }
    return found;
}

const char *die_imported_name(Dwarf_Die *import, Dwarf_Die *target)
{
    *target = *import;
    const char *name = dwarf_diename(target);
    for (int i = 0; i < DIE_MAX_ORIGINS && follow_own(target, DW_AT_import); i++)
        name = name ?: dwarf_diename(target);
    return name;
}

bool die_is_template_parameter(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter ||
           tag == DW_TAG_GNU_template_parameter_pack;
}

bool die_has_code(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
}

const char *die_symbol_name(Dwarf_Die *die)
{
    const char *name = die_string(die, DW_AT_linkage_name);
    if (!name)
        name = die_string(die, DW_AT_MIPS_linkage_name);
    return name ? name : die_string(die, DW_AT_name);
}

unsigned die_language(Dwarf_Die *die)
{
    Dwarf_Die unit;
    return dwarf_diecu(die, &unit, NULL, NULL) ? (unsigned)die_number(&unit, DW_AT_language, 0) : 0;
}

bool die_is_in_c(Dwarf_Die *die)
{
    return language_is_c(die_language(die));
}

bool language_is_c(uint64_t language)
{
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17 || language == LANGUAGE_C23;
}

bool die_is_in_cxx_or_rust(Dwarf_Die *die)
{
    unsigned language = die_language(die);
    return language == DW_LANG_Rust || language == DW_LANG_C_plus_plus ||
           language == DW_LANG_C_plus_plus_03 || language == DW_LANG_C_plus_plus_11 ||
           language == DW_LANG_C_plus_plus_14 || language == LANGUAGE_CXX17 ||
           language == LANGUAGE_CXX20 || language == LANGUAGE_CXX23;
}

unsigned die_address_size(Dwarf_Die *die)
{
    Dwarf_Die unit;
    uint8_t size = 0;
    dwarf_diecu(die, &unit, &size, NULL);
    return size;
}

static const char *producer_of(Dwarf_Die *die)
{
    Dwarf_Die unit;
    return (dwarf_diecu(die, &unit, NULL, NULL) ? die_string(&unit, DW_AT_producer) : NULL) ?: "";
}

bool die_producer_has(Dwarf_Die *die, const char *text)
{
    return strstr(producer_of(die), text);
}

bool die_is_optimized_by_gcc(Dwarf_Die *die)
{
    const char *producer = producer_of(die);
    if (strncmp(producer, "GNU ", 4) != 0)
        return false;
    bool optimized = false;
    for (const char *flag = producer; (flag = strstr(flag, " -O")); flag++)
        optimized = flag[3] != '0';
    return optimized;
}

/* gcc may say that it describes all calls where it has not optimised. */
bool die_is_optimized(Dwarf_Die *function)
{
    if (die_producer_has(function, "GNU "))
        return die_is_optimized_by_gcc(function);
    return die_flag(function, DW_AT_call_all_calls) || die_flag(function, DW_AT_GNU_all_call_sites);
}

bool die_at_offset(Dwarf_CU *unit, uint64_t offset, bool in_unit, Dwarf_Die *die)
{
    Dwarf_Die top;
    if (!dwarf_cu_die(unit, &top, NULL, NULL, NULL, NULL, NULL, NULL))
        return false;
    if (in_unit)
        offset += dwarf_dieoffset(&top) - dwarf_cuoffset(&top);
    return dwarf_offdie(dwarf_cu_getdwarf(unit), offset, die) && (!in_unit || die->cu == unit);
}
