#include "dwarf/expr/candidates.h"

#include "base/alloc.h"
#include "dwarf/source/units.h"

bool entry_is_shared(struct name_entry *entry)
{
    return entry->kind & (NAME_VARIABLE | NAME_FUNCTION) &&
           (dwarf_hasattr_integrate(&entry->die, DW_AT_external) ||
            die_language(&entry->die) == DW_LANG_Rust);
}

/* With link-time optimisation, clang does not keep one unit for each source file. It gives a
 * function that it has inlined into another file a further unit of its file's name; and a .dwo file
 * has one unit only, for all that it holds. There, a declaration's own file has to tell. */

static bool may_hold_several_files(Dwarf_Die *unit)
{
    uint8_t type;
    return dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) == 0 &&
           type == DW_UT_split_compile && die_producer_has(unit, "clang version");
}

/* NULL if it is declared in a header, or nowhere. */
static const char *declaring_source(struct module *module, Dwarf_Die *die)
{
    static const char *const endings[] = { ".c", ".cc", ".cpp", ".cxx", ".c++", ".C" };
    const char *file = die_declared_position(module, die).file;
    for (size_t i = 0; file && i < COUNT_OF(endings); i++)
        if (!strcmp(strrchr(file, '.') ?: "", endings[i]))
            return file;
    return NULL;
}

/* The source file that it was compiled with. */
static const char *source_of(struct module *module, Dwarf_Die *die)
{
    Dwarf_Die unit = names_source_unit(die);
    const char *name = dwarf_diename(&unit) ?: "?";
    const char *own = may_hold_several_files(&unit) ? declaring_source(module, die) : NULL;
    return own && !names_path_matches(own, name) ? own : name;
}

static const char *file_of(struct module *module, struct name_entry *entry)
{
    return source_of(module, entry->kind == NAME_ENUMERATOR ? &entry->enumeration : &entry->die);
}

/* The place's source file, if its unit may not be that file's own; else NULL. */
static const char *displaced_file(const struct lookup *lookup)
{
    Dwarf_Die unit = lookup->unit;
    if (!unit.cu || !lookup->scope->scope_count || !die_producer_has(&unit, "clang version"))
        return NULL;
    Dwarf_Die function = own_function(lookup);
    const char *file = source_of(lookup->scope->module, &function);
    return (may_hold_several_files(&unit) ? file != dwarf_diename(&unit) : !die_has_code(&unit))
               ? file
               : NULL;
}

/* Whether the place's source file declares it. What all files share may stand in any unit. */
static bool is_own(const struct lookup *lookup, struct module *module, struct name_entry *entry,
                   const char *displaced)
{
    Dwarf_Die unit = lookup->unit;
    bool in_unit = entry->unit == unit.cu;
    if (module != lookup->scope->module || !lookup->scope->scope_count ||
        !(displaced || (in_unit && may_hold_several_files(&unit))) ||
        entry->kind & (NAME_NAMESPACE | NAME_IMPORT) || entry_is_shared(entry))
        return in_unit;
    const char *file = file_of(module, entry);
    if (displaced)
        return names_path_matches(displaced, file) || names_path_matches(file, displaced);
    Dwarf_Die function = own_function(lookup);
    return file == dwarf_diename(&unit) &&
           (declaring_source(module, &function) || !declaring_source(module, &entry->die));
}

static bool is_in_file(struct module *module, struct name_entry *entry, const char *file)
{
    Dwarf_Die unit = names_source_unit(&entry->die);
    return names_path_matches(dwarf_diename(&unit), file) ||
           names_path_matches(module_path(module), file) ||
           names_path_matches(die_declared_position(module, &entry->die).file, file);
}

/* Whether there is something behind the name: a place, a constant, code or a type's body. */
static bool entry_has_substance(struct module *module, struct name_entry *entry)
{
    uint64_t address;
    if (entry->kind == NAME_FUNCTION)
        return die_entry_address(module, &entry->die, &address);
    if (entry->kind == NAME_VARIABLE)
        return dwarf_hasattr(&entry->die, DW_AT_location) ||
               dwarf_hasattr_integrate(&entry->die, DW_AT_const_value);
    return !entry->is_declaration;
}

