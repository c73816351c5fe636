#include "dwarf/expr/classes.h"

enum {
    CLASS_MAX_VISITS = 10000
};

/* A walk over a class and its bases. */
struct class_search {
    struct evaluator *arena;
    const struct lookup *lookup; /* For a member; */
    const char *base_name;       /* or else for a base class. */
    bool is_whole_name;
    unsigned visits, depth;
};

static struct error *search_class(struct class_search *search, const struct type *class,
                                  struct class_member *found);

static const struct member_path *prepend(struct evaluator *arena, const struct member *member,
                                         const struct member_path *rest)
{
    struct member_path path = { member, rest };
    return arena_copy(&arena->arena, &path, sizeof path);
}

static const struct member_path *joined(struct evaluator *arena, const struct member_path *first,
                                        const struct member_path *second)
{
    return first ? prepend(arena, first->member, joined(arena, first->rest, second)) : second;
}

/* Behind any typedef; "" if it has none. */
static const char *class_name(struct evaluator *arena, const struct type *type)
{
    Dwarf_Die die = type->die;
    return type->kind == TYPE_STRUCT && type->module ? full_name(arena, type->module, &die) : "";
}

static bool is_virtual(const struct member *member)
{
    Dwarf_Die die = member->die;
    return member->is_base && die_number(&die, DW_AT_virtuality, 0) != 0;
}

/* The path from its last virtual base on; NULL if it has none. */
static const struct member_path *shared_part(const struct member_path *path)
{
    const struct member_path *last = NULL;
    for (; path; path = path->rest)
        last = is_virtual(path->member) ? path : last;
    return last;
}

static bool is_same_class(struct evaluator *arena, const struct type *a, const struct type *b)
{
    return !strcmp(class_name(arena, a), class_name(arena, b));
}

static bool is_same_part(struct evaluator *arena, const struct member_path *a,
                         const struct member_path *b)
{
    a = shared_part(a);
    b = shared_part(b);
    if (!a || !b)
        return false;
    for (; a && b; a = a->rest, b = b->rest)
        if (!is_same_class(arena, a->member->type, b->member->type))
            return false;
    return !a && !b;
}

static bool inherits_virtually(struct class_search *search, const struct type *class,
                               const struct type *base, unsigned depth)
{
    size_t count;
    const struct member *members = type_members(type_complete(search->arena, class), &count);
    for (size_t i = 0; i < count && depth < TYPE_MAX_DEPTH; i++) {
        if (!members[i].is_base || ++search->visits > CLASS_MAX_VISITS)
            continue;
        if ((is_virtual(&members[i]) && is_same_class(search->arena, members[i].type, base)) ||
            inherits_virtually(search, members[i].type, base, depth + 1))
            return true;
    }
    return false;
}

/* A class hides the names of its virtual base, also where another path leads to that base. */
static bool hides(struct class_search *search, const struct class_member *hider,
                  const struct class_member *hidden)
{
    const struct member_path *shared = shared_part(hidden->path);
    return search->lookup && shared &&
           inherits_virtually(search, hider->owner, shared->member->type, 0);
}

/* Adds to *found what one more base has. */
static struct error *merge(struct class_search *search, struct class_member *found,
                           struct class_member other)
{
    other.undefined_base = found->undefined_base = found->undefined_base ?: other.undefined_base;
    if (other.kind == MEMBER_NONE)
        return NULL;
    if (found->kind == MEMBER_NONE || hides(search, &other, found)) {
        *found = other;
        return NULL;
    }
    bool is_one_class = is_same_class(search->arena, found->owner, other.owner);
    if (hides(search, found, &other) || (is_one_class && other.kind == MEMBER_OTHER) ||
        is_same_part(search->arena, found->path, other.path))
        return NULL;

    const char *first = found->path->member->name ?: "?", *second = other.path->member->name ?: "?";
    if (!search->lookup)
        return error_new(ERROR_NOT_FOUND,
                         "'%s' is a base class more than once; go through '%s' or '%s'",
                         search->base_name, first, second);
    const char *name = search->lookup->name;
    return error_new(ERROR_NOT_FOUND, "'%s' is ambiguous; say which, as in %s::%s or %s::%s", name,
                     first, name, second, name);
}

static struct error *search_part(struct class_search *search, const struct member *part,
                                 struct class_member *found)
{
    struct class_member inner = { 0 };
    const char *name = search->base_name ? class_name(search->arena, part->type) : NULL;
    if (name && (search->is_whole_name ? !strcmp(name, search->base_name)
                                       : names_qualified_matches(name, search->base_name)))
        inner = (struct class_member){ MEMBER_DATA, .owner = part->type };
    else
        TRY(search_class(search, part->type, &inner));
    if (inner.kind != MEMBER_NONE)
        inner.path = prepend(search->arena, part, inner.path);
    return merge(search, found, inner);
}

static struct error *find_base(struct evaluator *arena, const struct type *derived,
                               const char *name, bool is_whole_name,
                               const struct member_path **path)
{
    struct class_member found = { 0 };
    struct class_search search = { arena, .base_name = name, .is_whole_name = is_whole_name };
    if (*name && derived->kind == TYPE_STRUCT)
        TRY(search_class(&search, derived, &found));
    *path = found.path;
    return NULL;
}

