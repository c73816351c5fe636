/* A name, one part after another. */
#include "dwarf/expr/lookup.h"

#include "base/alloc.h"
#include "dwarf/expr/classes.h"
#include "dwarf/expr/subject.h"

/* Names that are macros or keywords, and so are not in the debug information. */
static bool bind_well_known(struct evaluator *arena, const char *name, struct node *node)
{
    node->number = !strcmp(name, "true");
    if (node->number || !strcmp(name, "false"))
        node->type = type_builtin(arena, BUILTIN_BOOL);
    else if (!strcmp(name, "NULL") || !strcmp(name, "nullptr"))
        node->type = type_pointer_to(arena, type_builtin(arena, BUILTIN_VOID));
    node->kind = node->type ? NODE_INTEGER : NODE_UNBOUND;
    return node->type;
}

static bool sees_globals(const struct lookup *lookup)
{
    return !lookup->scope->subject || lookup->scope->subject->sees_globals;
}

static struct error *lookup_in_namespace(struct lookup lookup, const char *namespace,
                                         struct node *node)
{
    AUTO_ARRAY UT_array visible = ARRAY_OF(struct visible);
    lookup.visible = &visible;
    namespaces_within(&lookup, namespace);
    return lookup_global(&lookup, node);
}

/* Go puts the package's name before its globals', as in "main.count" and "net/http.count". */
static const char *in_go_package(const struct lookup *lookup)
{
    Dwarf_Die function = own_function(lookup);
    const char *name = dwarf_diename(&function) ?: "", *last = name;
    for (const char *at = name; *at && *at != '[' && *at != '('; at++)
        last = *at == '/' ? at : last;
    int length = (int)(last - name + (ptrdiff_t)strcspn(last, "."));
    return evaluator_printf(lookup->arena, "%.*s.%s", length, name, lookup->name);
}

static struct error *lookup_outside_functions(struct lookup lookup,
                                              const struct enclosing *enclosing, struct node *node)
{
    namespaces_around(&lookup, enclosing);
    if (is_bound(&enclosing->second_choice))
        return lookup_in_unit(&lookup, node);
    /* Nothing says what a file in an unknown language sees of the others. */
    if (lookup.language == LANGUAGE_OTHER && !strchr(lookup.name, '.')) {
        if (die_language(&lookup.unit) != DW_LANG_Go)
            return lookup_in_unit(&lookup, node);
        lookup.name = in_go_package(&lookup);
    }
    return lookup_global(&lookup, node);
}

static struct error *lookup_unqualified(struct lookup lookup, struct node *node)
{
    AUTO_ARRAY UT_array visible = ARRAY_OF(struct visible);
    AUTO_ARRAY UT_array scopes = ARRAY_OF(Dwarf_Die);
    struct enclosing enclosing = { "", .scopes = &scopes };
    lookup.visible = &visible;
    TRY((lookup.scope->subject ? lookup_in_subject : lookup_enclosing)(&lookup, &enclosing, node));
    if (!is_bound(node) && sees_globals(&lookup))
        TRY(lookup_outside_functions(lookup, &enclosing, node));
    if (enclosing.is_doubtful && (is_bound(node) || lookup_nearer_symbol(&lookup, -1)))
        return error_new(ERROR_NOT_FOUND,
                         "'%s' has two meanings, and the debug information does not tell which is "
                         "in scope; name its class, function or namespace, as in ::%s",
                         lookup.name, lookup.name);
    if (!is_bound(node))
        *node = enclosing.second_choice;
    return NULL;
}

/* Base::member, in a method. */
static struct error *bind_member_of_base(const struct lookup *lookup, const struct type *class,
                                         struct node *node)
{
    struct node *this = lookup_this(lookup);
    if (!this)
        return error_new(ERROR_NOT_FOUND, "'%s' is a member of each '%s'; name the object too",
                         lookup->name, class->name);
    Dwarf_Die die = class->die;
    struct node base = { NODE_BASE, .operands = { this },
                         .name = full_name(lookup->arena, class->module, &die) };
    node->kind = NODE_MEMBER;
    node->name = lookup->name;
    node->operands[0] = arena_copy(&lookup->arena->arena, &base, sizeof base);
    return NULL;
}

static struct error *lookup_in_type(const struct lookup *lookup, const struct type *type,
                                    struct node *node)
{
    if (bind_enumerator(type, lookup->name, node) || !type->module)
        return NULL;
    struct class_member member;
    TRY(class_lookup(lookup, type, &member));
    if (member.kind == MEMBER_DATA)
        return bind_member_of_base(lookup, type, node);
    if (member.kind == MEMBER_OTHER)
        return bind_declaration(lookup, member.owner->module, &member.die, node);