static bool is_wanted(const struct lookup *lookup, struct name_entry *entry)
{
    return entry->kind == NAME_IMPORT ? declares(lookup, &entry->die)
                                      : name_entry_is(entry, lookup->name);
}

/* From the least important to the most. */
enum {
    RANK_POSSIBLE = 1 << 0,
    RANK_SUBSTANCE = 1 << 1,
    RANK_DIRECT = 1 << 2, /* Not by a using-declaration. */
    RANK_SHARED = 1 << 3,
    RANK_ORDINARY = 1 << 4, /* Any other name hides a struct's. */
    RANK_IN_UNIT = 1 << 5,
    RANK_IN_NAMED_FILE = 1 << 6, /* And not just in the unit of that name. */
    RANK_NEARNESS = 1 << 7,
};

/* The rank is 0 for an entry that is not meant. */
static struct choice consider(const struct lookup *lookup, struct module *module,
                              struct name_entry *entry, bool in_unit, enum reach reach)
{
    struct choice choice = { module, .entry = entry };
    if ((reach == REACH_DECLARED && !in_unit) || !is_wanted(lookup, entry) ||
        !(choice.namespace = namespace_of_entry(lookup, module, entry)) ||
        (lookup->file && !is_in_file(module, entry, lookup->file)))
        return choice;

    bool substance = entry_has_substance(module, entry), shared = entry_is_shared(entry);
    bool is_defined = substance || (entry->kind == NAME_VARIABLE && !entry->is_declaration);
    /* Its line matters only where there is another namespace to go on to. */
    bool is_early = entry->kind == NAME_VARIABLE && *choice.namespace->namespace &&
                    reach == REACH_DECLARED && is_declared_later(lookup, &entry->die);
    if (reach == REACH_DECLARED ? is_early || (entry->kind == NAME_TAG && !substance)
                                : !is_defined || (reach == REACH_SHARED && !shared))
        return choice;

    choice.is_definition = substance || reach != REACH_DECLARED;
    /* Of a global's entries, the one with its address counts, wherever that is. */
    in_unit &= substance || !shared;
    bool in_named_file = lookup->file && names_path_matches(file_of(module, entry), lookup->file);
    choice.rank = RANK_POSSIBLE + substance * RANK_SUBSTANCE + shared * RANK_SHARED +
                  (entry->kind != NAME_IMPORT) * RANK_DIRECT +
                  (entry->kind != NAME_TAG) * RANK_ORDINARY + in_unit * RANK_IN_UNIT +
                  in_named_file * RANK_IN_NAMED_FILE +
                  (int64_t)choice.namespace->nearness * RANK_NEARNESS;
    return choice;
}

static bool have_same_number(Dwarf_Die *a, Dwarf_Die *b, unsigned attribute)
{
    return die_number(a, attribute, 0) == die_number(b, attribute, 0);
}

bool choices_agree(const struct choice *a, const struct choice *b)
{
    Dwarf_Die first = a->entry->die, second = b->entry->die;
    bool is_import = a->entry->kind == NAME_IMPORT || b->entry->kind == NAME_IMPORT;
    if (is_import) {
        die_imported_name(&a->entry->die, &first);
        die_imported_name(&b->entry->die, &second);
    }
    if (die_declaration(&first).addr == die_declaration(&second).addr)
        return true;
    if (dwarf_tag(&first) == DW_TAG_enumerator)
        return have_same_number(&first, &second, DW_AT_const_value);
    if (dwarf_tag(&first) == DW_TAG_typedef || dwarf_tag(&first) == DW_TAG_base_type) {
        const struct type *x = type_from_die(a->module, &first),
                          *y = type_from_die(b->module, &second);
        return x->is_incomplete || y->is_incomplete ||
               (x->kind == y->kind && x->size == y->size && x->is_signed == y->is_signed);
    }

    AUTO_FREE char *first_name = die_qualified_name(a->module, &first);
    AUTO_FREE char *second_name = die_qualified_name(b->module, &second);
    AUTO_FREE char *squeezed = name_squeezed(first_name ?: "");
    AUTO_FREE char *other = name_squeezed(second_name ?: "");
    if (strcmp(squeezed, other) != 0)
        return false;
    if (is_import || a->entry->kind == NAME_NAMESPACE)
        return true;
    if (a->entry->kind != NAME_VARIABLE)
        return have_same_number(&first, &second, DW_AT_decl_line) &&
               have_same_number(&first, &second, DW_AT_byte_size);
    /* The instances of a variable template differ only in their symbols. */
    const char *symbol = die_string(&first, DW_AT_linkage_name),
               *second_symbol = die_string(&second, DW_AT_linkage_name);
    bool are_two_objects =
        dwarf_hasattr(&first, DW_AT_location) && dwarf_hasattr(&second, DW_AT_location);
    if (entry_is_shared(a->entry) ? a->module == b->module
                                  : a->entry->unit == b->entry->unit && !are_two_objects)
        return !symbol || !second_symbol || !strcmp(symbol, second_symbol);
    return !dwarf_hasattr(&first, DW_AT_location) && !dwarf_hasattr(&second, DW_AT_location) &&
           have_same_number(&first, &second, DW_AT_const_value);
}

