/* What the parsers of expressions, names and type names share. */
#pragma once

#include "dwarf/expr/tree.h"

struct parser {
    struct expr *expr;
    const struct expr_scope *scope;
    const struct token *next;
    unsigned depth;

    /* The first name that was not found. Parsing goes on, as bad syntax is the better news. */
    struct error *name_error;
};

/* Whether the token is this punctuator or word. */
static inline bool token_is(const struct token *token, const char *text)
{
    return (token->kind == TOKEN_PUNCTUATOR || token->kind == TOKEN_NAME) &&
           !strcmp(token->text, text);
}

static inline bool token_names_cast(const struct token *token)
{
    return (token_is(token, "static_cast") || token_is(token, "reinterpret_cast") ||
            token_is(token, "const_cast")) &&
           token_is(token + 1, "<");
}

/* Moves past the next token if it is `text`. */
static inline bool parser_accept(struct parser *parser, const char *text)
{
    bool matches = token_is(parser->next, text);
    parser->next += matches;
    return matches;
}

/* "expected WHAT", at the next token. */
MUST_USE struct error *parser_expected(const struct parser *parser, const char *what);

MUST_USE struct error *parser_require(struct parser *parser, const char *punctuator);

/* Counts one more level of nesting, for the caller to take off parser->depth again. */
MUST_USE struct error *parser_descend(struct parser *parser);

struct node *parser_new_node(struct parser *parser, enum node_kind kind, const struct token *token);

/* Keeps `error`, which may be NULL, as the name error at `token`, unless there is one. */
void parser_defer(struct parser *parser, const struct token *token, struct error *error);

/* Replaces *tree, which becomes the first operand of a new node. The others may be NULL. */
MUST_USE struct error *parser_combine(struct parser *parser, enum node_kind kind,
                                      const struct token *token, struct node **tree,
                                      struct node *second, struct node *third);

MUST_USE struct error *parse_expression(struct parser *parser, struct node **tree);

/* parse_call.c: dwstub's own functions and a printer's intrinsics; what follows "." in x.size(),
 * and "(" in Fortran's a(i, j); and types that are given by an expression. */
bool parser_sees_function(const struct parser *parser);
MUST_USE struct error *parse_function(struct parser *parser, struct node **tree);
MUST_USE struct error *parse_method_call(struct parser *parser, struct node **tree);
MUST_USE struct error *parse_subscripts(struct parser *parser, struct node **tree);
bool parser_sees_derived_type(const struct parser *parser);
MUST_USE struct error *parse_derived_type(struct parser *parser, const struct type **type);

/* Parses such as ns::Box<int>::count. The result lives as long as the expression. */
MUST_USE struct error *parse_qualified_name(struct parser *parser, const char **result);

/* Parses such a name and binds it. With `is_tag`, it follows `struct`. */
MUST_USE struct error *parse_name(struct parser *parser, bool is_tag, struct node **node);

/* Parses and binds $name, other than a function's. */
struct node *parse_dollar_name(struct parser *parser);

/* parse_argument.c. The first replaces a node named $argN by what gives that argument. The second
 * makes a NODE_REGISTER mean its value at the function's entry. */
MUST_USE struct error *parser_bind_argument(struct parser *parser, struct node **tree);
MUST_USE struct error *parser_bind_entry(struct parser *parser, struct node *node);

bool parser_sees_type(struct parser *parser);
MUST_USE struct error *parse_type(struct parser *parser, const struct type **type);

/* What follows `as`. */
MUST_USE struct error *parse_rust_type(struct parser *parser, const struct type **type);
