/* What the typing rules share: check.c has C's for numbers, check_objects.c those for objects,
 * check_printed.c for containers, check_call.c for their methods, check_parts.c for what only
 * printers use, and check_strict.c those of other languages. */
#pragma once

#include "dwarf/expr/tree.h"

static inline const struct type *referent(const struct type *type)
{
    return type->kind == TYPE_REFERENCE ? type->target : type;
}

static inline bool is_integer(const struct type *type)
{
    return type->kind == TYPE_BOOL || type->kind == TYPE_INTEGER || type->kind == TYPE_ENUM;
}

static inline bool is_arithmetic(const struct type *type)
{
    return is_integer(type) || type->kind == TYPE_FLOAT;
}

static inline bool is_pointer(const struct type *type)
{
    return type->kind == TYPE_POINTER;
}

static inline bool is_string_literal(const struct node *node)
{
    return node->kind == NODE_LITERAL && node->token.kind == TOKEN_STRING;
}

/* Of a checked node, as in struct expr_category. */
bool node_is_lvalue(const struct node *node);
bool node_is_null(const struct node *node);

/* A node being checked, with what its operands act as. */
struct check {
    struct evaluator *arena;
    enum language language;
    struct node *node;
    const struct type *left, *right;
    bool is_operand; /* Of another node. */
};

static inline const struct type *bool_type(const struct check *check)
{
    return type_named(check->arena, "bool");
}

MUST_USE struct error *check_wrong_operands(const struct check *check);

/* Gives the node its type, and blames its operands unless they are `allowed`. */
MUST_USE struct error *check_result_if(const struct check *check, bool allowed,
                                       const struct type *type);

/* Replaces *type by its definition, if it has one. */
MUST_USE struct error *check_complete(const struct check *check, const struct type **type);

/* Puts a node of one operand between the checked node and its first operand, and checks that. */
MUST_USE struct error *check_insert(struct check *check, enum node_kind kind);

/* Whether the first operand is a smart pointer or holds one value; and making it that. */
bool check_can_unwrap(const struct check *check);
MUST_USE struct error *check_unwrap(struct check *check);

/* Does so until it is a container, or can be unwrapped no further. */
MUST_USE struct error *check_unwrap_to_container(struct check *check);
/* The first operand's printer; a zeroed one if it has none. */
const struct printer *check_left_printer(const struct check *check);
/* Fails if it derives from a class with a printer, but has another such method or operator. */
MUST_USE struct error *check_not_overridden(const struct check *check);
/* Fails if its printer is the user's, and its class has the method that the node calls. */
MUST_USE struct error *check_not_declared(const struct check *check);
/* Fails unless the second operand can be compared with keys of this type. */
MUST_USE struct error *check_key(struct check *check, const struct type *key);
/* Makes the node the negation of what it is. */
void check_negate(const struct check *check);
/* Makes the first operand what it is as a condition or in a comparison, if it has a printer. */
MUST_USE struct error *check_as_scalar(struct check *check);

/* In Rust, makes it what it refers to. */
MUST_USE struct error *check_follow_references(struct check *check);

/* Where one of two operands points to a base class of the other, converts that other. */
MUST_USE struct error *check_common_base(const struct check *check, struct node **pair);

/* A rule sets the type of its node, whose operands have theirs. */
typedef struct error *check_rule(struct check *check);

/* Applies a rule that changes the first operand to the second too, if there is one. */
MUST_USE struct error *check_each_operand(struct check *check, check_rule *rule);

/* For a node of any kind. */
check_rule check_as_in_c, check_strictly;

/* Whether an operand of == or != is a Fortran string, and the rule for that. */
bool check_has_fortran_text(const struct check *check);
check_rule check_fortran_equality;

check_rule check_dereference, check_index, check_address, check_repeat, check_sizeof, check_member,
    check_cast, check_contents, check_has_value, check_strings, check_call, check_argument,
    check_element, check_inner, check_part, check_after, check_pair, check_holds, check_unsized;

/* Makes the first operand the number that it stands for, as an atomic does. */
check_rule check_as_number;

/* Each gives the node a type only where a printer says what it means. */
check_rule check_printed_dereference, check_printed_index, check_text_equality;