/* In one file, two namespaces that are equally near make a name ambiguous however else the entries
 * differ. */
static bool are_rivals(enum reach reach, const struct choice *a, const struct choice *b)
{
    bool is_tie = a->rank == b->rank || (reach == REACH_DECLARED && a->namespace != b->namespace &&
                                         a->namespace->nearness == b->namespace->nearness);
    return is_tie && !choices_agree(a, b);
}

struct choice choose(const struct lookup *lookup, struct module *module, unsigned kinds,
                     enum reach reach)
{
    static const unsigned wanted_kinds[] = {
        [WANT_ANY] = ~(unsigned)(NAME_NAMESPACE | NAME_INLINED),
        [WANT_TAG] = NAME_TAG | NAME_IMPORT,
        [WANT_SCOPE] = NAME_NAMESPACE | NAME_TYPEDEF | NAME_TAG | NAME_IMPORT,
    };
    struct choice best = { .module = module };
    if (!module || !(kinds &= wanted_kinds[lookup->wanted]))
        return best;
    Dwarf_Die unit = lookup->unit;
    AUTO_ARRAY UT_array choices = ARRAY_OF(struct choice);
    const char *displaced = displaced_file(lookup);
    struct name_entry *stranger = NULL;
    for (struct name_entry *entry =
             reach == REACH_DECLARED && !displaced
                 ? names_in_unit(module, &unit, lookup->name)
                 : names_in_module(module, lookup->name,
                                   lookup->file || displaced ? NAMES_WITH_REPEATS
                                                             : NAMES_OUTSIDE_FUNCTIONS);
         entry; entry = entry->next) {
        if (!(entry->kind & kinds))
            continue;
        bool in_unit = is_own(lookup, module, entry, displaced);
        /* It may yet be the place's own, if one source file includes the other. */
        if (reach == REACH_SHARED && !in_unit && entry->unit == unit.cu &&
            consider(lookup, module, entry, true, REACH_DECLARED).rank)
            stranger = entry;
        struct choice choice = consider(lookup, module, entry, in_unit, reach);
        if (choice.rank)
            utarray_push_back(&choices, &choice);
        best = choice.rank > best.rank ? choice : best;
    }
    ARRAY_EACH(struct choice, other, &choices)
        if (!best.rival && are_rivals(reach, &best, other))
            best.rival = other->entry;
    if (best.entry && !best.rival && !lookup->file)
        best.rival = stranger;
    return best;
}

const char *choice_spelling(struct evaluator *arena, const struct choice *choice,
                            const struct choice *other)
{
    struct name_entry *entry = choice->entry;
    const char *scope = name_entry_scope(choice->module, entry);
    const char *name = evaluator_printf(arena, "%s%s%s", scope, *scope ? "::" : "", entry->name);
    if (other && strcmp(scope, name_entry_scope(other->module, other->entry)) != 0)
        return *scope ? name : evaluator_printf(arena, "::%s", name);
    const char *path = file_of(choice->module, entry);
    bool needs_directory =
        other && !strcmp(lbasename(path), lbasename(file_of(other->module, other->entry)));
    return evaluator_printf(arena, "'%s'::%s", needs_directory ? path : lbasename(path), name);
}
