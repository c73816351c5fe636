/* The typing rules of the functions with which printers find their way through a library's types,
 * whose names they need not know. */
#include "base/alloc.h"
#include "dwarf/expr/check.h"
#include "dwarf/natvis/natvis.h"
#include "dwarf/source/names.h"
#include "dwarf/value/dynamic.h"

enum {
    BASES_MAX_VISITS = 1000
};

static struct node *select_member(const struct check *check, struct node *whole,
                                  const struct member *member)
{
    struct node node = { NODE_MEMBER,
                         check->node->token,
                         { whole },
                         .type = type_complete(check->arena, member->type),
                         .bit_size = member->bit_size,
                         .member = member };
    return arena_copy(&check->arena->arena, &node, sizeof node);
}

static const struct member *members_of(const struct check *check, const struct node *node,
                                       size_t *count)
{
    return type_members(type_complete(check->arena, referent(node->type)), count);
}

static struct error *become(const struct check *check, const struct node *node)
{
    if (!node)
        return check_wrong_operands(check);
    *check->node = *node;
    return NULL;
}

/* Libraries wrap a number or a pointer in layers of structs, each with its payload last. */
struct error *check_inner(struct check *check)
{
    struct node *node = check->node->operands[0];
    for (int depth = 0; node && type_has_members(referent(node->type)); depth++) {
        size_t count;
        const struct member *members = members_of(check, node, &count);
        while (count > 0 && members[count - 1].type->size == 0)
            count--;
        node = count && depth < TYPE_MAX_DEPTH ? select_member(check, node, &members[count - 1])
                                               : NULL;
    }
    return become(check, node);
}

static struct node *find_base(const struct check *check, struct node *whole, const char *pattern,
                              unsigned *visits)
{
    size_t count;
    const struct member *members = members_of(check, whole, &count);
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_ARRAY UT_array arguments = ARRAY_OF(struct natvis_argument);
    for (size_t i = 0; i < count && members[i].is_base; i++) {
        struct natvis_subject subject = natvis_subject_of(&scratch, members[i].type);
        if (natvis_matches(&scratch, pattern, &subject, &arguments))
            return select_member(check, whole, &members[i]);
    }
    struct node *found = NULL;
    for (size_t i = 0; i < count && members[i].is_base && !found && ++*visits < BASES_MAX_VISITS;
         i++)
        found = find_base(check, select_member(check, whole, &members[i]), pattern, visits);
    return found;
}

/* $_part(x, N) is a base or member by its position, and $_base(x, "PATTERN") a base by its name. */
struct error *check_part(struct check *check)
{
    struct node *whole = check->node->operands[0];
    const struct token *which = &check->node->operands[1]->token;
    if (check->node->operands[1]->kind != NODE_LITERAL)
        return check_wrong_operands(check);
    if (which->kind == TOKEN_STRING) {
        AUTO_FREE char *pattern = name_canonical(which->text);
        return become(check, find_base(check, whole, pattern, &(unsigned){ 0 }));
    }
    size_t count;
    const struct member *members = members_of(check, whole, &count);
    return become(check, which->integer >= 0 && which->integer < (int128_t)count
                             ? select_member(check, whole, &members[which->integer])
                             : NULL);
}

/* $_after(p, SIZE, TYPE) is the TYPE that follows SIZE bytes at p, as in a struct. */
struct error *check_after(struct check *check)
{
    const struct type *type = type_complete(check->arena, check->node->type);
    check->node->number = type_alignment(check->arena, type);
    return check_result_if(check, is_pointer(check->left) && is_integer(check->right), type);
}

struct error *check_pair(struct check *check)
{
    struct node **operands = check->node->operands;
    return check_result_if(
        check, true,
        type_pair_of(check->arena, referent(operands[0]->type), referent(operands[1]->type)));
}

struct error *check_holds(struct check *check)
{
    return check_result_if(check, check->node->operands[0]->kind == NODE_VARIANT,
                           type_builtin(check->arena, BUILTIN_BOOL));
}

struct error *check_unsized(struct check *check)
{
    const struct type *type = type_trait_object(check->left);
    return check_result_if(check, type, type);
}
