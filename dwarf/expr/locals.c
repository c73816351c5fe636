/* Names in the place's own blocks, and the object that its function works on. */
#include <strings.h>

#include "dwarf/expr/lookup.h"
#include "dwarf/source/scopes.h"

/* The place's variable that `die`, which may be abstract or NULL, declares; else that of the name.
 */
static const struct variable *find_variable(const struct lookup *lookup, Dwarf_Die *die,
                                            const char *name)
{
    const struct expr_scope *scope = lookup->scope;
    const struct variable *named = NULL;
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    scope_variables(scope->module, scope->scopes, scope->scope_count, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables) {
        Dwarf_Die own = (*variable)->die;
        if (die && die_origin(&own).addr == die_origin(die).addr)
            return *variable;
        if (!named && !strcmp((*variable)->name, name))
            named = *variable;
    }
    return named;
}

static const struct variable *variable_named(const struct lookup *lookup, const char *name)
{
    return find_variable(lookup, NULL, name);
}

static struct node *new_node(const struct lookup *lookup, struct node node)
{
    return arena_copy(&lookup->arena->arena, &node, sizeof node);
}

/* Accepts NULL. */
static struct node *local_node(const struct lookup *lookup, const struct variable *variable)
{
    if (!variable)
        return NULL;
    struct node *node = new_node(lookup, (struct node){ .name = variable->name });
    bind_variable(variable, NODE_LOCAL, node);
    return node;
}

/* gcc's is known by its methods, and clang's is a `class` without a name. */
bool class_is_closure(struct module *module, Dwarf_Die *class)
{
    const struct type *type = type_from_die(module, class);
    Dwarf_Die die = type->die;
    const char *name = dwarf_diename(&die);
    if (type->kind != TYPE_STRUCT || (name && !strchr("_<.", *name)))
        return false;
    DIE_EACH_CHILD(child, &die)
        if (!strncmp(dwarf_diename(&child) ?: "", "operator()", strlen("operator()")))
            return dwarf_tag(&die) == DW_TAG_class_type ? !name
                                                        : die_flag(&child, DW_AT_artificial);
    return false;
}

struct node *lookup_object(const struct lookup *lookup)
{
    return local_node(lookup,
                      variable_named(lookup, "__closure") ?: variable_named(lookup, "this"));
}

struct node *lookup_this(const struct lookup *lookup)
{
    if (lookup->language != LANGUAGE_CXX)
        return NULL;
    struct module *module = lookup->scope->module;
    struct node *object = lookup_object(lookup);
    Dwarf_Die function = own_function(lookup), class;
    if (!die_declaring_scope(module, &function, &class) || !class_is_closure(module, &class))
        return object;
    const struct variable *alias = variable_named(lookup, "this");
    if (alias && alias->role == ROLE_LOCAL && alias->locations)
        return local_node(lookup, alias);

    size_t count;
    const struct member *captures = type_members(type_from_die(module, &class), &count);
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

bool defines_variable(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_formal_parameter || ((tag == DW_TAG_variable || tag == DW_TAG_constant) &&
                                              !die_flag(die, DW_AT_declaration));
}

/* Within one scope, the last declaration before the place hides the others. */
bool scope_declares(const struct lookup *lookup, struct enclosing *enclosing, Dwarf_Die scope,
                    Dwarf_Die *found)
{
    Dwarf_Die forms[] = { scope, die_origin(&scope), die_declaration(&scope) };
    bool has_found = false;
    for (size_t i = 0; i < COUNT_OF(forms) && !has_found; i++) {
        if (i > 0 && forms[i].addr == forms[i - 1].addr)
            continue;
        if (enclosing)
            utarray_push_back(enclosing->scopes, &forms[i]);
        DIE_EACH_CHILD(child, &forms[i]) {
            if (!declares(lookup, &child))
                continue;
            if (!has_found || ((!defines_variable(found) || dwarf_tag(&child) == DW_TAG_variable) &&
                               !is_declared_later(lookup, &child)))
                *found = child;
            has_found = true;
        }
    }
    return has_found;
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

/* gcc may not name a pack of arguments. It is mostly named after its types, as `Args... args` is.
 */
static const struct variable *first_of_pack(const struct lookup *lookup)
{
    Dwarf_Die function = own_function(lookup), declaration = die_declaration(&function);
    const struct variable *unnamed = variable_named(lookup, "pack#0");
    DIE_EACH_CHILD(child, &declaration)
        if (unnamed && dwarf_tag(&child) == DW_TAG_GNU_template_parameter_pack &&
            !strcasecmp(dwarf_diename(&child) ?: "", lookup->name))
            return unnamed;
    return variable_named(lookup, evaluator_printf(lookup->arena, "%s#0", lookup->name));
}

/* Those that no block shows: a pack's, a common block's, those of a block without code, and Go's on
 * the heap. */
static struct error *search_other_locals(const struct lookup *lookup, struct node *node)
{
    const struct variable *escaped =
        variable_named(lookup, evaluator_printf(lookup->arena, "&%s", lookup->name));
    if (!escaped)
        return bind_local(lookup, variable_named(lookup, lookup->name) ?: first_of_pack(lookup),
                          node);
    *node = (struct node){ NODE_DEREFERENCE, .operands = { local_node(lookup, escaped) } };
    return NULL;
}

/* clang lists the statics and types of every block as the function's own. This tells whether one
 * comes after the start of a block that the place is not in. */
static bool may_be_of_other_block(const struct lookup *lookup, Dwarf_Die *die)
{
    const struct expr_scope *scope = lookup->scope;
    bool is_in_frame =
        defines_variable(die) && !variable_is_static(variable_from_die(scope->module, die));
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

struct error *lookup_local(const struct lookup *lookup, struct enclosing *enclosing,
                           struct node *node)
{
    struct node *second = &enclosing->second_choice;
    for (size_t i = 0; i < lookup->scope->scope_count && !is_bound(node); i++) {
        Dwarf_Die found;
        if (!scope_declares(lookup, enclosing, lookup->scope->scopes[i], &found))
            continue;
        struct node *meaning = is_declared_later(lookup, &found)       ? second
                               : may_be_of_other_block(lookup, &found) ? doubt(enclosing)
                                                                       : node;
        if (!is_bound(meaning))
            TRY(defines_variable(&found)
                    ? bind_local(lookup, find_variable(lookup, &found, lookup->name), meaning)
                    : bind_declaration(lookup, lookup->scope->module, &found, meaning));
    }
    return is_bound(node) || is_bound(second) || lookup->wanted != WANT_ANY
               ? NULL
               : search_other_locals(lookup, node);
}
