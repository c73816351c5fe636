/* The typing rules of containers, and of all else that has a printer. */
#include "dwarf/expr/check.h"
#include "dwarf/expr/printer.h"
#include "dwarf/source/die.h"

enum {
    UNWRAP_MAX_DEPTH = 16,
    UNWRAP_MAX_COUNT = 100, /* In one expression; a type may hold itself. */
};

static const struct printer *printer_of(struct evaluator *arena, const struct type *type)
{
    static const struct printer none;
    return (has_members(type) ? printer_for(arena, type_complete(arena, type)) : NULL) ?: &none;
}

static const struct printer *left_printer(const struct check *check)
{
    return printer_of(check->arena, check->left);
}

static const struct type *bool_type(const struct check *check)
{
    return type_named(check->arena, "bool");
}

static unsigned count_unwrapped(const struct node *node)
{
    unsigned count = 0;
    for (; node; node = node->operands[0])
        count += (node->kind == NODE_CONTENTS || node->kind == NODE_APPLY) && !node->height;
    return count;
}

bool check_can_unwrap(const struct check *check)
{
    const struct printer *printer = left_printer(check);
    return (printer->pointer || printer->held || printer->delegate) &&
           count_unwrapped(check->node->operands[0]) < UNWRAP_MAX_COUNT;
}

/* A class that derives from a container may give a method another meaning, as in a vector that
 * counts from 1. */
static struct error *refuse_overridden(const struct check *check, const char *name)
{
    const struct printer *printer = left_printer(check);
    if (!printer->is_for_expressions)
        return NULL;
    Dwarf_Die class = printer->type->die;
    DIE_EACH_CHILD(child, &class) {
        if (dwarf_tag(&child) == DW_TAG_subprogram && !strcmp(dwarf_diename(&child) ?: "", name))
            return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                                 "'%s' has its own %s, and an expression cannot call the program's "
                                 "functions; cast it to its base class",
                                 check->left->name, name);
    }
    return NULL;
}

struct error *check_contents(struct check *check)
{
    const struct printer *printer = left_printer(check);
    struct node *node = check->node;
    node->kind = printer->delegate ? NODE_APPLY : NODE_CONTENTS;
    node->body = printer->delegate;
    node->type = type_complete(check->arena, printer->delegate ? printer->delegate->type
                                                               : printer->pointer ?: printer->held);
    return NULL;
}

struct error *check_unwrap(struct check *check)
{
    TRY(check_insert(check, NODE_CONTENTS));
    return check_follow_references(check);
}

struct error *check_has_value(struct check *check)
{
    check->node->kind = NODE_HAS_VALUE;
    return check_result_if(check, left_printer(check)->is_optional, bool_type(check));
}

struct error *check_as_number(struct check *check)
{
    const struct node *delegate = left_printer(check)->delegate;
    return delegate && type_is_scalar(delegate->type) ? check_insert(check, NODE_CONTENTS) : NULL;
}

struct error *check_as_scalar(struct check *check)
{
    while (left_printer(check)->delegate && !left_printer(check)->has_elements &&
           check_can_unwrap(check))
        TRY(check_insert(check, NODE_CONTENTS));
    const struct printer *printer = left_printer(check);
    enum node_kind use = check->node->kind;
    bool is_ordered = use >= NODE_LESS && use <= NODE_GREATER_EQUAL;
    bool is_truth = use == NODE_NOT || use == NODE_AND || use == NODE_OR || use == NODE_CONDITIONAL;
    if (printer->pointer && (printer->is_indexable || !is_ordered))
        return check_insert(check, NODE_CONTENTS);
    return printer->is_optional && is_truth ? check_insert(check, NODE_HAS_VALUE) : NULL;
}

/* Whether it is a library's string, or in Rust a reference to one. */
static bool is_printed_text(struct evaluator *arena, const struct type *type)
{
    for (int depth = 0; depth < UNWRAP_MAX_DEPTH; depth++) {
        const struct printer *printer = printer_for(arena, type_complete(arena, referent(type)));
        if (!printer || !printer->held || printer->is_optional)
            return printer ? printer->has_text
                           : depth && type->kind == TYPE_ARRAY && type->target->is_character;
        type = printer->held;
    }
    return false;
}

static bool is_text(struct evaluator *arena, const struct type *type)
{
    const struct type *decayed = expr_decayed(arena, type);
    return is_printed_text(arena, type) ||
           (is_pointer(decayed) && decayed->target->kind == TYPE_INTEGER &&
            (decayed->target->size == 1 || decayed->target->is_character));
}

