/* Operators, by precedence climbing. */
#include "dwarf/expr/parser.h"

#include "dwarf/expr/lookup.h"

struct error *parser_expected(const struct parser *parser, const char *what)
{
    const struct token *token = parser->next;
    if (token->kind == TOKEN_END)
        return expr_error_at(token->position, ERROR_INVALID, "expected %s at the end", what);
    return expr_error_at(token->position, ERROR_INVALID, "expected %s before '%s'", what,
                         token->text);
}

struct error *parser_require(struct parser *parser, const char *punctuator)
{
    if (parser_accept(parser, punctuator))
        return NULL;
    return parser_expected(parser, evaluator_printf(&parser->expr->arena, "'%s'", punctuator));
}

static struct error *too_deep(const struct token *token)
{
    return expr_error_at(token->position, ERROR_LIMIT,
                         "the expression is nested more than %d levels deep", EXPR_MAX_DEPTH);
}

struct error *parser_descend(struct parser *parser)
{
    return ++parser->depth > EXPR_MAX_DEPTH ? too_deep(parser->next) : NULL;
}

struct node *parser_new_node(struct parser *parser, enum node_kind kind, const struct token *token)
{
    struct node *node = evaluator_alloc(&parser->expr->arena, sizeof *node);
    node->kind = kind;
    node->token = *token;
    return node;
}

void parser_defer(struct parser *parser, const struct token *token, struct error *error)
{
    if (!error || parser->name_error) {
        error_free(error);
        return;
    }
    error->address = token->position;
    parser->name_error = error;
}

struct error *parser_combine(struct parser *parser, enum node_kind kind, const struct token *token,
                             struct node **tree, struct node *second, struct node *third)
{
    struct node *node = parser_new_node(parser, kind, token);
    struct node *operands[] = { *tree, second, third };
    for (size_t i = 0; i < COUNT_OF(operands) && operands[i]; i++) {
        node->operands[i] = operands[i];
        node->height = MAX(node->height, operands[i]->height + 1);
    }
    *tree = node;
    return node->height > EXPR_MAX_DEPTH ? too_deep(token) : NULL;
}

static struct error *parse_unary(struct parser *parser, struct node **tree);

static struct node *parse_literal(struct parser *parser)
{
    const struct token *token = parser->next++;
    struct node *node = parser_new_node(parser, NODE_LITERAL, token);
    node->type = token->type;
    node->is_untyped = token->is_untyped;
    node->holds_nuls = token->kind == TOKEN_STRING && parser->expr->language == LANGUAGE_RUST;
    return node;
}

static struct error *parse_variable(struct parser *parser, struct node **tree)
{
    TRY(parse_name(parser, false, tree));
    struct node *node = *tree;
    if (token_is(parser->next, "@") && token_is(parser->next + 1, "entry")) {
        parser->next += 2;
        if (node->kind == NODE_LOCAL && node->variable->role == ROLE_ARGUMENT)
            node->kind = NODE_ENTRY_VALUE;
        else
            parser_defer(parser, &node->token,
                         error_new(ERROR_UNSUPPORTED, "@entry needs an argument, which '%s' is not",
                                   node->name));
    }
    return NULL;
}

/* (TYPE)x, static_cast<TYPE>(x) or gdb's {TYPE}ADDRESS, from the type on. (TYPE &)x is *(TYPE *)&x.
 */
static struct error *parse_cast(struct parser *parser, const struct token *opening,
                                const char *closing,
                                struct error *(*parse_operand)(struct parser *, struct node **),
                                struct node **tree)
{
    const struct type *type;
    TRY(parse_type(parser, &type));
    const struct token *ampersand = parser->next;
    bool is_reference = parser_accept(parser, "&");
    bool reads_memory = is_reference || *closing == '}';
    TRY(parser_require(parser, closing));
    TRY(parser_descend(parser));
    TRY(parse_operand(parser, tree));
    parser->depth--;
    if (is_reference)
        TRY(parser_combine(parser, NODE_ADDRESS, ampersand, tree, NULL, NULL));
    TRY(parser_combine(parser, NODE_CAST, opening, tree, NULL, NULL));
    (*tree)->is_plain = token_is(opening, "reinterpret_cast");
    (*tree)->type = reads_memory ? type_pointer_to(&parser->expr->arena, type) : type;
    return reads_memory ? parser_combine(parser, NODE_DEREFERENCE, opening, tree, NULL, NULL)
                        : NULL;
}

