/* Names within a function, and what to say of a name that is nowhere. */
#include "dwarf/expr/lookup.h"

#include "base/alloc.h"
#include "dwarf/expr/classes.h"
#include "dwarf/source/die.h"
#include "dwarf/source/names.h"

void expr_bind_variable(const struct variable *variable, enum node_kind kind, struct node *node)
{
    Dwarf_Die die = variable->die;
    node->kind = kind;
    node->variable = variable;
    node->type = type_of_die(variable->module, &die);
}

bool expr_bind_enumerator(const struct type *enumeration, const char *name, struct node *node)
{
    size_t count;
    const struct enumerator *enumerators = type_enumerators(enumeration, &count);
    for (size_t i = 0; i < count; i++) {
        if (enumerators[i].name && !strcmp(enumerators[i].name, name)) {
            node->kind = NODE_INTEGER;
            node->type = enumeration;
            node->number = enumerators[i].number;
            return true;
        }
    }
    return false;
}

static const struct variable *find_local(const struct expr_scope *scope, const char *name)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    scope_variables(scope->module, scope->scopes, scope->scope_count, &variables);

    /* Arguments are listed first, but a local hides one. */
    const struct variable *argument = NULL;
    ARRAY_EACH(const struct variable *, variable, &variables) {
        if (!(*variable)->name || strcmp((*variable)->name, name) != 0)
            continue;
        if ((*variable)->role != ROLE_ARGUMENT)
            return *variable;
        argument = *variable;
    }
    return argument;
}

/* A type or an enumerator that is declared in `block`. */
static bool bind_block_type(struct module *module, Dwarf_Die *block,
                            const struct lookup_query *query, struct node *node)
{
    DIE_EACH_CHILD(child, block) {
        int tag = dwarf_tag(&child);
        bool is_tag = tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
                      tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
        if (tag == DW_TAG_enumeration_type && !query->is_tag &&
            expr_bind_enumerator(type_from_die(module, &child), query->name, node))
            return true;
        const char *name =
            (query->is_tag ? is_tag : tag == DW_TAG_typedef) ? dwarf_diename(&child) : NULL;
        if (name && !strcmp(name, query->name)) {
            node->kind = NODE_TYPE;
            node->type = type_from_die(module, &child);
            return true;
        }
    }
    return false;
}

static bool bind_local_type(const struct expr_scope *scope, const struct lookup_query *query,
                            struct node *node)
{
    for (size_t i = 0; i < scope->scope_count; i++) {
        Dwarf_Die block = scope->scopes[i], origin;
        if (bind_block_type(scope->module, &block, query, node) ||
            (die_follow(&block, DW_AT_abstract_origin, &origin) &&
             bind_block_type(scope->module, &origin, query, node)))
            return true;
    }
    return false;
}

static bool bind_member_of_this(struct expr *expr, const struct expr_scope *scope, const char *name,
                                struct node *node)
{
    const struct variable *this = find_local(scope, "this");
    if (!this)
        return false;
    struct node *pointer = evaluator_alloc(&expr->arena, sizeof *pointer);
    expr_bind_variable(this, NODE_LOCAL, pointer);
    const struct value *unknown =
        value_unknown(&expr->arena, pointer->type, VALUE_OPTIMIZED_OUT, "");
    if (pointer->type->kind != TYPE_POINTER)
        return false;
    const struct value *member = value_member(value_dereference(unknown), name);
    if (!member || member->is_base) /* A base's name is a type's. */
        return class_bind_static(&expr->arena, pointer->type->target, name, node);

    node->kind = NODE_MEMBER;
    node->operands[0] = pointer;
    utarray_push_back(&expr->locals, &(struct expr_local){ .variable = this });
    return true;
}

static bool bind_in_function(struct expr *expr, const struct expr_scope *scope,
                             const struct lookup_query *query, struct node *node)
{
    if (query->is_tag)
        return bind_local_type(scope, query, node);
    const struct variable *variable = find_local(scope, query->name);
    if (variable)
        expr_bind_variable(variable, NODE_LOCAL, node);
    return variable || bind_local_type(scope, query, node) ||
           bind_member_of_this(expr, scope, query->name, node);
}

/* Names that are macros or keywords, and so are not in the debug information. */
static bool bind_well_known(struct evaluator *arena, const char *name, struct node *node)
{
    node->number = !strcmp(name, "true");
    if (node->number || !strcmp(name, "false"))
        node->type = type_builtin(arena, BUILTIN_BOOL);
    else if (!strcmp(name, "NULL") || !strcmp(name, "nullptr"))
        node->type = type_pointer_to(arena, type_builtin(arena, BUILTIN_VOID));
    return node->type;
}

/* For a program that has no use for the type, and so no debug information of it. */
static bool bind_standard_type(struct evaluator *arena, const char *name, struct node *node)
{
    static const struct {
        const char *name;
        enum builtin_type type;
    } types[] = {
        { "int8_t", BUILTIN_SIGNED_CHAR }, { "uint8_t", BUILTIN_UNSIGNED_CHAR },
        { "int16_t", BUILTIN_SHORT },      { "uint16_t", BUILTIN_UNSIGNED_SHORT },
        { "int32_t", BUILTIN_INT },        { "uint32_t", BUILTIN_UNSIGNED_INT },
        { "int64_t", BUILTIN_LONG_LONG },  { "uint64_t", BUILTIN_UNSIGNED_LONG_LONG },
        { "intptr_t", BUILTIN_LONG },      { "uintptr_t", BUILTIN_UNSIGNED_LONG },
        { "ssize_t", BUILTIN_LONG },       { "size_t", BUILTIN_UNSIGNED_LONG },
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (!strcmp(name, types[i].name)) {
            node->kind = NODE_TYPE;
            node->type = type_builtin(arena, types[i].type);
            return true;
        }
    }
    return false;
}

