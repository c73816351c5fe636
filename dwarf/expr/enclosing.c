/* Names in the blocks, functions and classes around a place, from the inside out. */
#include <strings.h>

#include "dwarf/expr/classes.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/units.h"

enum {
    ENCLOSING_MAX_DEPTH = 200
};

/* The search on its way out. */
struct ascent {
    const struct lookup *lookup;
    struct module *module;
    struct enclosing *enclosing;
    struct node *node;
    UT_array variables;  /* const struct variable *: the frame's. */
    struct node *object; /* Points to the object whose members are in reach; may be NULL. */
};

static Dwarf_Die own_function(const struct lookup *lookup)
{
    return lookup->scope->scopes[lookup->scope->scope_count - 1];
}

static bool is_class(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static const struct variable *variable_named(const UT_array *variables, const char *name)
{
    ARRAY_EACH(const struct variable *, variable, variables)
        if (!strcmp((*variable)->name, name))
            return *variable;
    return NULL;
}

/* Where to put a meaning that holds only if nothing further out has the name. */
static struct node *doubt(struct ascent *ascent)
{
    ascent->enclosing->is_doubtful = true;
    ascent->enclosing->second_choice = (struct node){ 0 };
    return &ascent->enclosing->second_choice;
}

/* Objects. */

static struct node *new_node(const struct lookup *lookup, struct node node)
{
    return arena_copy(&lookup->arena->arena, &node, sizeof node);
}

static struct node *local_node(const struct lookup *lookup, const struct variable *variable)
{
    struct node node = { .name = variable ? variable->name : NULL };
    if (variable)
        bind_variable(variable, NODE_LOCAL, &node);
    return variable ? new_node(lookup, node) : NULL;
}

/* The class of a lambda. gcc's is known by its methods, and clang's is a `class` without a name. */
static bool is_closure(struct module *module, Dwarf_Die *class)
{
    Dwarf_Die die = type_from_die(module, class)->die;
    const char *name = dwarf_diename(&die);
    if (!die.addr || (name && (name[0] == '_' || name[0] == '<' || name[0] == '.')) != !!name)
        return false;
    DIE_EACH_CHILD(child, &die) {
        const char *method = dwarf_diename(&child);
        if (method && !strncmp(method, "operator()", strlen("operator()")))
            return dwarf_tag(&die) == DW_TAG_class_type ? !name
                                                        : die_flag(&child, DW_AT_artificial);
    }
    return false;
}

/* What the function's own class is reached through. For a lambda, that is its closure. */
static struct node *own_object(const struct lookup *lookup, const UT_array *variables)
{
    return local_node(lookup,
                      variable_named(variables, "__closure") ?: variable_named(variables, "this"));
}

static struct node *captured_this(const struct lookup *lookup, const UT_array *variables,
                                  Dwarf_Die *closure)
{
    const struct variable *alias = variable_named(variables, "this");
    if (alias && alias->role == ROLE_LOCAL && alias->locations)
        return local_node(lookup, alias);

    struct node *object = own_object(lookup, variables);
    size_t count;
    const struct member *captures =
        type_members(type_from_die(lookup->scope->module, closure), &count);
    for (size_t i = 0; object && i < count; i++) {
        const char *name = captures[i].name ?: "";
        if (strcmp(name, "this") != 0 && strcmp(name, "__this") != 0)
            continue;
        object =
            new_node(lookup, (struct node){ NODE_MEMBER, .operands = { object }, .name = name });
        return captures[i].type->kind == TYPE_POINTER
                   ? object
                   : new_node(lookup, (struct node){ NODE_ADDRESS, .operands = { object } });
    }
    return NULL;
}

struct node *lookup_this(const struct lookup *lookup)
{
    const struct expr_scope *scope = lookup->scope;
    if (lookup->language != LANGUAGE_CXX)
        return NULL;
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    scope_variables(scope->module, scope->scopes, scope->scope_count, &variables);
    Dwarf_Die function = own_function(lookup), class;
    if (die_declaring_scope(scope->module, &function, &class) && is_class(&class) &&
        is_closure(scope->module, &class))
        return captured_this(lookup, &variables, &class);
    return own_object(lookup, &variables);
}

/* The frame's own blocks. */

static bool is_automatic(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_formal_parameter || ((tag == DW_TAG_variable || tag == DW_TAG_constant) &&
                                              !die_flag(die, DW_AT_declaration));
}

/* The frame's variable that `die`, which may be abstract, declares. */
static const struct variable *variable_for(const struct ascent *ascent, Dwarf_Die *die)
{
    ARRAY_EACH(const struct variable *, variable, &ascent->variables) {
        Dwarf_Die own = (*variable)->die;
        if (die_origin(&own).addr == die_origin(die).addr)
            return *variable;
    }
    return variable_named(&ascent->variables, dwarf_diename(die));
}

/* Sets *found to what `scope` itself declares. The last before the place hides the others. */
static bool find_in(const struct lookup *lookup, Dwarf_Die scope, Dwarf_Die *found)
{
    bool has_found = false;
    DIE_EACH_CHILD(child, &scope) {
        if (!declares(lookup, &child))
            continue;
        if (!has_found || ((!is_automatic(found) || dwarf_tag(&child) == DW_TAG_variable) &&
                           !is_declared_later(lookup, &child)))
            *found = child;
        has_found = true;
    }
    return has_found;
}

/* The same for a scope that has an abstract instance, or a declaration in a class. */
static bool find_in_any_form(struct ascent *ascent, Dwarf_Die scope, Dwarf_Die *found)
{
    Dwarf_Die forms[] = { scope, die_origin(&scope), die_declaration(&scope) };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (i > 0 && forms[i].addr == forms[i - 1].addr)
            continue;
        utarray_push_back(&ascent->enclosing->scopes, &forms[i]);
        if (find_in(ascent->lookup, forms[i], found))
            return true;
    }
    return false;
}