struct error *check_strings(struct check *check)
{
    struct node **operands = check->node->operands;
    if (has_members(check->left))
        TRY(check_complete(check, &check->left));
    return check_result_if(check,
                           is_text(check->arena, operands[0]->type) &&
                               (!operands[1] || is_text(check->arena, operands[1]->type)),
                           type_builtin(check->arena, BUILTIN_INT));
}

/* Makes the node the negation of what it is. */
static void negate(const struct check *check)
{
    struct node *node = check->node, *inner = arena_copy(&check->arena->arena, node, sizeof *node);
    *node = (struct node){ NODE_NOT, node->token, { inner }, .type = bool_type(check) };
}

struct error *check_text_equality(struct check *check)
{
    struct node *node = check->node;
    if (!is_printed_text(check->arena, node->operands[0]->type) &&
        !is_printed_text(check->arena, node->operands[1]->type))
        return NULL;
    bool is_negated = node->kind == NODE_NOT_EQUAL;
    node->kind = NODE_STREQ;
    TRY(check_strings(check));
    node->type = bool_type(check);
    if (is_negated)
        negate(check);
    return NULL;
}

struct error *check_printed_dereference(struct check *check)
{
    struct node *node = check->node;
    while (left_printer(check)->delegate && !left_printer(check)->element &&
           check_can_unwrap(check)) {
        TRY(refuse_overridden(check, "operator*"));
        TRY(check_insert(check, NODE_CONTENTS));
    }
    const struct printer *printer = left_printer(check);
    if (printer->pointer)
        return check_insert(check, NODE_CONTENTS);
    if (printer->held)
        return check_contents(check);
    if (printer->element && check->language == LANGUAGE_RUST) { /* `*slice` is all its elements. */
        *node = *node->operands[0];
    } else if (printer->element) {
        node->kind = NODE_ELEMENT;
        node->type = printer->element;
    }
    return NULL;
}

/* A Fortran array has bounds of its own, so what stands for one is no container. */
static bool is_container(const struct printer *printer)
{
    return printer->has_elements && !(printer->delegate && printer->delegate->type->is_fortran);
}

static struct error *unwrap_to_container(struct check *check)
{
    while (!is_container(left_printer(check)) && !left_printer(check)->pointer &&
           check_can_unwrap(check))
        TRY(check_unwrap(check));
    return NULL;
}

/* $_entry(container, position) */
struct error *check_element(struct check *check)
{
    TRY(unwrap_to_container(check));
    const struct type *element = left_printer(check)->element;
    check->node->kind = NODE_ELEMENT;
    return check_result_if(check, element && (!check->right || is_integer(check->right)), element);
}

/* Keys are compared as numbers or as text, and never by the program's own rules. */
static struct error *check_key(struct check *check, const struct type *key)
{
    const struct type *given = check->node->operands[1]->type;
    struct node holder = { .operands = { &(struct node){ .type = key } } };
    struct check stored = { check->arena, check->language, &holder,
                            .left = expr_decayed(check->arena, key) };
    TRY(check_follow_references(&stored));
    if ((is_text(check->arena, key) && is_text(check->arena, given)) ||
        (type_is_scalar(stored.left) && type_is_scalar(check->right) &&
         !is_text(check->arena, key) && given->kind != TYPE_ARRAY))
        return NULL;
    return expr_error_at(
        check->node->token.position, ERROR_UNSUPPORTED,
        "'%s' cannot be compared with keys of the type '%s'; $_entry(map, N) gives "
        "an element by its position",
        given->name, key->name);
}

/* As in tuple[1], or object["[size]"]. */
static bool bind_item(const struct check *check)
{
    struct node *node = check->node;
    const struct printer *printer = left_printer(check);
    const struct token *index = &node->operands[1]->token;
    if (node->operands[1]->kind != NODE_LITERAL || !printer->root ||
        (index->kind == TOKEN_STRING ? printer->kind >= PRINTER_MAP : printer->has_elements))
        return false;
    node->name = index->kind == TOKEN_STRING
                     ? index->text
                     : evaluator_printf(check->arena, "[%ju]", (uintmax_t)index->integer);
    const struct type *type = printer_item_type(printer, node->name);
    if (type) {
        node->kind = NODE_ITEM;
        node->type = type_complete(check->arena, type);
        node->operands[1] = NULL;
    }
    return type;
}

struct error *check_printed_index(struct check *check)
{
    TRY(refuse_overridden(check, "operator[]"));
    if (bind_item(check))
        return NULL;
    TRY(unwrap_to_container(check));
    const struct printer *printer = left_printer(check);
    if (printer->key && printer->unkeyed && is_integer(check->right)) {
        check->node->kind = NODE_ELEMENT;
        return check_result_if(check, true, printer->unkeyed);
    }
    if (printer->key) {
        check->node->kind = NODE_LOOKUP;
        check->node->type = printer->mapped;
        return check_key(check, printer->key);
    }
    if (printer->element)
        return check_element(check);
    return printer->is_indexable ? check_insert(check, NODE_CONTENTS) : NULL;
}

