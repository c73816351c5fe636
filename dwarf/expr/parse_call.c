/* What looks like a call. None runs the program's code. */
#include "dwarf/expr/parser.h"
#include "dwarf/expr/subject.h"

static const struct function {
    const char *name;
    const char *parameters; /* 'e' for an expression, and 't' for a type. */
    enum node_kind kind;
    enum {
        FOR_ALL,
        FOR_PRINTERS,
        FOR_FORTRAN
    } audience;
} functions[] = {
    { "$_streq", "ee", NODE_STREQ, FOR_ALL },
    { "$_strlen", "e", NODE_STRLEN, FOR_ALL },
    { "$_entry", "ee", NODE_ELEMENT, FOR_ALL },
    { "strlen", "e", NODE_STRLEN, FOR_PRINTERS },
    { "$_inner", "e", NODE_INNER, FOR_PRINTERS },
    { "$_part", "ee", NODE_PART, FOR_PRINTERS },
    { "$_base", "ee", NODE_PART, FOR_PRINTERS },
    { "$_after", "eet", NODE_AFTER, FOR_PRINTERS },
    { "$_pair", "ee", NODE_PAIR, FOR_PRINTERS },
    { "$_holds", "e", NODE_HOLDS, FOR_PRINTERS },
    { "$_unsized", "e", NODE_UNSIZED, FOR_PRINTERS },
    { "size", "e", NODE_CALL, FOR_FORTRAN },
};

static const struct function *next_function(const struct parser *parser)
{
    for (const struct function *function = functions; function < functions + COUNT_OF(functions);
         function++)
        if (!strcmp(parser->next->text, function->name) &&
            (function->audience == FOR_ALL ||
             (function->audience == FOR_PRINTERS ? parser->scope->subject != NULL
                                                 : parser->expr->language == LANGUAGE_FORTRAN)))
            return function;
    return NULL;
}

bool parser_sees_function(const struct parser *parser)
{
    const struct token *token = parser->next;
    if (token->kind == TOKEN_DOLLAR)
        return next_function(parser);
    return token->kind == TOKEN_NAME && token_is(token + 1, "(") &&
           (parser->scope->subject || next_function(parser));
}

/* From after the "(" to after the ")". */
static struct error *parse_arguments(struct parser *parser, struct node **list)
{
    const struct token *token = parser->next;
    struct node *rest = NULL;
    TRY(parser_descend(parser));
    TRY(parse_expression(parser, list));
    TRY(parser_accept(parser, ",") ? parse_arguments(parser, &rest) : parser_require(parser, ")"));
    parser->depth--;
    return parser_combine(parser, NODE_ARGUMENT, token, list, rest, NULL);
}

struct error *parse_method_call(struct parser *parser, struct node **tree)
{
    const struct token *name = parser->next;
    struct node *arguments = NULL;
    parser->next += 2;
    if (!parser_accept(parser, ")"))
        TRY(parse_arguments(parser, &arguments));
    TRY(parser_combine(parser, NODE_CALL, name, tree, arguments, NULL));
    (*tree)->name = name->text;
    (*tree)->has_arrow = (*tree)->operands[0]->kind != NODE_SLOT && token_is(name - 1, "->");
    return NULL;
}

/* The last subscript is that of the outermost array. */
struct error *parse_subscripts(struct parser *parser, struct node **tree)
{
    const struct token *token = parser->next - 1;
    struct node *index = NULL;
    TRY(parser_descend(parser));
    TRY(parse_expression(parser, &index));
    TRY(parser_accept(parser, ",") ? parse_subscripts(parser, tree) : parser_require(parser, ")"));
    parser->depth--;
    return parser_combine(parser, NODE_INDEX, token, tree, index, NULL);
}

struct error *parse_function(struct parser *parser, struct node **tree)
{
    const struct function *function = next_function(parser);
    if (!function) {
        *tree = parser_new_node(parser, NODE_SLOT, parser->next);
        (*tree)->number = SLOT_OWNER;
        (*tree)->type = parser->scope->subject->owner;
        return parse_method_call(parser, tree);
    }
    const struct token *name = parser->next++;
    struct node *operands[2] = { 0 };
    const struct type *type = NULL;
    for (size_t i = 0; function->parameters[i]; i++) {
        TRY(parser_require(parser, i ? "," : "("));
        TRY(function->parameters[i] == 't' ? parse_type(parser, &type)
                                           : parse_expression(parser, &operands[i]));
    }
    TRY(parser_require(parser, ")"));
    *tree = operands[0];
    TRY(parser_combine(parser, function->kind, name, tree, operands[1], NULL));
    (*tree)->type = type;
    (*tree)->name = function->name;
    return NULL;
}

bool parser_sees_derived_type(const struct parser *parser)
{
    const struct token *token = parser->next;
    bool is_keyword = token_is(token, "decltype") ||
                      (token->kind == TOKEN_DOLLAR && !strcmp(token->text, "$_argument"));
    return is_keyword && token_is(token + 1, "(");
}

static struct error *take_argument(struct parser *parser, int128_t number, const struct type **type)
{
    const struct type *class = type_complete(&parser->expr->arena, *type);
    AUTO_ARRAY UT_array parameters = ARRAY_OF(Dwarf_Die);
    if (class->module)
        type_list_parameters(class->die, &parameters);
    if (number < 1 || number > utarray_len(&parameters))
        return expr_error_at(parser->next->position, ERROR_NOT_FOUND,
                             "the debug information gives '%s' no such argument", class->name);
    *type = type_of_die(class->module, ARRAY_AT(Dwarf_Die, &parameters, number - 1));
    return NULL;
}

/* decltype(x), or $_argument(x, N): an argument of the template that x is of, counted from 1. */
struct error *parse_derived_type(struct parser *parser, const struct type **type)
{
    bool wants_argument = parser->next->kind == TOKEN_DOLLAR;
    struct node *operand;
    parser->next += 2;
    TRY(parse_expression(parser, &operand));
    const struct token *number = parser->next + 1;
    if (wants_argument) {
        TRY(parser_require(parser, ","));
        if (number->kind != TOKEN_INTEGER)
            return parser_expected(parser, "a number");
        parser->next++;
    }
    TRY(parser_require(parser, ")"));
    *type = type_builtin(&parser->expr->arena, BUILTIN_INT);
    if (parser->name_error)
        return NULL;
    TRY(expr_check_part(parser->expr, operand));
    *type = operand->type;
    return wants_argument ? take_argument(parser, number->integer, type) : NULL;
}