static struct error *bind_local(const struct lookup *lookup, const struct variable *variable,
                                struct node *node)
{
    if (variable && strchr(variable->name, '#') && !strchr(lookup->name, '#'))
        return error_new(ERROR_NOT_FOUND, "'%s' is a pack of arguments; name one, as in %s",
                         lookup->name, variable->name);
    if (variable)
        bind_variable(variable, NODE_LOCAL, node);
    return NULL;
}

/* gcc may not name a pack of arguments. It is mostly named after its types, as in `Args... args`.
 */
static const struct variable *first_of_pack(const struct ascent *ascent)
{
    const struct lookup *lookup = ascent->lookup;
    const char *name = lookup->name;
    Dwarf_Die function = own_function(lookup), declaration = die_declaration(&function);
    const struct variable *unnamed = variable_named(&ascent->variables, "pack#0");
    DIE_EACH_CHILD(child, &declaration)
        if (unnamed && dwarf_tag(&child) == DW_TAG_GNU_template_parameter_pack &&
            !strcasecmp(dwarf_diename(&child) ?: "", name))
            return unnamed;
    return variable_named(&ascent->variables, evaluator_printf(lookup->arena, "%s#0", name));
}

/* Those that no block shows: a pack's, those of a block without code, and Go's on the heap. */
static struct error *search_other_locals(struct ascent *ascent)
{
    const struct lookup *lookup = ascent->lookup;
    const struct variable *escaped =
        variable_named(&ascent->variables, evaluator_printf(lookup->arena, "&%s", lookup->name));
    if (!escaped)
        return bind_local(lookup,
                          variable_named(&ascent->variables, lookup->name) ?: first_of_pack(ascent),
                          ascent->node);
    *ascent->node = (struct node){ NODE_DEREFERENCE, .operands = { local_node(lookup, escaped) } };
    return NULL;
}

/* clang lists the statics and types of every block as the function's own. This tells whether one
 * comes after the start of a block that the place is not in. */
static bool may_be_of_other_block(const struct lookup *lookup, Dwarf_Die *die)
{
    const struct expr_scope *scope = lookup->scope;
    bool is_in_frame =
        is_automatic(die) && !variable_is_static(variable_from_die(scope->module, die));
    if (is_in_frame || !language_is_like_c(lookup->language) || !die_producer_has(die, "clang"))
        return false;
    for (size_t i = 0; i < scope->scope_count; i++) {
        Dwarf_Die parent = scope->scopes[i], first;
        DIE_EACH_CHILD(block, &parent)
            if (dwarf_tag(&block) == DW_TAG_lexical_block &&
                (i == 0 || block.addr != scope->scopes[i - 1].addr) &&
                dwarf_child(&block, &first) == 0 &&
                die_number(&first, DW_AT_decl_line, UINT32_MAX) <=
                    die_number(die, DW_AT_decl_line, 0))
                return true;
    }
    return false;
}

