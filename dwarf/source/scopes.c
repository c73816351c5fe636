#include "dwarf/source/scopes.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/plt.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/die.h"
#include "dwarf/source/outline.h"
#include "dwarf/source/units.h"

enum {
    MAX_QUALIFIERS = 64,
    MAX_BLOCKS_WITHOUT_CODE = 4, /* One inside another. */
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

/* Appends the child of `parent` that holds `address`, after any blocks without code of their own
 * that lie between. */
static bool add_inner_scope(struct module *module, Dwarf_Die parent, uint64_t address,
                            UT_array *scopes, struct die_walk *walk, unsigned depth)
{
    DIE_WALK_CHILDREN(child, &parent, walk)
    {
        int tag = dwarf_tag(&child);
        if (tag != DW_TAG_inlined_subroutine && !is_block(tag))
            continue;
        utarray_push_back(scopes, &child);
        if (die_has_code(&child)
                ? die_holds_address(module, &child, address)
                : is_block(tag) && depth < MAX_BLOCKS_WITHOUT_CODE &&
                      add_inner_scope(module, child, address, scopes, walk, depth + 1))
            return true;
        utarray_pop_back(scopes);
    }
    return false;
}

static void list_inside(struct module *module, Dwarf_Die die, uint64_t address, UT_array *scopes)
{
    utarray_push_back(scopes, &die);
    struct die_walk walk = { 0 };
    while (utarray_len(scopes) < DIE_MAX_DEPTH &&
           add_inner_scope(module, die, address, scopes, &walk, 0))
        die = *ARRAY_AT(Dwarf_Die, scopes, utarray_len(scopes) - 1);
}

void scopes_list(struct module *module, uint64_t address, UT_array *scopes)
{
    Dwarf_Die die;
    if (scopes_subprogram_at(module, address, &die))
        list_inside(module, die, address, scopes);
}

static char *symbol_name_at(struct module *module, uint64_t address)
{
    const struct symbol *symbol = symbol_at(module, address);
    if (symbol)
        return symbol_demangle(symbol->name, false);
    const char *called = plt_function_at(module, address);
    AUTO_FREE char *name = called ? symbol_demangle(called, false) : NULL;
    return name ? xasprintf("%s@plt", name) : NULL;
}

/* `subprogram` may be NULL. */
struct address_scopes scopes_inside(struct module *module, Dwarf_Die *subprogram, uint64_t address,
                                    struct source_position position)
{
    AUTO_ARRAY UT_array functions = ARRAY_OF(struct function_scope);
    AUTO_ARRAY UT_array outermost_first = ARRAY_OF(Dwarf_Die);
    if (subprogram)
        list_inside(module, *subprogram, address, &outermost_first);
    size_t count = utarray_len(&outermost_first);
    Dwarf_Die *dies = arena_alloc(shared_arena(module), count * sizeof *dies);

    struct function_scope function = { .position = position, .scopes = dies };
    for (size_t i = 0; i < count; i++) {
        dies[i] = *ARRAY_AT(Dwarf_Die, &outermost_first, count - 1 - i);
        function.scope_count++;
        if (is_block(dwarf_tag(&dies[i])))
            continue;
        function.name = shared_take_text(module, die_qualified_name(module, &dies[i]));
        if (i == count - 1)
            break;
        utarray_push_back(&functions, &function);
        function = (struct function_scope){
            .position = die_call_position(module, &dies[i]),
            .scopes = &dies[i + 1],
        };
    }
    if (!function.name)
        function.name = shared_take_text(module, symbol_name_at(module, address));
    utarray_push_back(&functions, &function);
    struct address_scopes scopes;
    scopes.functions = shared_keep_array(module, &functions, &scopes.count);
    return scopes;
}

const struct function_scope *scopes_at(struct module *module, uint64_t address, size_t *count)
{
    static const struct memo_kind kind = { sizeof(struct address_scopes) };
    bool is_new;
    struct address_scopes *known =
        shared_record(module, &kind, address - module_bias(module), &is_new);
    if (is_new) {
        Dwarf_Die die;
        struct line_row row = { 0 };
        line_at(module, address, &row);
        *known = scopes_inside(module, scopes_subprogram_at(module, address, &die) ? &die : NULL,
                               address, row.position);
    }
    *count = known->count;
    return known->functions;
}

bool die_declaring_scope(struct module *module, Dwarf_Die *die, Dwarf_Die *scope)
{
    Dwarf_Die declaration = die_declaration(die);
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
    if (dwarf_hasattr(&scope, DW_AT_signature))
        die_follow(&scope, DW_AT_signature, &scope);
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
    Dwarf_Die declaration = die_declaration(die);
    if (!die_is_in_c(&declaration))
        add_qualifiers(module, &declaration, &qualified, 0);
    buffer_add_text(&qualified, name);
    return buffer_take(&qualified);
}
