/* Each tool leaves other traces. gold gives every twin's DIE the address, but drops the symbols of
 * static ones. lld and the compilers keep the symbols, but give only one DIE the address. */
#include "dwarf/source/folded.h"

#include <limits.h>

#include "base/alloc.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/outline.h"
#include "dwarf/source/units.h"

enum {
    MAX_UNITS = 16, /* Every unit that has an inline function may claim the copy that was kept. */
    MAX_COMPARED = 16,
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_mangled(const char *name)
{
    return starts_with(name, "_Z") || starts_with(name, "_R");
}

/* C libraries give one function several names on purpose: weak ones, and reserved ones. */
static bool is_alias_by_custom(const char *name, bool is_weak)
{
    return !is_mangled(name) && (is_weak || starts_with(name, "__") || starts_with(name, "_IO_"));
}

/* Compilers add suffixes, as in "f.localalias". A C++ constructor or destructor has variants, which
 * differ in one digit: C1 and C2, or D1 and D2. */
static bool name_one_function(const char *first, const char *second)
{
    size_t at = 0;
    while (first[at] && first[at] == second[at])
        at++;
    if (!first[at] || !second[at])
        return first[at] == second[at] || first[at] == '.' || second[at] == '.';
    if (!is_mangled(first))
        return memchr(first, '.', at);
    return at > 0 && strchr("CD", first[at - 1]) && strchr("0124", first[at]) &&
           strcmp(first + at + 1, second + at + 1) == 0;
}

/* gcc gives a static C++ function's DIE no mangled name, but only the plain one. */
static bool has_symbol(const struct twin *twin, const char *symbol)
{
    if (!twin->symbol)
        return false;
    if (!is_mangled(symbol) || is_mangled(twin->symbol))
        return name_one_function(twin->symbol, symbol);
    AUTO_FREE char *name = symbol_demangle(symbol, false);
    return strcmp(name, twin->name) == 0;
}

static void add_die(struct module *module, Dwarf_Die *die, UT_array *twins)
{
    struct twin twin = { shared_take_text(module, die_qualified_name(module, die)) ?: "??",
                         die_symbol_name(die), *die };
    if (!twin.symbol || (utarray_len(twins) && is_alias_by_custom(twin.symbol, false)))
        return;
    ARRAY_EACH(const struct twin, known, twins) {
        if (known->symbol && name_one_function(known->symbol, twin.symbol) &&
            strcmp(known->name, twin.name) == 0)
            return;
    }
    utarray_push_back(twins, &twin);
}

/* An assembler describes each label as a function. */
static void add_dies(struct module *module, uint64_t address, UT_array *twins)
{
    struct span by_gold = module_section_span(module, ".note.gnu.gold-version");
    size_t unit_count = by_gold.end > by_gold.start ? MAX_UNITS : 1;
    Dwarf_Die unit, die;
    for (size_t i = 0; i < unit_count && unit_claiming(module, address, i, &unit); i++) {
        for (size_t j = 0; outline_twin_at(module, &unit, address, j, &die); j++) {
            add_die(module, &die, twins);
            if (die_language(&die) == DW_LANG_Mips_Assembler)
                return;
        }
    }
}

/* Whether the symbol names one of the first few twins, or the last, as it would in sorted order. */
static bool claim_symbol(UT_array *twins, const char *symbol)
{
    size_t count = utarray_len(twins);
    for (size_t i = 0; i < count; i = i < MAX_COMPARED ? i + 1 : MAX(i + 1, count - 1)) {
        struct twin *twin = ARRAY_AT(struct twin, twins, i);
        if (has_symbol(twin, symbol)) {
            twin->symbol = is_mangled(symbol) ? symbol : twin->symbol; /* Overloads then differ. */
            return true;
        }
    }
    return false;
}

static void add_symbols(struct module *module, const struct symbol *shown, UT_array *twins)
{
    const struct symbol *symbol;
    for (size_t i = 0; (symbol = symbol_starting_at(module, shown->address, i)); i++) {
        if (symbol->type != STT_FUNC || symbol->size != shown->size ||
            is_alias_by_custom(symbol->name, symbol->binding == STB_WEAK) ||
            claim_symbol(twins, symbol->name))
            continue;
        struct twin twin = { shared_take_text(module, symbol_demangle(symbol->name, false)),
                             .symbol = symbol->name };
        utarray_push_back(twins, &twin);
    }
}

struct twins twins_at(struct module *module, uint64_t address)
{
    static const struct memo_kind kind = { sizeof(struct twins) };
    bool is_new;
    struct twins *known = shared_record(module, &kind, address - module_bias(module), &is_new);
    if (!is_new)
        return *known;
    AUTO_ARRAY UT_array twins = ARRAY_OF(struct twin);
    add_dies(module, address, &twins);
    const struct twin *first = utarray_front(&twins);
    if (first && is_alias_by_custom(first->symbol, false))
        return *known;
    const struct symbol *symbol = symbol_at(module, address);
    if (symbol && symbol_starting_at(module, symbol->address, 1))
        add_symbols(module, symbol, &twins);
    if (utarray_len(&twins) > 1)
        known->all = shared_keep_array(module, &twins, &known->count);
    return *known;
}

const struct twin *twins_find(struct twins twins, struct module *module, Dwarf_Die *function)
{
    AUTO_FREE char *name = die_qualified_name(module, function);
    struct twin wanted = { name, .symbol = name ? die_symbol_name(function) : NULL };
    const struct twin *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < twins.count; i++) {
        const struct twin *twin = &twins.all[i];
        if (twin->die.addr == function->addr)
            return twin;
        if (has_symbol(&wanted, twin->symbol) && count++ == 0)
            found = twin;
    }
    return count == 1 ? found : NULL;
}

