#include "dwarf/unwind/callsite.h"

#include "dwarf/module/memo.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/die.h"
#include "dwarf/source/units.h"

Dwarf_Attribute *call_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute)
{
    static const uint16_t forerunners[][2] = {
        { DW_AT_call_return_pc, DW_AT_low_pc },
        { DW_AT_call_origin, DW_AT_abstract_origin },
        { DW_AT_call_parameter, DW_AT_abstract_origin },
        { DW_AT_call_value, DW_AT_GNU_call_site_value },
        { DW_AT_call_data_value, DW_AT_GNU_call_site_data_value },
        { DW_AT_call_target, DW_AT_GNU_call_site_target },
        { DW_AT_call_tail_call, DW_AT_GNU_tail_call },
        { DW_AT_call_all_calls, DW_AT_GNU_all_call_sites },
        { DW_AT_call_all_tail_calls, DW_AT_GNU_all_tail_call_sites },
    };
    if (dwarf_attr(die, name, attribute))
        return attribute;
    for (size_t i = 0; i < COUNT_OF(forerunners); i++) {
        if (forerunners[i][0] == name)
            return dwarf_attr(die, forerunners[i][1], attribute);
    }
    return NULL;
}

static bool has_call_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return call_attribute(die, name, &attribute);
}

static void add_site(struct call_site site, Dwarf_Die *die, UT_array *sites)
{
    Dwarf_Attribute attribute;
    if (dwarf_formaddr(call_attribute(die, DW_AT_call_return_pc, &attribute), &site.return_pc)) {
        /* Of a tail call, clang gives only where the jump begins. */
        if (dwarf_formaddr(dwarf_attr(die, DW_AT_call_pc, &attribute), &site.return_pc) != 0)
            return;
        site.return_pc++;
    }
    site.die = *die;
    site.return_pc += module_bias(site.module);
    site.is_tail_call = has_call_attribute(die, DW_AT_call_tail_call);
    site.is_direct = has_call_attribute(die, DW_AT_call_origin);
    utarray_push_back(sites, &site);
}

static void collect_sites(const struct call_site *pattern, Dwarf_Die *scope, struct die_walk *walk,
                          unsigned depth, UT_array *sites)
{
    DIE_WALK_CHILDREN(child, scope, walk)
    {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            add_site(*pattern, &child, sites);
        else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                 depth < DIE_MAX_DEPTH)
            collect_sites(pattern, &child, walk, depth + 1, sites);
    }
}

static int compare_sites(const void *first, const void *second)
{
    const struct call_site *a = first, *b = second;
    return COMPARE(a->return_pc, b->return_pc);
}

static const struct function *function_of_die(struct module *module, Dwarf_Die *die)
{
    static const struct memo_kind kind = { sizeof(struct function) };
    bool is_new;
    struct function *function = memo_record(module, &kind, (uintptr_t)die->addr, &is_new);
    if (!is_new)
        return function;
    function->module = module;
    function->die = *die;
    die_entry_address(module, die, &function->entry);
    function->lists_all_tail_calls = has_call_attribute(die, DW_AT_call_all_calls) ||
                                     has_call_attribute(die, DW_AT_call_all_tail_calls);
    AUTO_ARRAY UT_array sites = ARRAY_OF(struct call_site);
    struct call_site pattern = { .module = module, .from_gcc = die_producer_has(die, "GNU ") };
    collect_sites(&pattern, die, &(struct die_walk){ 0 }, 0, &sites);
    struct call_site *sorted = memo_keep_array(module, &sites, &function->site_count);
    qsort(sorted, function->site_count, sizeof *sorted, compare_sites);
    function->sites = sorted;
    return function;
}

const struct function *function_at(struct modules *modules, uint64_t pc)
{
    static const struct memo_kind kind = { sizeof(struct function *) };
    struct module *module = modules_find(modules, pc);
    if (!module)
        return NULL;
    bool is_new;
    Dwarf_Die die;
    const struct function **function = memo_record(module, &kind, pc, &is_new);
    if (is_new && scopes_subprogram_at(module, pc, &die))
        *function = function_of_die(module, &die);
    return *function;
}

