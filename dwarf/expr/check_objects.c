/* The typing rules of what names, measures or casts an object. */
#include "base/suggest.h"
#include "dwarf/expr/check.h"
#include "dwarf/expr/classes.h"
#include "dwarf/source/die.h"
#include "dwarf/value/library.h"

struct error *check_complete(const struct check *check, const struct type **type)
{
    *type = type_complete(check->arena, *type);
    if (!(*type)->is_incomplete && (*type)->kind != TYPE_UNSUPPORTED)
        return NULL;
    Dwarf_Die die = (*type)->die;
    bool is_clangs = (*type)->module && die_producer_has(&die, "clang");
    const char *hint = is_clangs ? "; clang may need -fstandalone-debug" : "";
    return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                         "the debug information does not define '%s'%s", (*type)->name, hint);
}

/* Stands for any value of the type, to ask what members it has. */
static const struct value *specimen(const struct check *check, const struct type *type)
{
    return value_unknown(check->arena, type_complete(check->arena, type), VALUE_OPTIMIZED_OUT, "");
}

/* What the first operand stands for, if it is a library's string, vector or smart pointer. */
static const struct type *contents_type(const struct check *check)
{
    const struct value *contents = library_contents(specimen(check, check->left));
    return contents ? contents->type : NULL;
}

static struct error *unwrap(struct check *check)
{
    if (has_members(check->left))
        TRY(check_complete(check, &check->left));
    return contents_type(check) ? check_insert(check, NODE_CONTENTS) : NULL;
}

struct error *check_as_scalar(struct check *check)
{
    const struct type *contents = contents_type(check);
    return contents && is_pointer(contents) ? unwrap(check) : NULL;
}

static struct error *require_string(const struct check *check, const struct type *type)
{
    if (has_members(type))
        TRY(check_complete(check, &type));
    bool is_string = is_pointer(type)
                         ? type->target->kind == TYPE_INTEGER && type->target->size == 1
                         : library_is_string(specimen(check, type));
    return check_result_if(check, is_string, type_builtin(check->arena, BUILTIN_INT));
}

struct error *check_strings(struct check *check)
{
    TRY(require_string(check, check->left));
    return check->right ? require_string(check, check->right) : NULL;
}

struct error *check_contents(struct check *check)
{
    check->node->type = contents_type(check);
    return NULL;
}

struct error *check_length(struct check *check)
{
    if (is_pointer(check->left) && has_members(check->left->target))
        TRY(check_insert(check, NODE_DEREFERENCE));
    TRY(check_complete(check, &check->left));
    const struct type *contents = contents_type(check);
    if (!contents || contents->kind != TYPE_ARRAY)
        return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                             "an expression cannot call the program's functions, and dwstub does "
                             "not know the length of '%s'",
                             check->left->name);
    check->node->type = type_builtin(check->arena, BUILTIN_UNSIGNED_LONG);
    return unwrap(check);
}

static struct error *result_pointed_to(const struct check *check, const struct type *pointer)
{
    if (!is_pointer(pointer))
        return check_wrong_operands(check);
    if (pointer->target->kind == TYPE_VOID)
        return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                             "a 'void *' does not say what it points to; cast it first");
    return check_result_if(check, true, type_complete(check->arena, pointer->target));
}

struct error *check_dereference(struct check *check)
{
    TRY(unwrap(check));
    return result_pointed_to(check, check->left);
}

struct error *check_index(struct check *check)
{
    struct node *node = check->node;
    TRY(unwrap(check));
    if (is_integer(check->right))
        return result_pointed_to(check, check->left);
    if (!is_integer(check->left))
        return check_wrong_operands(check);
    TRY(result_pointed_to(check, check->right));
    struct node *index = node->operands[0];
    node->operands[0] = node->operands[1];
    node->operands[1] = index;
    return NULL;
}

static struct error *require_object(const struct check *check)
{
    switch (check->node->operands[0]->kind) {
    case NODE_VARIABLE:
    case NODE_LOCAL:
    case NODE_OBJECT:
    case NODE_THREAD_LOCAL:
    case NODE_DEREFERENCE:
    case NODE_MEMBER:
    case NODE_BASE:
    case NODE_INDEX:
    case NODE_REPEAT:
    case NODE_CAST:
    case NODE_CONDITIONAL:
        return NULL;
    default:
        return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                             "%s needs an object in memory", check->node->token.text);
    }
}

