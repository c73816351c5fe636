#include "dwarf/expr/subject.h"

#include "dwarf/expr/classes.h"

void subject_bind(struct evaluator *arena, struct expr_subject *subject, const char *name,
                  const struct type *type, unsigned slot)
{
    struct expr_binding binding = { name, type, slot, subject->bindings };
    subject->bindings = arena_copy(&arena->arena, &binding, sizeof binding);
}

static void bind_part_of(const struct lookup *lookup, enum node_kind kind, enum slot slot,
                         const struct type *type, struct node *node)
{
    struct node object = { NODE_SLOT, .type = type, .number = slot };
    *node =
        (struct node){ kind, .name = lookup->name,
                       .operands = { arena_copy(&lookup->arena->arena, &object, sizeof object) } };
}

static struct error *lookup_in_object(const struct lookup *lookup, enum slot slot,
                                      const struct type *type, struct node *node)
{
    if (!type_has_members(type))
        return NULL;
    struct class_member member;
    TRY(class_lookup(lookup, type, &member));
    if (member.kind == MEMBER_DATA || (type->is_rust && class_variant_named(type, lookup->name)))
        bind_part_of(lookup, NODE_MEMBER, slot, type, node);
    else if (member.kind == MEMBER_OTHER)
        return bind_declaration(lookup, member.owner->module, &member.die, node);
    return NULL;
}

/* A template's parameters, and the types and constants of the classes around it. */
static struct error *lookup_around(const struct lookup *lookup, const struct type *class,
                                   struct enclosing *enclosing, struct node *node)
{
    Dwarf_Die scope = class->die;
    for (int depth = 0; class->module && depth < TYPE_MAX_DEPTH; depth++) {
        if (dwarf_tag(&scope) == DW_TAG_namespace) {
            enclosing->namespace = full_name(lookup->arena, class->module, &scope);
            break;
        }
        DIE_EACH_CHILD(child, &scope)
            if (declares(lookup, &child) &&
                (dwarf_tag(&child) != DW_TAG_member || die_flag(&child, DW_AT_declaration)))
                return bind_declaration(lookup, class->module, &child, node);
        if (!die_declaring_scope(class->module, &scope, &scope))
            break;
    }
    return NULL;
}

struct error *lookup_in_subject(const struct lookup *lookup, struct enclosing *enclosing,
                                struct node *node)
{
    const struct expr_subject *subject = lookup->scope->subject;
    for (const struct expr_binding *binding = subject->bindings; binding; binding = binding->next) {
        if (!strcmp(binding->name, lookup->name)) {
            *node = (struct node){ binding->slot == SLOT_NONE ? NODE_TYPE : NODE_SLOT,
                                   .type = binding->type, .number = binding->slot };
            return NULL;
        }
    }
    if (!strcmp(lookup->name, "this")) {
        bind_part_of(lookup, NODE_ADDRESS, SLOT_SELF, subject->self, node);
        return NULL;
    }
    TRY(lookup_in_object(lookup, SLOT_SELF, subject->self, node));
    if (!is_bound(node) && subject->self != subject->owner)
        TRY(lookup_in_object(lookup, SLOT_OWNER, subject->owner, node));
    if (is_bound(node) || !subject->sees_globals)
        return NULL;
    return lookup_around(lookup, subject->owner, enclosing, node);
}