/* Class::name, for a static member or an enumerator that the class inherits. */
static bool bind_inherited(struct evaluator *arena, const struct expr_scope *scope,
                           struct lookup_query query, struct node *node)
{
    const char *name = name_last_part(query.name);
    if (name == query.name)
        return false;
    query.name = evaluator_printf(arena, "%.*s", (int)(name - query.name) - 2, query.name);
    struct node class = { 0 };
    bool found = false;
    return !error_discard(expr_lookup_global(arena, scope, &query, &class, &found)) &&
           class.kind == NODE_TYPE && class_bind_static(arena, class.type, name, node);
}

static bool has_fixed_place(const struct variable *variable)
{
    Dwarf_Die die = variable->die;
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    return !dwarf_formblock(dwarf_attr(&die, DW_AT_location, &attribute), &block) && block.length &&
           (block.data[0] == DW_OP_addr || block.data[0] == DW_OP_addrx);
}

/* function::name, for a static variable of that function. */
static bool bind_function_static(struct modules *modules, const char *qualified, struct node *node)
{
    const char *name = name_last_part(qualified);
    if (name == qualified)
        return false;
    AUTO_FREE char *outer = xstrndup(qualified, (size_t)(name - qualified) - 2);
    const char *function = name_last_part(outer);
    for (size_t i = 0; i < modules_count(modules); i++) {
        struct module *module = modules_at(modules, i);
        for (struct name_entry *entry = names_in_module(module, function, NAMES_OUTSIDE_FUNCTIONS);
             entry; entry = entry->next) {
            if (entry->kind != NAME_FUNCTION || !name_entry_matches(module, entry, outer))
                continue;
            struct expr_scope scope = { .module = module, .scopes = &entry->die, .scope_count = 1 };
            const struct variable *variable = find_local(&scope, name);
            if (variable && has_fixed_place(variable)) {
                expr_bind_variable(variable, NODE_VARIABLE, node);
                return true;
            }
        }
    }
    return false;
}

/* The qualified name of something that has just this name in another scope, or NULL. One whose
 * scope ends as was typed is best, and then the shortest. */
static const char *same_name_elsewhere(struct evaluator *arena, struct module *module,
                                       const struct lookup_query *query)
{
    struct name_entry *best = NULL;
    bool best_matches = false;
    for (struct name_entry *entry =
             names_in_module(module, name_last_part(query->name), NAMES_OUTSIDE_FUNCTIONS);
         entry; entry = entry->next) {
        if (entry->kind == NAME_INLINED || !*name_entry_scope(module, entry))
            continue;
        bool matches = name_entry_matches(module, entry, query->name);
        if (!best || matches > best_matches ||
            (matches == best_matches && strlen(entry->scope) < strlen(best->scope))) {
            best = entry;
            best_matches = matches;
        }
    }
    return best ? evaluator_printf(arena, "%s::%s", best->scope, best->name) : NULL;
}

static void suggest(struct evaluator *arena, const struct expr_scope *scope,
                    const struct lookup_query *query, struct suggestions *near)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    if (scope->scope_count && !query->is_tag)
        scope_variables(scope->module, scope->scopes, scope->scope_count, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables)
        if ((*variable)->name)
            suggestions_offer(near, (*variable)->name);

    /* The first module with anything near has the last word. */
    unsigned kinds =
        query->is_tag ? NAME_TAG : NAME_VARIABLE | NAME_FUNCTION | NAME_ENUMERATOR | NAME_TYPEDEF;
    for (size_t i = 0; i < modules_count(scope->modules) && !near->count; i++) {
        struct module *module = modules_at(scope->modules, i);
        near->names[0] = same_name_elsewhere(arena, module, query);
        near->count = near->names[0] && strcmp(near->names[0], query->name) != 0;
        if (!near->count)
            names_suggest(module, kinds, near);
    }
}

static struct error *not_found(struct evaluator *arena, const struct expr_scope *scope,
                               const struct lookup_query *query)
{
    struct suggestions near = { .typed = name_last_part(query->name) };
    suggest(arena, scope, query, &near);
    AUTO_FREE char *hint = suggestions_text(&near, "");
    if (query->file)
        return error_new(ERROR_NOT_FOUND, "no source file '%s' defines '%s'%s", query->file,
                         query->name, hint);

    struct module *program = modules_count(scope->modules) ? modules_at(scope->modules, 0) : NULL;
    bool lacks_dwarf = program && !module_dwarf(program);
    return error_new(ERROR_NOT_FOUND, "no %s '%s' in this scope%s%s",
                     query->is_tag ? "struct, union or enum" : "symbol", query->name,
                     lacks_dwarf ? " (the program has no debug information)" : "", hint);
}

struct error *expr_lookup(struct expr *expr, const struct expr_scope *scope,
                          const struct lookup_query *query, struct node *node)
{
    if (scope->scope_count && !query->file && !query->is_global &&
        bind_in_function(expr, scope, query, node))
        return NULL;
    if (bind_well_known(&expr->arena, query->name, node))
        return NULL;
    if (!scope->modules)
        return error_new(ERROR_NOT_FOUND, "no symbol '%s' without a program", query->name);

    bool found = false;
    TRY(expr_lookup_global(&expr->arena, scope, query, node, &found));
    if (found || bind_function_static(scope->modules, query->name, node) ||
        bind_inherited(&expr->arena, scope, *query, node) ||
        bind_standard_type(&expr->arena, query->name, node))
        return NULL;
    return not_found(&expr->arena, scope, query);
}