struct error *check_address(struct check *check)
{
    check->node->type = type_pointer_to(check->arena, referent(check->node->operands[0]->type));
    return require_object(check);
}

struct error *check_repeat(struct check *check)
{
    const struct type *element = referent(check->node->operands[0]->type);
    TRY(require_object(check));
    TRY(check_complete(check, &element));
    struct type *array = evaluator_alloc(check->arena, sizeof *array);
    *array = *type_array_of(check->arena, element, 0);
    array->is_dynamic = true;
    return check_result_if(check, is_integer(check->right), array);
}

struct error *check_sizeof(struct check *check)
{
    struct node *node = check->node;
    node->type = type_builtin(check->arena, BUILTIN_UNSIGNED_LONG);
    node->operand_type = referent(node->operands[0]->type);
    return check_complete(check, &node->operand_type);
}

static void suggest_members(const struct type *type, struct suggestions *near, int depth)
{
    size_t count;
    const struct member *members = type_members(type, &count);
    for (size_t i = 0; i < count; i++) {
        if (members[i].name && !members[i].is_base)
            suggestions_offer(near, members[i].name);
        else if (has_members(members[i].type) && depth < 2)
            suggest_members(members[i].type, near, depth + 1);
    }
}

static struct error *no_such_member(const struct node *node, const struct type *type)
{
    struct suggestions near = { .typed = node->name };
    suggest_members(type, &near, 0);
    AUTO_FREE char *hint = suggestions_text(&near, "");
    return expr_error_at(node->token.position, ERROR_NOT_FOUND, "'%s' has no %s '%s'%s", type->name,
                         node->kind == NODE_BASE ? "base class" : "member", node->name, hint);
}

/* False unless a value of the type has that part. */
static bool bind_part(const struct check *check, const struct type *type)
{
    struct node *node = check->node;
    if (node->kind == NODE_BASE) {
        struct member base = class_base_named(check->arena, type, node->name);
        node->name = base.type ? base.name : node->name;
        return (node->type = base.type);
    }
    const struct value *member = value_member(specimen(check, type), node->name);
    node->type = member ? member->type : class_variant_named(type, node->name);
    node->bit_size = member ? member->bit_size : 0;
    return node->type;
}

/* As in gdb, "." and "->" each take a struct or a pointer to one. */
struct error *check_member(struct check *check)
{
    struct node *node = check->node;
    const struct type *type = is_pointer(check->left) ? check->left->target : check->left;
    if (!has_members(type))
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "'%s' is not a struct or union, so it has no member '%s'",
                             node->operands[0]->type->name, node->name);
    TRY(check_complete(check, &type));
    if (bind_part(check, type))
        return NULL;
    if (node->kind == NODE_MEMBER && class_bind_static(check->arena, type, node->name, node)) {
        node->operands[0] = NULL;
        return NULL;
    }
    const struct type *contents = contents_type(check);
    if (!contents || !is_pointer(contents))
        return no_such_member(node, type);
    TRY(unwrap(check));
    return check_member(check);
}

static struct error *check_pointer_cast(const struct check *check)
{
    const struct type *from = check->left->target, *to = check->node->type->target;
    struct member up = class_base(check->arena, from, to);
    struct member down = class_base(check->arena, to, from);
    if (up.is_computed || down.is_computed)
        return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                             "cannot cast a pointer through a virtual base class; name its member, "
                             "as in p->Base::member");
    check->node->number = ((int128_t)up.bit_offset - (int128_t)down.bit_offset) / 8;
    return NULL;
}

struct error *check_cast(struct check *check)
{
    struct node *node = check->node;
    if (type_is_scalar(node->type))
        TRY(check_as_scalar(check));
    const struct type *from = check->left, *to = node->type;
    if (is_pointer(from) && is_pointer(to))
        return check_pointer_cast(check);
    if ((is_arithmetic(from) && is_arithmetic(to)) || (is_integer(from) && is_pointer(to)) ||
        (is_pointer(from) && is_integer(to)))
        return NULL;

    from = referent(node->operands[0]->type);
    TRY(check_complete(check, &node->type));
    struct member base = class_base(check->arena, from, node->type);
    if (base.type) {
        node->kind = NODE_BASE;
        node->name = base.name;
        return NULL;
    }
    if (node->type->size == from->size && !type_is_scalar(to))
        return NULL;
    return expr_error_at(node->token.position, ERROR_UNSUPPORTED, "cannot cast '%s' to '%s'",
                         from->name, to->name);
}