/* Methods that any container, or any holder of one value, has. */

static struct error *check_length(struct check *check)
{
    TRY(unwrap_to_container(check));
    check->node->kind = NODE_LENGTH;
    check->node->number = check->language == LANGUAGE_FORTRAN;
    check->node->type = check->language == LANGUAGE_RUST
                            ? type_named(check->arena, "usize")
                            : type_builtin(check->arena, BUILTIN_UNSIGNED_LONG);
    if (left_printer(check)->has_elements ||
        referent(check->node->operands[0]->type)->kind == TYPE_ARRAY)
        return NULL;
    return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                         "an expression cannot call the program's functions, and dwstub does not "
                         "know the length of '%s'",
                         check->left->name);
}

static struct error *check_count(struct check *check)
{
    TRY(unwrap_to_container(check));
    const struct printer *printer = left_printer(check);
    if (!printer->element || printer->has_text)
        return check_wrong_operands(check);
    check->node->kind = NODE_COUNT;
    check->node->type = strcmp(check->node->name, "count")
                            ? bool_type(check)
                            : type_builtin(check->arena, BUILTIN_UNSIGNED_LONG);
    return check_key(check, printer->key ?: printer->element);
}

static struct error *check_at(struct check *check)
{
    TRY(check_printed_index(check));
    return check_result_if(check, check->node->type, check->node->type);
}

static struct error *check_held(struct check *check)
{
    return check_can_unwrap(check) ? check_contents(check) : check_wrong_operands(check);
}

static const struct method {
    const char *names[4];
    check_rule *rule;
    bool has_argument, is_negated;
    int position;
} methods[] = {
    { { "size", "length", "len" }, .rule = check_length },
    { { "empty", "is_empty" }, check_length, .is_negated = true },
    { { "front" }, .rule = check_element },
    { { "back" }, check_element, .position = -1 },
    { { "at" }, check_at, .has_argument = true },
    { { "count", "contains", "contains_key" }, check_count, .has_argument = true },
    { { "has_value", "is_some" }, .rule = check_has_value },
    { { "is_none" }, check_has_value, .is_negated = true },
    { { "value", "get", "unwrap", "load" }, .rule = check_held },
};

static const struct method *find_method(const struct node *call)
{
    const struct node *arguments = call->operands[1];
    for (const struct method *method = methods; method < methods + COUNT_OF(methods); method++)
        for (size_t i = 0; i < COUNT_OF(method->names) && method->names[i]; i++)
            if (!strcmp(method->names[i], call->name) && method->has_argument == !!arguments &&
                !(arguments && arguments->operands[1]))
                return method;
    return NULL;
}

static struct error *apply_method(struct check *check, const struct method *method)
{
    struct node *node = check->node;
    if (method->has_argument) {
        node->operands[1] = node->operands[1]->operands[0];
        check->right = expr_decayed(check->arena, node->operands[1]->type);
        TRY(check_each_operand(check, check_follow_references));
    }
    node->number = method->position;
    TRY(method->rule(check));
    if (method->is_negated)
        negate(check);
    return NULL;
}

struct error *check_argument(struct check *check)
{
    check->node->type = check->node->operands[0]->type;
    return NULL;
}

struct error *check_call(struct check *check)
{
    struct node *node = check->node;
    bool is_own = node->operands[0]->kind == NODE_SLOT && node->operands[0]->number == SLOT_OWNER;
    TRY(check_follow_references(check));
    if (!is_own && is_pointer(referent(node->operands[0]->type)) &&
        has_members(check->left->target)) {
        TRY(check_insert(check, NODE_DEREFERENCE));
        node->has_arrow = false;
    }
    if (has_members(check->left))
        TRY(check_complete(check, &check->left));
    const struct printer *printer = printer_for(check->arena, check->left);
    bool is_for_target = printer && node->has_arrow && (printer->pointer || printer->held);
    if (!is_for_target)
        TRY(refuse_overridden(check, node->name));
    if (printer && !is_for_target)
        TRY(printer_bind_intrinsic(printer, CONTAINER_OF(check->arena, struct expr, arena), node));
    if (node->kind == NODE_APPLY)
        return NULL;

    const struct method *method = find_method(node);
    if (method && !is_for_target && !(printer && !printer->entry))
        return apply_method(check, method);
    if (is_own || !check_can_unwrap(check))
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "an expression cannot call the program's functions, and dwstub knows "
                             "no %s() of '%s'",
                             node->name, check->left->name);
    node->has_arrow &= !is_for_target;
    TRY(check_unwrap(check));
    return check_call(check);
}
