/* The typing rules of containers, and of all else that has a printer. */
#include "dwarf/expr/check.h"
#include "dwarf/expr/classes.h"
#include "dwarf/expr/printer.h"

enum {
    UNWRAP_MAX_DEPTH = 16,
    UNWRAP_MAX_COUNT = 100, /* In one expression; a type may hold itself. */
};

static const struct printer *printer_of(struct evaluator *arena, const struct type *type)
{
    static const struct printer none;
    return (type_has_members(type) ? printer_for(arena, type_complete(arena, type)) : NULL)
               ?: &none;
}

const struct printer *check_left_printer(const struct check *check)
{
    return printer_of(check->arena, check->left);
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
    const struct printer *printer = check_left_printer(check);
    return (printer->pointer || printer->held || printer->delegate) &&
           count_unwrapped(check->node->operands[0]) < UNWRAP_MAX_COUNT;
}

/* The class that declares what the name means in `class`; "" if none does, and NULL if several. */
static const char *declarer(struct evaluator *arena, const struct type *class, const char *name)
{
    struct expr_scope scope = { arena->view, .modules = arena->modules };
    struct lookup lookup = { arena, &scope, LANGUAGE_CXX, .name = name };
    struct class_member found = { 0 };
    if (error_discard(class_lookup(&lookup, class, &found)))
        return NULL;
    return found.kind == MEMBER_OTHER ? type_own_name(found.owner) : "";
}

static struct error *has_own(const struct check *check, const char *name, const char *advice)
{
    return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                         "'%s' has its own %s, and an expression cannot call the program's "
                         "functions; %s",
                         check->left->name, name, advice);
}

/* `printer` is one that passes on to a base class's. */
static struct error *require_inherited(const struct check *check, const struct printer *printer,
                                       const char *name)
{
    const struct printer *base = printer;
    for (int depth = 0; depth < TYPE_MAX_DEPTH && !base->entry && base->delegate; depth++)
        base = printer_of(check->arena, base->delegate->type);
    const char *own = declarer(check->arena, printer->type, name);
    if (own && base->type && !strcmp(own, declarer(check->arena, base->type, name) ?: "?"))
        return NULL;
    return has_own(check, name, "cast it to its base class");
}

/* A class that derives from a container may give a method another meaning, as in a vector that
 * counts from 1; and so may any class between the two. Where a user's printer shows the derived
 * class, its operators name what is shown. */
struct error *check_not_overridden(const struct check *check)
{
    static const char *const operators[NODE_KIND_COUNT] = {
        [NODE_DEREFERENCE] = "operator*",
        [NODE_INDEX] = "operator[]",
        [NODE_EQUAL... NODE_NOT_EQUAL] = "operator==",
    };
    const struct node *node = check->node;
    const struct printer *printer = check_left_printer(check);
    if (!printer->root || printer->entry)
        return NULL;
    if (node->kind == NODE_CALL)
        TRY(require_inherited(check, printer, node->name));
    const char *name = node->has_arrow ? "operator->" : operators[node->kind];
    return name && printer->is_for_expressions ? require_inherited(check, printer, name) : NULL;
}

/* A user's printer says what to show, which need not be what the class's methods count: a matrix
 * has more elements than rows. */
struct error *check_not_declared(const struct check *check)
{
    const struct printer *printer = check_left_printer(check);
    const char *name = check->node->name;
    if (check->node->kind != NODE_CALL || !printer->entry || !printer->entry->path)
        return NULL;
    const char *own = declarer(check->arena, printer->type, name);
    return own && !*own ? NULL : has_own(check, name, "an <Intrinsic> can say what it gives");
}

struct error *check_contents(struct check *check)
{
    const struct printer *printer = check_left_printer(check);
    struct node *node = check->node;
    node->kind = printer->delegate ? NODE_APPLY : NODE_CONTENTS;
    node->body = printer->delegate;
    node->type = type_complete(check->arena, printer->delegate ? printer->delegate->type
                                                               : printer->pointer ?: printer->held);
    return NULL;
}

struct error *check_unwrap(struct check *check)
{
    TRY(check_not_overridden(check));
    TRY(check_insert(check, NODE_CONTENTS));
    return check_follow_references(check);
}

struct error *check_has_value(struct check *check)
{
    check->node->kind = NODE_HAS_VALUE;
    return check_result_if(check, check_left_printer(check)->is_optional, bool_type(check));
}

struct error *check_as_number(struct check *check)
{
    const struct node *delegate = check_left_printer(check)->delegate;
    return delegate && type_is_scalar(delegate->type) ? check_insert(check, NODE_CONTENTS) : NULL;
}