static struct error *parse_primary(struct parser *parser, struct node **tree)
{
    const struct token *token = parser->next;
    switch (token->kind) {
    case TOKEN_INTEGER:
    case TOKEN_FLOAT:
    case TOKEN_STRING:
        *tree = parse_literal(parser);
        return NULL;
    case TOKEN_DOLLAR:
        if (parser_sees_function(parser))
            return parse_function(parser, tree);
        *tree = parse_dollar_name(parser);
        return NULL;
    case TOKEN_NAME:
    case TOKEN_QUOTED:
        if (token_names_cast(token)) {
            parser->next += 2;
            return parse_cast(parser, token, ">", parse_primary, tree);
        }
        return (parser_sees_function(parser) ? parse_function : parse_variable)(parser, tree);
    default:
        if (token_is(token, "::"))
            return parse_variable(parser, tree);
        if (!parser_accept(parser, "("))
            return parser_expected(parser, "an expression");
        TRY(parse_expression(parser, tree));
        (*tree)->is_grouped = true;
        return parser_require(parser, ")");
    }
}

static struct error *select_part(struct parser *parser, enum node_kind kind,
                                 const struct token *token, const char *name, struct node **tree)
{
    TRY(parser_combine(parser, kind, token, tree, NULL, NULL));
    (*tree)->name = name;
    return NULL;
}

/* What follows "." or "->": member, Base::member, a tuple's field number, or a method. */
static struct error *parse_member(struct parser *parser, struct node **tree)
{
    struct evaluator *arena = &parser->expr->arena;
    const struct token *token = parser->next;
    if (token->kind == TOKEN_FIELD_NUMBER)
        return select_part(parser, NODE_MEMBER, parser->next++,
                           evaluator_printf(arena, "__%s", token->text), tree);
    if (token->kind != TOKEN_NAME)
        return parser_expected(parser, "a member's name");
    if (token_is(token + 1, "(") && !token_is(token - 1, "%"))
        return parse_method_call(parser, tree);

    const char *qualified = "";
    TRY(parse_qualified_name(parser, &qualified));
    const char *name = name_last_part(qualified);
    if (name != qualified)
        TRY(select_part(parser, NODE_BASE, token, qualifier_of(arena, qualified), tree));
    TRY(select_part(parser, NODE_MEMBER, parser->next - 1, name, tree));
    (name != qualified ? (*tree)->operands[0] : *tree)->has_arrow = token_is(token - 1, "->");
    return NULL;
}

static bool is_fortran_variable(const struct node *node)
{
    if (node->kind != NODE_VARIABLE)
        return false;
    Dwarf_Die die = node->variable->die;
    return language_of(&die) == LANGUAGE_FORTRAN;
}

static struct error *parse_postfix(struct parser *parser, struct node **tree)
{
    TRY(parse_primary(parser, tree));
    bool is_fortran = parser->expr->language == LANGUAGE_FORTRAN || is_fortran_variable(*tree);
    for (;;) {
        const struct token *token = parser->next;
        if (parser_accept(parser, "[")) {
            struct node *index = NULL;
            TRY(parse_expression(parser, &index));
            TRY(parser_require(parser, "]"));
            TRY(parser_combine(parser, NODE_INDEX, token, tree, index, NULL));
        } else if (parser_accept(parser, ".") || parser_accept(parser, "->") ||
                   (is_fortran && parser_accept(parser, "%"))) {
            TRY(parse_member(parser, tree));
        } else if (is_fortran && parser_accept(parser, "(")) {
            TRY(parse_subscripts(parser, tree));
        } else if (token_is(token, "(")) {
            return expr_error_at(token->position, ERROR_UNSUPPORTED,
                                 "an expression cannot call the program's functions; "
                                 "there are $_streq and $_strlen");
        } else {
            return NULL;
        }
    }
}

/* Moves past "(" if a type's name follows it. */
static bool accept_parenthesis_and_see_type(struct parser *parser)
{
    if (!parser_accept(parser, "("))
        return false;
    bool sees_type = parser_sees_type(parser);
    parser->next -= !sees_type;
    return sees_type;
}

static struct error *parse_sizeof_operand(struct parser *parser, struct node **tree)
{
    if (!accept_parenthesis_and_see_type(parser))
        return parse_unary(parser, tree);
    *tree = parser_new_node(parser, NODE_TYPE, parser->next);
    TRY(parse_type(parser, &(*tree)->type));
    return parser_require(parser, ")");
}

static struct error *parse_prefixed(struct parser *parser, struct node **tree)
{
    static const struct {
        const char *text;
        enum node_kind kind;
    } prefixes[] = {
        { "+", NODE_PLUS }, { "-", NODE_NEGATE },      { "~", NODE_COMPLEMENT },
        { "!", NODE_NOT },  { "*", NODE_DEREFERENCE }, { "&", NODE_ADDRESS },
    };
    const struct token *token = parser->next;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (parser_accept(parser, prefixes[i].text)) {
            TRY(parse_unary(parser, tree));
            return parser_combine(parser, prefixes[i].kind, token, tree, NULL, NULL);
        }
    }
    if (parser_accept(parser, "sizeof")) {
        TRY(parse_sizeof_operand(parser, tree));
        return parser_combine(parser, NODE_SIZEOF, token, tree, NULL, NULL);
    }
    if (parser_accept(parser, "{"))
        return parse_cast(parser, token, "}", parse_unary, tree);
    if (accept_parenthesis_and_see_type(parser))
        return parse_cast(parser, token, ")", parse_unary, tree);
    return parse_postfix(parser, tree);
}