static struct error *search_frame(struct ascent *ascent)
{
    const struct lookup *lookup = ascent->lookup;
    struct node *second = &ascent->enclosing->second_choice;
    for (size_t i = 0; i < lookup->scope->scope_count && !is_bound(ascent->node); i++) {
        Dwarf_Die found;
        if (!find_in_any_form(ascent, lookup->scope->scopes[i], &found))
            continue;
        struct node *node = is_declared_later(lookup, &found) ? second : ascent->node;
        if (node != second && may_be_of_other_block(lookup, &found))
            node = doubt(ascent);
        if (!is_bound(node))
            TRY(is_automatic(&found) ? bind_local(lookup, variable_for(ascent, &found), node)
                                     : bind_declaration(lookup, ascent->module, &found, node));
    }
    return is_bound(ascent->node) || is_bound(second) || lookup->wanted != WANT_ANY
               ? NULL
               : search_other_locals(ascent);
}

/* The function around a lambda or a local class. */

static bool is_in_some_block(const struct lookup *lookup, Dwarf_Die *scope, unsigned line,
                             struct die_walk *walk, unsigned depth)
{
    DIE_WALK_CHILDREN(block, scope, walk)
    {
        Dwarf_Die found;
        if (dwarf_tag(&block) != DW_TAG_lexical_block || depth > ENCLOSING_MAX_DEPTH)
            continue;
        if ((find_in(lookup, block, &found) && die_number(&found, DW_AT_decl_line, 0) <= line) ||
            is_in_some_block(lookup, &block, line, walk, depth + 1))
            return true;
    }
    return false;
}

static struct error *search_outer_function(struct ascent *ascent, Dwarf_Die *function,
                                           Dwarf_Die *inner)
{
    const struct lookup *lookup = ascent->lookup;
    unsigned line = (unsigned)die_number(inner, DW_AT_decl_line, UINT32_MAX);
    /* The compilers do not record in which of its blocks the inner one lies. */
    if (lookup->wanted == WANT_ANY &&
        is_in_some_block(lookup, function, line, &(struct die_walk){ 0 }, 0))
        return error_new(ERROR_NOT_FOUND,
                         "'%s' may belong to a block of the enclosing function, which is out of "
                         "reach here; for a global, write ::%s",
                         lookup->name, lookup->name);
    Dwarf_Die found;
    if (!find_in_any_form(ascent, *function, &found))
        return NULL;
    if (!is_automatic(&found))
        return bind_declaration(lookup, ascent->module, &found, ascent->node);
    if (die_number(&found, DW_AT_decl_line, 0) > line)
        return NULL;

    const struct variable *variable = variable_from_die(ascent->module, &found);
    if (!variable_is_static(variable) && !dwarf_hasattr(&found, DW_AT_const_value))
        return error_new(ERROR_NOT_FOUND,
                         "'%s' belongs to the enclosing function and is not captured; "
                         "choose that function's frame",
                         lookup->name);
    bind_variable(variable, NODE_VARIABLE, ascent->node);
    return NULL;
}

/* Classes. */

/* A template does not look in a base that depends on its parameters. */
static bool may_be_dependent(const struct type *class, const struct member_path *path)
{
    if (!path || !path->member->is_base)
        return false;
    const char *arguments = strchr(class->name, '<'), *base = path->member->type->name;
    return arguments && (strchr(base, '<') || strstr(arguments, base));
}

static struct error *bind_member(struct ascent *ascent, struct class_member *member,
                                 struct node *node)
{
    const struct lookup *lookup = ascent->lookup;
    if (member->kind == MEMBER_OTHER)
        return bind_declaration(lookup, member->owner->module, &member->die, node);
    if (!ascent->object)
        return error_new(ERROR_NOT_FOUND,
                         "'%s' is a member of '%s', and there is no such object here; "
                         "for a global, write ::%s",
                         lookup->name, member->owner->name, lookup->name);
    *node = (struct node){ NODE_MEMBER, .operands = { ascent->object }, .name = lookup->name };
    return NULL;
}

static struct error *search_class(struct ascent *ascent, Dwarf_Die *die)
{
    const struct lookup *lookup = ascent->lookup;
    const struct type *class = type_complete(lookup->arena, type_from_die(ascent->module, die));
    struct class_member member;
    Dwarf_Die definition = class->die;
    DIE_EACH_CHILD(child, &definition)
        if (die_is_template_parameter(&child) && declares(lookup, &child))
            return bind_declaration(lookup, class->module, &child, ascent->node);
    TRY(class_lookup(lookup, class, &member));
    if (member.kind != MEMBER_NONE)
        return bind_member(ascent, &member,
                           may_be_dependent(class, member.path) && lookup->wanted == WANT_ANY
                               ? doubt(ascent)
                               : ascent->node);

