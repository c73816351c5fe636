/* FUNCTION: the function itself, its clones and its inlined copies. */
#include <fnmatch.h>

#include "base/alloc.h"
#include "base/slow.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/die.h"
#include "dwarf/source/names.h"
#include "dwarf/source/units.h"
#include "dwarf/where/resolver.h"

/* A part that the compiler split off, which runs only after the function has been entered. Those of
 * C++ are a coroutine's. */
static bool is_piece(const struct symbol *symbol)
{
    static const char *const marks[] = { "*.part.*",    "*.cold*",      "_Z*.actor*",
                                         "_Z*.resume*", "_Z*.destroy*", "_Z*.cleanup*" };
    for (size_t i = 0; symbol && strchr(symbol->name, '.') && i < COUNT_OF(marks); i++)
        if (fnmatch(marks[i], symbol->name, 0) == 0)
            return true;
    return false;
}

/* For the caller to free. */
static char *without_parameters(const char *function)
{
    return xstrndup(function, name_length_without_parameters(function));
}

static bool has_parameters(const char *function)
{
    return function[name_length_without_parameters(function)];
}

static struct name_entry *candidates(const struct resolver *resolver, enum name_depth depth)
{
    AUTO_FREE char *name = without_parameters(resolver->where->function);
    return names_in_module(resolver->module, name_last_part(name), depth);
}

