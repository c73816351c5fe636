#include "dwarf/expr/sight.h"

#include "base/alloc.h"
#include "dwarf/source/scopes.h"

enum {
    NEARNESS_OF_BLOCK = EXPR_MAX_LENGTH, /* A namespace's is the length of its name. */
    ASSOCIATED_MAX_TYPES = 1000,
};

static const char *scope_of(struct evaluator *arena, struct module *module, Dwarf_Die *die)
{
    AUTO_FREE char *scope = names_scope_of(module, die);
    AUTO_FREE char *squeezed = name_squeezed(scope);
    return evaluator_printf(arena, "%s", squeezed);
}

/* A using-declaration brings in every overload that its namespace has. */
static void add_import(struct sight *sight, Dwarf_Die *import, int nearness)
{
    const struct lookup *lookup = &sight->lookup;
    Dwarf_Die target;
    if (dwarf_tag(import) != DW_TAG_imported_declaration || !declares(lookup, import) ||
        !die_imported_name(import, &target))
        return;
    struct visible added = { scope_of(lookup->arena, lookup->scope->module, &target), nearness };
    utarray_push_back(&sight->visible, &added);
}

static void add_imports_of_namespaces(struct sight *sight)
{
    const struct lookup *lookup = &sight->lookup;
    struct module *module = lookup->scope->module;
    Dwarf_Die unit = lookup->unit;
    for (struct name_entry *entry = names_in_unit(module, &unit, lookup->name); entry;
         entry = entry->next) {
        const struct visible *holder = entry->kind == NAME_IMPORT && entry->unit == unit.cu
                                           ? namespace_of_entry(lookup, module, entry)
                                           : NULL;
        if (holder)
            add_import(sight, &entry->die, holder->nearness);
    }
}

/* The classes around the place count as namespaces, for the sake of their static methods. */
static void look_around(struct sight *sight)
{
    const struct lookup *lookup = &sight->lookup;
    const struct expr_scope *scope = lookup->scope;
    AUTO_ARRAY UT_array blocks = ARRAY_OF(Dwarf_Die);
    struct enclosing enclosing = { "", .scopes = &blocks };
    for (size_t i = 0; i < scope->scope_count; i++) {
        Dwarf_Die found;
        if (scope_declares(lookup, &enclosing, scope->scopes[i], &found) && !sight->is_qualified)
            add_import(sight, &found, NEARNESS_OF_BLOCK + (int)(scope->scope_count - i));
    }
    if (scope->scope_count) {
        Dwarf_Die function = own_function(lookup);
        enclosing.namespace = scope_of(lookup->arena, scope->module, &function);
    }
    namespaces_around(lookup, &enclosing);
}

static void qualify(struct sight *sight, const char *qualifier)
{
    AUTO_FREE char *squeezed = name_squeezed(qualifier);
    ARRAY_EACH(struct visible, visible, &sight->visible)
        visible->namespace = evaluator_printf(sight->lookup.arena, "%s%s%s", visible->namespace,
                                              *visible->namespace ? "::" : "", squeezed);
}

void sight_open(struct sight *sight, struct evaluator *arena, const struct expr_scope *scope,
                const char *name)
{
    *sight = (struct sight){
        { arena, scope, expr_scope_language(scope), .name = name_last_part(name),
          .visible = &sight->visible },
        .is_qualified = name_last_part(name) != name,
        .visible = ARRAY_OF(struct visible),
        .associated = ARRAY_OF(struct visible),
    };
    if (scope->scope_count) {
        Dwarf_Die function = own_function(&sight->lookup);
        sight->lookup.unit = names_source_unit(&function);
    }
    if (*name == ':')
        utarray_push_back(&sight->visible, &(struct visible){ .namespace = "" });
    else
        look_around(sight);
    const char *qualifier = qualifier_of(arena, name + strspn(name, ":"));
    if (*qualifier)
        qualify(sight, qualifier);
    if (sight->lookup.language == LANGUAGE_CXX)
        add_imports_of_namespaces(sight);
}

void sight_close(struct sight *sight)
{
    array_free(&sight->visible);
    array_free(&sight->associated);
}

/* The innermost around a type that is neither inline nor anonymous. */
static const char *namespace_of_type(struct evaluator *arena, const struct type *type)
{
    Dwarf_Die die = type->die;
    for (int depth = 0; depth < DIE_MAX_DEPTH && die_declaring_scope(type->module, &die, &die);
         depth++)
        if (is_namespace(&die) && dwarf_diename(&die) && !die_flag(&die, DW_AT_export_symbols))
            return full_name(arena, type->module, &die);
    return "";
}

/* The arguments of a base class's template do not count. */
static void associate(struct sight *sight, const struct type *type, bool is_base)
{
    for (int depth = 0; type->target && depth < TYPE_MAX_DEPTH; depth++)
        type = type->target;
    if (!type->module || type->is_rust || utarray_len(&sight->associated) > ASSOCIATED_MAX_TYPES ||
        (!type_has_members(type) && type->kind != TYPE_ENUM))
        return;
    struct evaluator *arena = sight->lookup.arena;
    type = type_complete_cheaply(arena, type);
    struct visible added = { .namespace = namespace_of_type(arena, type) };
    utarray_push_back(&sight->associated, &added);

    size_t count = 0;
    const struct member *members = type->kind == TYPE_STRUCT ? type_members(type, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (members[i].is_base)
            associate(sight, members[i].type, true);
    AUTO_ARRAY UT_array parameters = ARRAY_OF(Dwarf_Die);
    if (!is_base)
        type_list_parameters(type->die, &parameters);
    ARRAY_EACH(Dwarf_Die, parameter, &parameters)
        if (dwarf_tag(parameter) == DW_TAG_template_type_parameter)
            associate(sight, type_of_die(type->module, parameter), false);
}

void sight_add_argument(struct sight *sight, const struct type *type)
{
    if (!sight->is_qualified)
        associate(sight, type, false);
}

static const struct visible *holder_of(struct lookup lookup, const UT_array *namespaces,
                                       struct module *module, Dwarf_Die *function)
{
    bool is_private = !die_flag(function, DW_AT_external) && die_language(function) != DW_LANG_Rust;
    if (is_private && names_source_unit(function).cu != lookup.unit.cu)
        return NULL;
    struct name_entry entry = { lookup.name, NAME_FUNCTION, .die = *function,
                                .scope = scope_of(lookup.arena, module, function) };
    lookup.visible = (UT_array *)namespaces;
    return namespace_of_entry(&lookup, module, &entry);
}

int sight_nearness(const struct sight *sight, struct module *module, Dwarf_Die *function)
{
    const struct visible *holder = holder_of(sight->lookup, &sight->visible, module, function);
    /* A file's static hides what another file exports, which C does not take for an overload. */
    return holder ? 2 * holder->nearness + 1 +
                        (die_is_in_c(function) && !die_flag(function, DW_AT_external))
                  : 0;
}

bool sight_is_associated(const struct sight *sight, struct module *module, Dwarf_Die *function)
{
    return holder_of(sight->lookup, &sight->associated, module, function);
}
