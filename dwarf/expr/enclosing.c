/* Names in the functions and classes around a place, from the inside out. */
#include "dwarf/expr/classes.h"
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
    struct node *object; /* Points to the object whose members are in reach; may be NULL. */
};

/* The function around a lambda or a local class. */

static bool is_in_some_block(const struct lookup *lookup, Dwarf_Die *scope, unsigned line,
                             struct die_walk *walk, unsigned depth)
{
    DIE_WALK_CHILDREN(block, scope, walk)
    {
        Dwarf_Die found;
        if (dwarf_tag(&block) != DW_TAG_lexical_block || depth > ENCLOSING_MAX_DEPTH)
            continue;
        if ((scope_declares(lookup, NULL, block, &found) &&
             die_number(&found, DW_AT_decl_line, 0) <= line) ||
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
    if (!scope_declares(lookup, ascent->enclosing, *function, &found))
        return NULL;
    if (!defines_variable(&found))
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
                               ? doubt(ascent->enclosing)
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
            return bind_member(ascent, &member, doubt(ascent->enclosing));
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
        if (!has_outer || is_namespace(&outer)) {
            if (has_outer)
                ascent->enclosing->namespace = full_name(lookup->arena, ascent->module, &outer);
            bool may_be_friend = depth == 0 && lookup->language == LANGUAGE_CXX;
            return may_be_friend && lookup->wanted == WANT_ANY
                       ? search_befriending_classes(ascent, &inner)
                       : NULL;
        }
        if (dwarf_tag(&outer) == DW_TAG_subprogram) {
            TRY(search_outer_function(ascent, &outer, &inner));
        } else if (lookup->language == LANGUAGE_CXX) {
            /* A captured `this` is of the first class that is no lambda's. */
            bool in_closure = class_is_closure(ascent->module, &outer);
            if (depth == 0 && in_closure)
                captured = lookup_this(lookup);
            ascent->object = depth == 0    ? lookup_object(lookup)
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
    TRY(lookup_local(lookup, enclosing, node));
    return ascend(&(struct ascent){ lookup, scope->module, enclosing, .node = node });
}