struct error *check_as_scalar(struct check *check)
{
    while (check_left_printer(check)->delegate && !check_left_printer(check)->has_elements &&
           check_can_unwrap(check))
        TRY(check_not_overridden(check) ?: check_insert(check, NODE_CONTENTS));
    const struct printer *printer = check_left_printer(check);
    enum node_kind use = check->node->kind;
    bool is_ordered = use >= NODE_LESS && use <= NODE_GREATER_EQUAL;
    bool is_truth = use == NODE_NOT || use == NODE_AND || use == NODE_OR || use == NODE_CONDITIONAL;
    if (printer->pointer && (printer->is_indexable || !is_ordered))
        return check_insert(check, NODE_CONTENTS);
    return printer->is_optional && is_truth ? check_insert(check, NODE_HAS_VALUE) : NULL;
}

/* What is behind boxes, Rust's references and one optional. */
static const struct type *innermost(struct evaluator *arena, const struct type *type)
{
    bool may_be_empty = false;
    for (int depth = 0; depth < UNWRAP_MAX_DEPTH; depth++) {
        const struct printer *printer = printer_for(arena, type_complete(arena, referent(type)));
        if (!printer || !printer->held || (printer->is_optional && may_be_empty))
            break;
        may_be_empty |= printer->is_optional;
        type = printer->held;
    }
    return type;
}

/* Whether it is a library's string, or holds one. */
static bool is_printed_text(struct evaluator *arena, const struct type *type)
{
    const struct type *inner = innermost(arena, type);
    return printer_of(arena, referent(inner))->has_text ||
           (inner != type && inner->kind == TYPE_ARRAY && inner->target->is_character);
}

static bool has_own_traits(struct evaluator *arena, const struct type *type)
{
    return printer_of(arena, referent(innermost(arena, type)))->has_own_comparison;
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
    if (type_has_members(check->left))
        TRY(check_complete(check, &check->left));
    return check_result_if(check,
                           is_text(check->arena, operands[0]->type) &&
                               (!operands[1] || is_text(check->arena, operands[1]->type)),
                           type_builtin(check->arena, BUILTIN_INT));
}

void check_negate(const struct check *check)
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
    if (has_own_traits(check->arena, node->operands[0]->type) ||
        has_own_traits(check->arena, node->operands[1]->type))
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "these strings have their own traits, and an expression cannot call "
                             "the program's functions; to compare text, use $_streq(a, b)");
    TRY(check_not_overridden(check));
    bool is_negated = node->kind == NODE_NOT_EQUAL;
    node->kind = NODE_STREQ;
    TRY(check_strings(check));
    node->type = bool_type(check);
    if (is_negated)
        check_negate(check);
    return NULL;
}

struct error *check_printed_dereference(struct check *check)
{
    struct node *node = check->node;
    while (check_left_printer(check)->delegate && !check_left_printer(check)->element &&
           check_can_unwrap(check)) {
        TRY(check_not_overridden(check));
        TRY(check_insert(check, NODE_CONTENTS));
    }
    TRY(check_not_overridden(check));
    const struct printer *printer = check_left_printer(check);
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

struct error *check_unwrap_to_container(struct check *check)
{
    while (!is_container(check_left_printer(check)) && !check_left_printer(check)->pointer &&
           check_can_unwrap(check))
        TRY(check_unwrap(check));
    return check_not_overridden(check) ?: check_not_declared(check);
}

/* $_entry(container, position) */
struct error *check_element(struct check *check)
{
    TRY(check_unwrap_to_container(check));
    const struct type *element = check_left_printer(check)->element;
    check->node->kind = NODE_ELEMENT;
    return check_result_if(check, element && (!check->right || is_integer(check->right)), element);
}

/* Keys are compared as numbers or as text, and never by the program's own rules. */
struct error *check_key(struct check *check, const struct type *key)
{
    const struct type *given = check->node->operands[1]->type;
    struct node holder = { .operands = { &(struct node){ .type = key } } };
    struct check stored = { check->arena, check->language, &holder,
                            .left = expr_decayed(check->arena, key) };
    TRY(check_follow_references(&stored));
    check->node->has_own_comparison =
        check_left_printer(check)->has_own_comparison || has_own_traits(check->arena, key);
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
    const struct printer *printer = check_left_printer(check);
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
    TRY(check_not_overridden(check));
    if (bind_item(check))
        return NULL;
    TRY(check_unwrap_to_container(check));
    const struct printer *printer = check_left_printer(check);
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