    /* A unit leaves out the members that it has no use for, which another may describe. */
    Dwarf_Die die = type->die;
    const char *name = full_name(lookup->arena, type->module, &die);
    return *name ? lookup_in_namespace(*lookup, name, node) : NULL;
}

static struct error *lookup_parts(struct lookup lookup, const struct lookup_query *query,
                                  const char *qualified, struct node *node)
{
    const char *qualifier = qualifier_of(lookup.arena, qualified);
    lookup.name = name_last_part(qualified);
    if (lookup.language == LANGUAGE_RUST && lookup.wanted == WANT_SCOPE &&
        (node->name = namespace_of_rust_path(&lookup, qualified))) {
        node->kind = NODE_NAMESPACE;
        return NULL;
    }
    if (!*qualifier)
        return query->is_global || query->file ? lookup_in_namespace(lookup, "", node)
                                               : lookup_unqualified(lookup, node);

    struct lookup of_scope = lookup;
    of_scope.wanted = WANT_SCOPE;
    of_scope.file = NULL;
    struct node scope = { 0 };
    TRY(lookup_parts(of_scope, query, qualifier, &scope));
    if (scope.kind == NODE_TYPE)
        return lookup_in_type(&lookup, scope.type, node);
    /* A namespace may be known from its symbols alone. */
    return lookup_in_namespace(lookup, scope.kind == NODE_NAMESPACE ? scope.name : qualifier, node);
}

static struct error *bind_static_of(struct module *module, Dwarf_Die *function, const char *name,
                                    struct node *node)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    scope_variables(module, function, 1, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables) {
        if (strcmp((*variable)->name, name) != 0 || !variable_is_static(*variable))
            continue;
        Dwarf_Die die = (*variable)->die, known = is_bound(node) ? node->variable->die : die;
        if (die_origin(&die).addr != die_origin(&known).addr &&
            !(node->variable->is_external && !strcmp(die_symbol_name(function), node->name)))
            return error_new(ERROR_NOT_FOUND,
                             "several functions of that name have a static '%s'; "
                             "evaluate it in a frame of the one that you mean",
                             name);
        bind_variable(*variable, NODE_VARIABLE, node);
        node->name = die_symbol_name(function);
    }
    return NULL;
}

/* function::name, for a static variable of that function. */
static struct error *lookup_function_static(const struct lookup *lookup, const char *qualified,
                                            struct node *node)
{
    struct module *module;
    const char *function = qualifier_of(lookup->arena, qualified);
    for (size_t i = 0; *function && !is_bound(node) && (module = nth_module(lookup, i)); i++) {
        for (struct name_entry *entry =
                 names_in_module(module, name_last_part(function), NAMES_OUTSIDE_FUNCTIONS);
             entry; entry = entry->next) {
            if (entry->kind == NAME_FUNCTION && name_entry_matches(module, entry, function))
                TRY(bind_static_of(module, &entry->die, name_last_part(qualified), node));
        }
    }
    return NULL;
}

static struct error *lookup_anywhere(const struct lookup *lookup, const struct lookup_query *query,
                                     struct node *node)
{
    if (bind_well_known(lookup->arena, query->name, node))
        return NULL;
    if (!lookup->scope->modules)
        return error_new(ERROR_NOT_FOUND, "no symbol '%s' without a program", query->name);
    unsigned parts = 1;
    for (const char *at = query->name; (at = strstr(at, "::")); at += 2)
        if (++parts > TYPE_MAX_DEPTH)
            return error_new(ERROR_LIMIT, "the name has more than %d parts", TYPE_MAX_DEPTH);

    TRY(lookup_parts(*lookup, query, query->name, node));
    if (!is_bound(node) && !lookup->scope->subject)
        TRY(lookup_function_static(lookup, query->name, node));
    if (!is_bound(node) && (node->type = type_named(lookup->arena, query->name)))
        node->kind = NODE_TYPE;
    return is_bound(node) ? NULL : lookup_not_found(lookup, query);
}

struct error *expr_lookup(struct evaluator *arena, const struct expr_scope *scope,
                          const struct lookup_query *query, struct node *node)
{
    struct lookup lookup = { arena, scope, expr_scope_language(scope),
                             .wanted = query->is_tag ? WANT_TAG : WANT_ANY, .file = query->file };
    if (scope->scope_count) {
        Dwarf_Die function = scope->scopes[scope->scope_count - 1];
        lookup.unit = names_source_unit(&function);
    }
    struct node found = { 0 };
    TRY(lookup_anywhere(&lookup, query, &found));
    if (found.kind != NODE_MEMBER)
        found.name = query->name;
    for (struct node *made = &found; made; made = made->operands[0])
        made->token = node->token;
    *node = found;
    return NULL;
}