    /* The standard library's data members have reserved names. */
    const struct type *undefined = member.undefined_base;
    if (undefined && lookup->wanted == WANT_ANY && strncmp(undefined->name, "std::", 5) != 0)
        return error_new(ERROR_NOT_FOUND,
                         "'%s' may be a member of '%s', which the debug information does not "
                         "define; for a global, write ::%s",
                         lookup->name, undefined->name, lookup->name);
    return NULL;
}

/* A friend that is defined inside its class sees the class's names, but is recorded as a function
 * outside. Such a function is inline, and takes the class as an argument. */
static struct error *search_befriending_classes(struct ascent *ascent, Dwarf_Die *function)
{
    uint64_t entry;
    const struct symbol *symbol = dwarf_tag(function) == DW_TAG_subprogram &&
                                          die_entry_address(ascent->module, function, &entry)
                                      ? symbol_at(ascent->module, entry)
                                      : NULL;
    if ((symbol && symbol->binding == STB_GLOBAL) || !die_flag(function, DW_AT_external))
        return NULL;
    Dwarf_Die origin = die_origin(function);
    DIE_EACH_CHILD(parameter, &origin) {
        if (dwarf_tag(&parameter) != DW_TAG_formal_parameter)
            continue;
        const struct type *class = type_of_die(ascent->module, &parameter);
        class =
            class->kind == TYPE_REFERENCE || class->kind == TYPE_POINTER ? class->target : class;
        struct class_member member;
        if (class->kind == TYPE_STRUCT && !class->is_incomplete &&
            !error_discard(class_lookup(ascent->lookup, class, &member)) &&
            member.kind == MEMBER_OTHER && dwarf_tag(&member.die) != DW_TAG_subprogram &&
            member.die.addr != member.owner->die.addr)
            return bind_member(ascent, &member, doubt(ascent));
    }
    return NULL;
}

static struct error *ascend(struct ascent *ascent)
{
    const struct lookup *lookup = ascent->lookup;
    Dwarf_Die inner = own_function(lookup), outer;
    struct node *captured = NULL;
    for (int depth = 0; depth < ENCLOSING_MAX_DEPTH && !is_bound(ascent->node); depth++) {
        bool has_outer = die_declaring_scope(ascent->module, &inner, &outer);
        if (!has_outer || dwarf_tag(&outer) == DW_TAG_namespace) {
            if (has_outer)
                ascent->enclosing->namespace = full_name(lookup->arena, ascent->module, &outer);
            bool may_be_friend = depth == 0 && lookup->language == LANGUAGE_CXX;
            return may_be_friend && lookup->wanted == WANT_ANY
                       ? search_befriending_classes(ascent, &inner)
                       : NULL;
        }
        if (dwarf_tag(&outer) == DW_TAG_subprogram) {
            TRY(search_outer_function(ascent, &outer, &inner));
        } else if (is_class(&outer) && lookup->language == LANGUAGE_CXX) {
            /* A captured `this` is of the first class that is no lambda's. */
            bool in_closure = is_closure(ascent->module, &outer);
            if (depth == 0 && in_closure)
                captured = captured_this(lookup, &ascent->variables, &outer);
            ascent->object = depth == 0    ? own_object(lookup, &ascent->variables)
                             : !in_closure ? TAKE(captured)
                                           : NULL;
            TRY(search_class(ascent, &outer));
        }
        inner = outer;
    }
    return NULL;
}

struct error *lookup_enclosing(const struct lookup *lookup, struct enclosing *enclosing,
                               struct node *node)
{
    const struct expr_scope *scope = lookup->scope;
    if (!scope->scope_count)
        return NULL;
    if (lookup->language == LANGUAGE_CXX && !strcmp(lookup->name, "this")) {
        struct node *this = lookup_this(lookup);
        *node = this ? *this : *node;
        return this ? NULL : error_new(ERROR_NOT_FOUND, "this function has no 'this'");
    }
    struct ascent ascent = { lookup, scope->module, enclosing, node,
                             .variables = ARRAY_OF(const struct variable *) };
    scope_variables(scope->module, scope->scopes, scope->scope_count, &ascent.variables);
    struct error *error = search_frame(&ascent) ?: ascend(&ascent);
    array_free(&ascent.variables);
    return error;
}
