#include "dwarf/scopes.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "dwarf/outline.h"
#include "dwarf/symbols.h"
#include "dwarf/units.h"

enum {
    MAX_ORIGINS = 16,    /* DW_AT_abstract_origin and DW_AT_specification, one after another. */
    MAX_QUALIFIERS = 64,
    MAX_BLOCKS_WITHOUT_CODE = 4, /* One inside another. */
};

struct address_scopes {
    uint64_t address;
    Dwarf_Die *dies; /* Innermost first. */
    UT_array functions; /* struct function_scope */
    UT_hash_handle hh;
};

bool scopes_subprogram_at(struct module *module, uint64_t address, Dwarf_Die *subprogram)
{
    Dwarf_Die unit;
    return unit_at(module, address, &unit) &&
           outline_function_at(module, &unit, address, subprogram);
}

static bool is_block(int tag)
{
    return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static bool has_code(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
}

/* Appends the child of `parent` that holds `address`, after any blocks without code of their own
 * that lie between. */
static bool add_inner_scope(struct module *module, Dwarf_Die parent, uint64_t address,
                            UT_array *scopes, unsigned depth)
{
    Dwarf_Die child;
    for (int status = dwarf_child(&parent, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag != DW_TAG_inlined_subroutine && !is_block(tag))
            continue;
        utarray_push_back(scopes, &child);
        if (has_code(&child) ? die_holds_address(module, &child, address)
                             : is_block(tag) && depth < MAX_BLOCKS_WITHOUT_CODE &&
                                   add_inner_scope(module, child, address, scopes, depth + 1))
            return true;
        utarray_pop_back(scopes);
    }
    return false;
}

void scopes_list(struct module *module, uint64_t address, UT_array *scopes)
{
    Dwarf_Die die;
    if (!scopes_subprogram_at(module, address, &die))
        return;
    utarray_push_back(scopes, &die);
    while (utarray_len(scopes) < DIE_MAX_DEPTH && add_inner_scope(module, die, address, scopes, 0))
        die = *ARRAY_AT(Dwarf_Die, scopes, utarray_len(scopes) - 1);
}

static char *symbol_name_at(struct module *module, uint64_t address)
{
    const struct symbol *symbol = symbol_at(module, address);
    return symbol ? symbol_demangle(symbol->name, false) : NULL;
}

static void describe_functions(struct module *module, struct address_scopes *entry)
{
    AUTO_ARRAY UT_array scopes = ARRAY_OF(Dwarf_Die);
    scopes_list(module, entry->address, &scopes);
    size_t count = utarray_len(&scopes);
    entry->dies = xcalloc(count, sizeof *entry->dies);

    struct line_row row = { 0 };
    line_at(module, entry->address, &row);
    struct function_scope function = { .position = row.position, .scopes = entry->dies };
    for (size_t i = 0; i < count; i++) {
        Dwarf_Die *die = &entry->dies[i];
        *die = *ARRAY_AT(Dwarf_Die, &scopes, count - 1 - i);
        function.scope_count++;
        if (is_block(dwarf_tag(die)))
            continue;
        function.name = die_qualified_name(module, die);
        if (i == count - 1)
            break;
        utarray_push_back(&entry->functions, &function);
        function = (struct function_scope){
            .position = die_call_position(module, die),
            .scopes = die + 1,
        };
    }
    if (!function.name)
        function.name = symbol_name_at(module, entry->address);
    utarray_push_back(&entry->functions, &function);
}

static void free_address_scopes(struct address_scopes *entry)
{
    ARRAY_EACH(struct function_scope, function, &entry->functions)
        free((char *)function->name);
    array_free(&entry->functions);
    free(entry->dies);
    free(entry);
}

static void release_scopes(void *cache)
{
    HASH_FREE_ALL(*(struct address_scopes **)cache, free_address_scopes);
}

const struct function_scope *scopes_at(struct module *module, uint64_t address, size_t *count)
{
    static const struct module_cache kind = { sizeof(struct address_scopes *), release_scopes };
    struct address_scopes **all = module_cache(module, &kind);
    struct address_scopes *entry;
    HASH_FIND(hh, *all, &address, sizeof address, entry);
    if (!entry) {
        entry = NEW(struct address_scopes);
        entry->address = address;
        entry->functions = ARRAY_OF(struct function_scope);
        describe_functions(module, entry);
        HASH_ADD(hh, *all, address, sizeof address, entry);
    }
    *count = utarray_len(&entry->functions);
    return utarray_front(&entry->functions);
}

static bool follow(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (!dwarf_formref_die(dwarf_attr(die, name, &attribute), &target))
        return false;
    *die = target;
    return true;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (unsigned i = 0; i < MAX_ORIGINS; i++) {
        if (!follow(&die, DW_AT_abstract_origin) && !follow(&die, DW_AT_specification))
            break;
    }
    return die;
}

bool die_declaring_scope(struct module *module, Dwarf_Die *die, Dwarf_Die *scope)
{
    Dwarf_Die declaration = declaration_of(*die);
    return outline_parent(module, &declaration, scope);
}

/* As in gdb, names stop at a function, and at a class that has none. */
static void add_qualifiers(struct module *module, Dwarf_Die *die, struct buffer *out,
                           unsigned depth)
{
    Dwarf_Die scope;
    if (depth == MAX_QUALIFIERS || !die_declaring_scope(module, die, &scope))
        return;
    int tag = dwarf_tag(&scope);
    follow(&scope, DW_AT_signature);
    const char *name = dwarf_diename(&scope);
    if (tag == DW_TAG_namespace && !name)
        name = "(anonymous namespace)";
    bool is_open_enum = tag == DW_TAG_enumeration_type && !dwarf_hasattr(&scope, DW_AT_enum_class);
    if (tag == DW_TAG_subprogram || (!name && !is_open_enum))
        return;
    add_qualifiers(module, &scope, out, depth + 1);
    if (!is_open_enum)
        buffer_printf(out, "%s::", name);
}

char *die_qualified_name(struct module *module, Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    if (!name)
        return NULL;
    AUTO_BUFFER struct buffer qualified = { 0 };
    Dwarf_Die declaration = declaration_of(*die);
    if (!die_is_in_c(&declaration))
        add_qualifiers(module, &declaration, &qualified, 0);
    buffer_add_text(&qualified, name);
    return buffer_take(&qualified);
}
