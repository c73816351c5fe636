/* The typing rules of calls: a printer's intrinsics, and the methods that any container, or any
 * holder of one value, has. */
#include "dwarf/expr/check.h"
#include "dwarf/expr/printer.h"

static struct error *check_length(struct check *check)
{
    TRY(check_unwrap_to_container(check));
    check->node->kind = NODE_LENGTH;
    check->node->type = check->language == LANGUAGE_RUST
                            ? type_named(check->arena, "usize")
                            : type_builtin(check->arena, BUILTIN_UNSIGNED_LONG);
    if (check_left_printer(check)->has_elements ||
        referent(check->node->operands[0]->type)->kind == TYPE_ARRAY)
        return NULL;
    return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                         "an expression cannot call the program's functions, and dwstub does not "
                         "know the length of '%s'",
                         check->left->name);
}

static struct error *check_count(struct check *check)
{
    TRY(check_unwrap_to_container(check));
    const struct printer *printer = check_left_printer(check);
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
        check_negate(check);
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
        type_has_members(check->left->target)) {
        TRY(check_insert(check, NODE_DEREFERENCE));
        node->has_arrow = false;
    }
    if (type_has_members(check->left))
        TRY(check_complete(check, &check->left));
    const struct printer *printer = printer_for(check->arena, check->left);
    bool is_for_target = printer && node->has_arrow && (printer->pointer || printer->held);
    TRY(check_not_overridden(check));
    if (printer && !is_for_target)
        TRY(printer_bind_intrinsic(printer, CONTAINER_OF(check->arena, struct expr, arena), node));
    if (node->kind == NODE_APPLY)
        return NULL;

    const struct method *method = find_method(node);
    if (method && !is_for_target && !(printer && !printer->entry))
        return check_not_declared(check) ?: apply_method(check, method);
    if (is_own || !check_can_unwrap(check))
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "an expression cannot call the program's functions, and dwstub knows "
                             "no %s() of '%s'",
                             node->name, check->left->name);
    TRY(check_unwrap(check));
    node->has_arrow &= !is_for_target;
    return check_call(check);
}