/* For `using Base::member`. */
static struct error *follow_using(struct class_search *search, const struct type *class,
                                  struct class_member *found)
{
    Dwarf_Die target, owner;
    const struct member_path *path = NULL;
    die_imported_name(&found->die, &target);
    if (die_declaring_scope(class->module, &target, &owner))
        TRY(class_base(search->arena, class, type_from_die(class->module, &owner), &path));
    if (!path && dwarf_tag(&target) == DW_TAG_member && !die_flag(&target, DW_AT_declaration))
        *found = (struct class_member){ 0 };
    if (!path)
        return NULL;

    const struct member_path *last = path;
    while (last->rest)
        last = last->rest;
    *found = (struct class_member){ 0 };
    TRY(search_class(search, last->member->type, found));
    found->path = found->kind == MEMBER_NONE ? NULL : joined(search->arena, path, found->path);
    found->owner = found->kind == MEMBER_DATA ? class : found->owner;
    return NULL;
}

/* Neither a template's parameter nor a constructor is a member that has a name. */
static bool is_named_member(Dwarf_Die *class, Dwarf_Die *child, const char *name)
{
    int tag = dwarf_tag(child);
    if (tag == DW_TAG_subprogram)
        return !names_qualified_matches(dwarf_diename(class) ?: "", name);
    if (tag == DW_TAG_member)
        return dwarf_hasattr(child, DW_AT_declaration);
    return !die_is_template_parameter(child);
}

static struct error *search_own(struct class_search *search, const struct type *class,
                                struct class_member *found)
{
    const struct lookup *lookup = search->lookup;
    size_t count;
    const struct member *members = type_members(class, &count);
    for (size_t i = 0; i < count && lookup->wanted == WANT_ANY && !found->kind; i++) {
        if (!members[i].name)
            TRY(search_part(search, &members[i], found));
        else if (!members[i].is_base && !strcmp(members[i].name, lookup->name))
            *found = (struct class_member){ MEMBER_DATA, prepend(search->arena, &members[i], NULL),
                                            .owner = class };
    }
    Dwarf_Die die = class->die;
    if (found->kind || !class->module || die_is_in_c(&die))
        return NULL;
    DIE_EACH_CHILD(child, &die) {
        if (!declares(lookup, &child) || !is_named_member(&die, &child, lookup->name))
            continue;
        *found = (struct class_member){ MEMBER_OTHER, .owner = class, .die = child };
        return dwarf_tag(&child) == DW_TAG_imported_declaration ? follow_using(search, class, found)
                                                                : NULL;
    }
    /* Inside a class, its name means the class. */
    const char *name = dwarf_diename(&die);
    if (name && name_entry_is(&(struct name_entry){ .name = name }, lookup->name))
        *found = (struct class_member){ MEMBER_OTHER, .owner = class, .die = die };
    return NULL;
}

static struct error *search_bases(struct class_search *search, const struct type *class,
                                  struct class_member *found)
{
    size_t count;
    const struct member *members = type_members(class, &count);
    for (size_t i = 0; i < count; i++)
        if (members[i].is_base)
            TRY(search_part(search, &members[i], found));
    return NULL;
}

static struct error *search_class(struct class_search *search, const struct type *class,
                                  struct class_member *found)
{
    if (++search->visits > CLASS_MAX_VISITS || ++search->depth > TYPE_MAX_DEPTH)
        return error_new(ERROR_LIMIT, "'%s' has too many base classes", class->name);
    class = type_complete(search->arena, class);
    if (class->is_incomplete)
        found->undefined_base = class;
    if (search->lookup)
        TRY(search_own(search, class, found));
    if (found->kind == MEMBER_NONE)
        TRY(search_bases(search, class, found));
    search->depth--;
    return NULL;
}

struct error *class_lookup(const struct lookup *lookup, const struct type *class,
                           struct class_member *found)
{
    *found = (struct class_member){ 0 };
    return search_class(&(struct class_search){ lookup->arena, .lookup = lookup }, class, found);
}

struct error *class_base(struct evaluator *arena, const struct type *derived,
                         const struct type *base, const struct member_path **path)
{
    return find_base(arena, derived, class_name(arena, base), true, path);
}

struct error *class_base_named(struct evaluator *arena, const struct type *derived,
                               const char *name, const struct member_path **path)
{
    return find_base(arena, derived, name, false, path);
}

const struct type *class_variant_named(const struct type *enumeration, const char *name)
{
    Dwarf_Die die = enumeration->die, member;
    DIE_EACH_CHILD(part, &die)
        if (dwarf_tag(&part) == DW_TAG_variant_part)
            DIE_EACH_CHILD(variant, &part)
                if (dwarf_tag(&variant) == DW_TAG_variant && dwarf_child(&variant, &member) == 0 &&
                    !strcmp(dwarf_diename(&member) ?: "", name))
                    return type_of_die(enumeration->module, &member);
    return NULL;
}