const struct call_site *call_site_at(struct modules *modules, uint64_t return_pc)
{
    const struct function *caller = function_at(modules, return_pc - 1);
    struct call_site wanted = { .return_pc = return_pc };
    return caller
               ? bsearch(&wanted, caller->sites, caller->site_count, sizeof wanted, compare_sites)
               : NULL;
}

bool call_site_origin(const struct call_site *site, Dwarf_Die *origin)
{
    Dwarf_Die die = site->die;
    Dwarf_Attribute attribute;
    return dwarf_formref_die(call_attribute(&die, DW_AT_call_origin, &attribute), origin);
}

/* The one function with code, in the caller's unit, that stands for an abstract static function.
 * Its symbol would not do: other units may have a function of that name. */
static bool find_instance(const struct call_site *site, Dwarf_Die *abstract, uint64_t *address)
{
    Dwarf_Die die = site->die;
    Dwarf_Die unit;
    if (!dwarf_diecu(&die, &unit, NULL, NULL))
        return false;
    const char *name = die_symbol_name(abstract);
    void *origin = die_origin(abstract).addr;
    unsigned count = 0;
    DIE_WALK_CHILDREN(child, &unit, &(struct die_walk){ 0 })
    {
        if (dwarf_tag(&child) != DW_TAG_subprogram || die_origin(&child).addr != origin ||
            !die_entry_address(site->module, &child, address))
            continue;
        const struct symbol *symbol = symbol_at(site->module, *address);
        if (symbol && name && strcmp(symbol->name, name) == 0) /* It is no clone. */
            return true;
        count++;
    }
    return count == 1;
}

static const struct symbol *find_function_symbol(struct modules *modules, struct module *first,
                                                 const char *name)
{
    const struct symbol *symbol = symbol_named(first, name);
    for (size_t i = 0; !symbol && i < modules_count(modules); i++)
        symbol = symbol_exported(modules_at(modules, i), name);
    return symbol;
}

struct callee {
    bool is_known, is_ifunc;
    uint64_t address;
};

static struct callee find_callee(struct modules *modules, const struct call_site *site,
                                 Dwarf_Die *origin)
{
    struct callee callee = { .is_known = true };
    bool is_static = !die_flag(origin, DW_AT_external);
    if (die_entry_address(site->module, origin, &callee.address) ||
        (is_static && find_instance(site, origin, &callee.address)))
        return callee;
    const char *name = die_symbol_name(origin);
    const struct symbol *symbol = name ? find_function_symbol(modules, site->module, name) : NULL;
    if (!symbol)
        return (struct callee){ .is_known = false };
    return (struct callee){ true, symbol->type == STT_GNU_IFUNC, symbol->address };
}

bool call_site_target(struct modules *modules, const struct call_site *site, uint64_t *address,
                      bool *is_ifunc)
{
    static const struct memo_kind kind = { sizeof(struct callee) };
    bool is_new;
    Dwarf_Die origin;
    struct callee *callee = memo_record(site->module, &kind, site->return_pc, &is_new);
    if (is_new && call_site_origin(site, &origin))
        *callee = find_callee(modules, site, &origin);
    *address = callee->address;
    *is_ifunc = callee->is_ifunc;
    return callee->is_known;
}

/* The loader may bind a name to another module's function than the first that has it. */
static bool may_bind_to(const struct call_site *site, const struct function *function)
{
    Dwarf_Die origin;
    if (function->module == site->module || !call_site_origin(site, &origin) ||
        !die_flag(&origin, DW_AT_external))
        return false;
    const char *name = die_symbol_name(&origin);
    const struct symbol *symbol = name ? symbol_named(function->module, name) : NULL;
    return symbol && symbol->binding != STB_LOCAL && symbol->address == function->entry;
}

bool call_site_calls(struct modules *modules, const struct call_site *site,
                     const struct function *function)
{
    uint64_t address;
    bool is_ifunc;
    return may_bind_to(site, function) ||
           (call_site_target(modules, site, &address, &is_ifunc) && address == function->entry);
}