static bool is_mangled(const char *name)
{
    return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

static bool mangled_name_is_meant(const char *mangled, const char *function)
{
    AUTO_FREE char *demangled = symbol_demangle(mangled, has_parameters(function));
    if (!has_parameters(function))
        return names_qualified_matches(demangled, function);
    *(strstr(demangled, " [clone ") ?: strchr(demangled, '\0')) = '\0';
    AUTO_FREE char *found = name_canonical(demangled), *typed = name_canonical(function);
    return names_qualified_matches(found, typed);
}

static bool symbol_is_meant(const struct symbol *symbol, const char *function)
{
    const char *plain = function + strspn(function, ":");
    size_t length = strlen(plain);
    if (!strncmp(symbol->name, plain, length))
        return !symbol->name[length] || (symbol->name[length] == '.' && !is_piece(symbol));

    /* "_ZT" begins a thunk. */
    if (!is_mangled(symbol->name) || !strncmp(symbol->name, "_ZT", 3) || is_piece(symbol))
        return false;

    /* Demangling is slow, so look for the identifier first. An operator has only a code. */
    AUTO_FREE char *bare = without_parameters(function);
    const char *identifier = name_last_part(bare);
    bool is_operator =
        has_parameters(function) && !strncmp(identifier, "operator", strlen("operator"));
    if (!is_operator && !strstr(symbol->name, identifier))
        return false;
    return mangled_name_is_meant(symbol->name, function);
}

/* gcc gives a static function's DIE no mangled name, but a copy with code has a symbol. */
static bool has_meant_parameters(const struct resolver *resolver, Dwarf_Die *die)
{
    if (is_mangled(die_symbol_name(die)))
        return mangled_name_is_meant(die_symbol_name(die), resolver->where->function);
    for (struct name_entry *entry = candidates(resolver, NAMES_OUTSIDE_FUNCTIONS); entry;
         entry = entry->next) {
        uint64_t address;
        if (entry->kind != NAME_FUNCTION || die_origin(&entry->die).addr != die_origin(die).addr ||
            !die_entry_address(resolver->module, &entry->die, &address))
            continue;
        const struct symbol *symbol = symbol_at(resolver->module, address);
        if (symbol && symbol_is_meant(symbol, resolver->where->function))
            return true;
    }
    return false;
}

static bool is_meant(const struct resolver *resolver, struct name_entry *entry)
{
    const struct where *where = resolver->where;
    AUTO_FREE char *name = without_parameters(where->function);
    return entry->kind & (NAME_FUNCTION | NAME_INLINED) &&
           name_entry_matches(resolver->module, entry, name) &&
           (!has_parameters(where->function) || has_meant_parameters(resolver, &entry->die)) &&
           (!where->file ||
            names_path_matches(die_declared_position(resolver->module, &entry->die).file,
                               where->file));
}

void where_suggest_overloads(const struct where *where, struct module *module, struct arena *arena,
                             struct suggestions *near)
{
    const char *typed = name_last_part(where->function);
    AUTO_FREE char *bare = xstrndup(typed, strcspn(typed, "(<"));
    size_t count;
    const struct symbol *symbols = symbols_in_file(module, &count);
    for (size_t i = 0;
         i < count && *bare && near->count < SUGGESTION_MAX_COUNT && !slow_work_cancelled(); i++) {
        if (symbols[i].type != STT_FUNC || !symbol_is_meant(&symbols[i], bare))
            continue;
        AUTO_FREE char *name = symbol_demangle(symbols[i].name, strchr(typed, '('));
        if (!near->count || strcmp(near->names[near->count - 1], name) != 0)
            near->names[near->count++] = arena_printf(arena, "%s", name);
    }
}

static void add_entry(UT_array *entries, uint64_t entry)
{
    ARRAY_EACH(uint64_t, known, entries)
        if (*known == entry)
            return;
    utarray_push_back(entries, &entry);
}

struct error *where_find_entries(const struct resolver *resolver, UT_array *entries)
{
    struct module *module = resolver->module;
    uint64_t address;
    for (struct name_entry *entry = candidates(resolver, NAMES_OUTSIDE_FUNCTIONS); entry;
         entry = entry->next)
        if (entry->kind == NAME_FUNCTION && die_entry_address(module, &entry->die, &address) &&
            is_meant(resolver, entry) && !is_piece(symbol_at(module, address)))
            add_entry(entries, address);
    if (resolver->where->file)
        return NULL;

    /* Aliases, and functions without debug information. */
    size_t count;
    const struct symbol *symbols = symbols_in_file(module, &count);
    for (size_t i = 0; i < count && !slow_work_cancelled(); i++) {
        const struct symbol *symbol = &symbols[i];
        bool is_indirect = symbol->type == STT_GNU_IFUNC;
        if ((symbol->type != STT_FUNC && !is_indirect) ||
            !symbol_is_meant(symbol, resolver->where->function))
            continue;
        const struct symbol *loaded = symbol_as_loaded(module, symbol);
        address = is_indirect ? where_indirect_target(resolver, loaded) : loaded->address;
        if (!address)
            return error_new(
                ERROR_UNSUPPORTED,
                "the loader picks one of several functions for %s, and which is not known; "
                "name that function",
                symbol->name);
        add_entry(entries, address);
    }
    return NULL;
}

static bool same_position(struct source_position a, struct source_position b)
{
    return a.line == b.line && a.column == b.column && a.file && b.file && !strcmp(a.file, b.file);
}

/* Where gcc inlines f.part.0, the debug information shows f as called from its own name. A
 * coroutine's pieces have its name too, and are known by their one argument. */
static bool is_inlined_piece(struct module *module, Dwarf_Die *inlined)
{
    Dwarf_Die origin = die_origin(inlined), first;
    if (die_flag(&origin, DW_AT_artificial) && dwarf_child(&origin, &first) == 0 &&
        !strcmp(dwarf_diename(&first) ?: "", "frame_ptr"))
        return true;
    return same_position(die_call_position(module, inlined),
                         die_declared_position(module, inlined));
}

static void add_inlined_place(const struct resolver *resolver, const Dwarf_Die *inlined,
                              uint64_t address, unsigned statement)
{
    Dwarf_Die die = *inlined;
    if (is_inlined_piece(resolver->module, &die))
        return;
    struct where_place place = where_place_at(resolver->module, address);
    place.position = die_declared_position(resolver->module, &die);
    place.scopes = inlined;
    place.scope_count = 1;
    place.statement = statement;
    place.is_inlined = true;
    utarray_push_back(resolver->places, &place);
}

struct copy {
    Dwarf_Die *die;
    uint64_t entry;
};

/* The copy that is entered a second time at `address`; NULL if it is any function's first entry. */
static const struct copy *repeated_copy(struct module *module, const UT_array *copies,
                                        uint64_t address)
{
    ARRAY_EACH(struct copy, copy, copies)
        if (copy->entry == address)
            return NULL;
    Dwarf_Die host;
    uint64_t host_entry;
    if (!scopes_subprogram_at(module, address, &host) ||
        !die_entry_address(module, &host, &host_entry) || host_entry == address)
        return NULL;

    const struct copy *nearest = NULL;
    uint64_t least = UINT64_MAX;
    ARRAY_EACH(struct copy, copy, copies) {
        uint64_t distance = where_distance(module, copy->die, address);
        if ((!nearest || distance < least) && die_holds_address(module, &host, copy->entry)) {
            nearest = copy;
            least = distance;
        }
    }
    return nearest;
}

/* When gcc unrolls a loop or duplicates a block, an inlined copy is entered in several places, but
 * its DIE names one. The line table has a row at the function's name for each. `copies` are those
 * of one function in one unit. */
static void add_repeated_entries(const struct resolver *resolver, const UT_array *copies)
{
    struct module *module = resolver->module;
    const struct copy *first = utarray_front(copies);
    Dwarf_Die unit;
    struct line_table table;
    if (!first || !unit_at(module, first->entry, &unit) ||
        !line_table_open(module, &unit, &table) || !where_marks_statements(&unit, &table))
        return;
    struct source_position name = die_declared_position(module, first->die);
    for (size_t i = 0; i < table.count && name.column; i++) {
        struct line_row row = line_table_row(&table, i);
        const struct copy *copy = NULL;
        if (row.is_stmt && !row.end_sequence && same_position(row.position, name))
            copy = repeated_copy(module, copies, row.address);
        if (copy)
            add_inlined_place(resolver, copy->die, row.address, where_statement_of_row(&table, i));
    }
}

static void add_inlined_copies(const struct resolver *resolver)
{
    AUTO_ARRAY UT_array copies = ARRAY_OF(struct copy); /* Of the unit so far. */
    for (struct name_entry *entry = candidates(resolver, NAMES_INSIDE_FUNCTIONS); entry;
         entry = entry->next) {
        struct copy copy = { .die = &entry->die };
        if (entry->kind != NAME_INLINED || !is_meant(resolver, entry) ||
            !die_entry_address(resolver->module, copy.die, &copy.entry))
            continue;
        if (utarray_len(&copies) && ARRAY_AT(struct copy, &copies, 0)->die->cu != copy.die->cu) {
            add_repeated_entries(resolver, &copies);
            utarray_clear(&copies);
        }
        utarray_push_back(&copies, &copy);
        add_inlined_place(resolver, copy.die, copy.entry,
                          (unsigned)(die_number(copy.die, DW_AT_GNU_entry_view, UINT64_MAX) + 1));
    }
    add_repeated_entries(resolver, &copies);
}

/* Only a function with an abstract instance is worth reading every function's DIEs for. */
static bool may_be_inlined(const struct resolver *resolver)
{
    uint64_t address;
    for (struct name_entry *entry = candidates(resolver, NAMES_OUTSIDE_FUNCTIONS); entry;
         entry = entry->next)
        if (entry->kind == NAME_FUNCTION && !entry->is_declaration &&
            !die_entry_address(resolver->module, &entry->die, &address) &&
            is_meant(resolver, entry))
            return true;
    return false;
}

struct error *where_resolve_function(const struct resolver *resolver)
{
    AUTO_ARRAY UT_array entries = ARRAY_OF(uint64_t);
    TRY(where_find_entries(resolver, &entries));
    ARRAY_EACH(uint64_t, entry, &entries) {
        struct where_place place = where_function_place(resolver, *entry);
        utarray_push_back(resolver->places, &place);
    }
    if (may_be_inlined(resolver))
        add_inlined_copies(resolver);
    return NULL;
}