static struct error *parse_unary(struct parser *parser, struct node **tree)
{
    TRY(parser_descend(parser));
    TRY(parse_prefixed(parser, tree));
    parser->depth--;
    return NULL;
}

static const struct infix {
    const char *text;
    enum node_kind kind;
    int in_c, in_rust; /* Its precedence. */
} infixes[] = {
    { "*", NODE_MULTIPLY, 11, 11 },  { "/", NODE_DIVIDE, 11, 11 },
    { "%", NODE_REMAINDER, 11, 11 }, { "+", NODE_ADD, 10, 10 },
    { "-", NODE_SUBTRACT, 10, 10 },  { "@", NODE_REPEAT, 9, 9 },
    { "<<", NODE_SHIFT_LEFT, 8, 8 }, { ">>", NODE_SHIFT_RIGHT, 8, 8 },
    { "<", NODE_LESS, 7, 4 },        { "<=", NODE_LESS_EQUAL, 7, 4 },
    { ">", NODE_GREATER, 7, 4 },     { ">=", NODE_GREATER_EQUAL, 7, 4 },
    { "==", NODE_EQUAL, 6, 3 },      { "!=", NODE_NOT_EQUAL, 6, 3 },
    { "&", NODE_BIT_AND, 5, 7 },     { "^", NODE_BIT_XOR, 4, 6 },
    { "|", NODE_BIT_OR, 3, 5 },      { "&&", NODE_AND, 2, 2 },
    { "||", NODE_OR, 1, 1 },
};

static const struct infix *infix_for(const struct token *token)
{
    for (size_t i = 0; i < COUNT_OF(infixes); i++)
        if (token_is(token, infixes[i].text))
            return &infixes[i];
    return NULL;
}

/* Takes the operators that bind more tightly than `precedence`. */
static struct error *parse_binary(struct parser *parser, int precedence, struct node **tree)
{
    TRY(parse_unary(parser, tree));
    while (token_is(parser->next, "as")) {
        TRY(parser_combine(parser, NODE_CAST, parser->next++, tree, NULL, NULL));
        TRY(parse_rust_type(parser, &(*tree)->type));
    }
    for (;;) {
        const struct infix *infix = infix_for(parser->next);
        if (!infix)
            return NULL;
        int own = parser->expr->language == LANGUAGE_RUST ? infix->in_rust : infix->in_c;
        if (own <= precedence)
            return NULL;
        const struct token *token = parser->next++;
        struct node *right = NULL;
        TRY(parser_descend(parser));
        TRY(parse_binary(parser, own, &right));
        parser->depth--;
        TRY(parser_combine(parser, infix->kind, token, tree, right, NULL));
    }
}

struct error *parse_expression(struct parser *parser, struct node **tree)
{
    TRY(parse_binary(parser, 0, tree));
    const struct token *token = parser->next;
    if (!parser_accept(parser, "?"))
        return NULL;
    struct node *if_true = NULL, *if_false = NULL;
    TRY(parser_descend(parser));
    TRY(parse_expression(parser, &if_true));
    TRY(parser_require(parser, ":"));
    TRY(parse_expression(parser, &if_false));
    parser->depth--;
    return parser_combine(parser, NODE_CONDITIONAL, token, tree, if_true, if_false);
}

static struct error *parse_format(struct parser *parser)
{
    if (!parser_accept(parser, "/"))
        return NULL;
    const struct token *letters = parser->next;
    if (letters->kind != TOKEN_NAME || letters->text[strspn(letters->text, "xr")])
        return expr_error_at(letters->position, ERROR_INVALID,
                             "the only formats are /x, for hexadecimal, and /r, for no printers");
    parser->expr->wants_hex = strchr(letters->text, 'x');
    parser->expr->wants_raw = strchr(letters->text, 'r');
    parser->next++;
    return NULL;
}

struct error *expr_parse(struct expr *expr, const struct expr_scope *scope)
{
    AUTO_ARRAY UT_array tokens = ARRAY_OF(struct token);
    TRY(expr_tokenize(&expr->arena, expr->language, expr->text, &tokens));

    struct parser parser = { expr, scope, .next = ARRAY_AT(struct token, &tokens, 0) };
    struct error *error = parse_format(&parser) ?: parse_expression(&parser, &expr->root);
    if (!error && parser.next->kind != TOKEN_END)
        error = parser_expected(&parser, "an operator");
    if (!error)
        return parser.name_error;
    error_free(parser.name_error);
    return error;
}