/* After a linker's folding, each twin still has a sequence of lines for the code. Its own is the
 * one that begins soonest after its declaration. */
static struct source_position position_in(struct module *module, uint64_t address,
                                          Dwarf_Die *function)
{
    struct source_position declared = die_declared_position(module, function), found = { 0 };
    struct line_table table;
    Dwarf_Die unit;
    if (!declared.file || !dwarf_diecu(function, &unit, NULL, NULL) ||
        !line_table_open(module, &unit, &table))
        return found;
    unsigned distance = UINT_MAX, least = UINT_MAX;
    for (size_t i = 0; i < table.count; i++) {
        struct line_row row = line_table_row(&table, i);
        if (i == 0 || table.rows[i - 1].end_sequence) {
            bool is_after = row.position.line >= declared.line && row.position.file &&
                            strcmp(row.position.file, declared.file) == 0;
            distance = is_after ? row.position.line - declared.line : UINT_MAX;
        }
        if (distance <= least && distance != UINT_MAX && line_row_holds(&row, address)) {
            least = distance;
            found = row.position;
        }
    }
    return found;
}

/* After a compiler's folding, there is one sequence, which may begin with other functions. */
static struct source_position twin_position(struct module *module, uint64_t address,
                                            Dwarf_Die *function, bool has_the_code)
{
    struct source_position position = { 0 };
    struct line_row row;
    if (die_has_code(function))
        position = position_in(module, address, function);
    return !position.line && has_the_code && line_at(module, address, &row) ? row.position
                                                                            : position;
}

struct address_scopes twin_scopes_at(struct module *module, uint64_t address,
                                     const struct twin *twin, Dwarf_Die *described)
{
    /* Twins are listed anew for each address, so the twin stands for that too. */
    static const struct memo_kind kind = { sizeof(struct address_scopes) };
    bool is_new;
    struct address_scopes *known = shared_record(module, &kind, (uintptr_t)twin, &is_new);
    if (!is_new)
        return *known;
    Dwarf_Die die = twin->die;
    if (die.addr) {
        *known = scopes_inside(module, &die, address, twin_position(module, address, &die, true));
        return *known;
    }
    struct function_scope bare = { .name = twin->name };
    if (described)
        bare.position = twin_position(module, address, described, false);
    *known = (struct address_scopes){ arena_copy(shared_arena(module), &bare, sizeof bare), 1 };
    return *known;
}
