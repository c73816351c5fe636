#include "dwarf/expr/classes.h"

#include "dwarf/expr/lookup.h"
#include "dwarf/source/die.h"
#include "dwarf/source/names.h"

enum {
    BASE_MAX_VISITS = 1000
};

/* A walk over a class's bases, depth first, up to the first that is wanted. */
struct base_search {
    struct evaluator *arena;
    bool (*is_wanted)(struct base_search *search, const struct type *base);
    const char *name;
    struct node *node;
    int visits;
};

static struct member find_base(struct base_search *search, const struct type *derived)
{
    size_t count = 0;
    const struct member *members = NULL;
    if (derived->kind == TYPE_STRUCT && ++search->visits < BASE_MAX_VISITS)
        members = type_members(type_complete(search->arena, derived), &count);
    for (size_t i = 0; i < count; i++) {
        if (!members[i].is_base)
            continue;
        if (search->is_wanted(search, members[i].type))
            return members[i];
        struct member inner = find_base(search, members[i].type);
        inner.bit_offset += members[i].bit_offset;
        inner.is_computed |= members[i].is_computed;
        if (inner.type)
            return inner;
    }
    return (struct member){ 0 };
}

/* Behind any typedef, for the caller to free; NULL if it has none. */
static char *class_name(const struct type *type)
{
    Dwarf_Die die = type->die;
    return type->kind == TYPE_STRUCT && type->module ? die_qualified_name(type->module, &die)
                                                     : NULL;
}

static bool has_whole_name(struct base_search *search, const struct type *base)
{
    AUTO_FREE char *name = class_name(base);
    return name && !strcmp(name, search->name);
}

static bool has_typed_name(struct base_search *search, const struct type *base)
{
    AUTO_FREE char *name = class_name(base);
    return name && names_qualified_matches(name, search->name);
}

struct member class_base(struct evaluator *arena, const struct type *derived,
                         const struct type *base)
{
    AUTO_FREE char *name = class_name(base);
    if (!name)
        return (struct member){ 0 };
    return find_base(&(struct base_search){ arena, has_whole_name, .name = name }, derived);
}

struct member class_base_named(struct evaluator *arena, const struct type *derived,
                               const char *name)
{
    return find_base(&(struct base_search){ arena, has_typed_name, .name = name }, derived);
}

static bool is_named(Dwarf_Die *die, const char *name)
{
    return strcmp(dwarf_diename(die) ?: "", name) == 0;
}

/* The class only declares it; its definition may be in any unit. */
static bool bind_definition(struct base_search *search, const struct type *class,
                            Dwarf_Die *declaration)
{
    struct evaluator *arena = search->arena;
    AUTO_FREE char *outer = names_scope_of(class->module, declaration);
    struct lookup_query query = { evaluator_printf(arena, "%s::%s", outer, search->name),
                                  .is_global = true };
    struct expr_scope scope = { arena->view, arena->modules, .module = class->module,
                                .scopes = &class->die, .scope_count = 1 };
    bool found = false;
    return !error_discard(expr_lookup_global(arena, &scope, &query, search->node, &found)) && found;
}

static bool binds_static(struct base_search *search, const struct type *class)
{
    class = type_complete(search->arena, class);
    Dwarf_Die die = class->die;
    if (!class->module)
        return false;
    DIE_EACH_CHILD(child, &die) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_enumeration_type && !dwarf_hasattr(&child, DW_AT_enum_class) &&
            expr_bind_enumerator(type_from_die(class->module, &child), search->name, search->node))
            return true;
        if ((tag == DW_TAG_variable || tag == DW_TAG_member) &&
            dwarf_hasattr(&child, DW_AT_declaration) && is_named(&child, search->name))
            return bind_definition(search, class, &child);
    }
    return false;
}

bool class_bind_static(struct evaluator *arena, const struct type *class, const char *name,
                       struct node *node)
{
    struct base_search search = { arena, binds_static, name, .node = node };
    return binds_static(&search, class) || find_base(&search, class).type;
}

static const struct type *variant_in(struct module *module, Dwarf_Die *part, const char *name)
{
    DIE_EACH_CHILD(variant, part) {
        Dwarf_Die member;
        if (dwarf_tag(&variant) == DW_TAG_variant && dwarf_child(&variant, &member) == 0 &&
            is_named(&member, name))
            return type_of_die(module, &member);
    }
    return NULL;
}

const struct type *class_variant_named(const struct type *enumeration, const char *name)
{
    Dwarf_Die die = enumeration->die;
    DIE_EACH_CHILD(child, &die) {
        if (dwarf_tag(&child) == DW_TAG_variant_part)
            return variant_in(enumeration->module, &child, name);
    }
    return NULL;
}
