/* Names in an expression: the program's, and those that begin with a dollar sign. */
#include <ctype.h>

#include "base/text.h"
#include "dwarf/expr/lookup.h"
#include "dwarf/expr/parser.h"
#include "dwarf/expr/registers.h"

/* Whether a name with template arguments can end before `token`, where no comparison could. */
static bool ends_template(const struct token *token)
{
    if (token_is(token, "::"))
        return true;
    while (token_is(token, "*") || token_is(token, "&"))
        token++;
    return token_is(token, ")") || token_is(token, "}") || token_is(token, ">");
}

static bool may_be_in_template(const struct token *token)
{
    if (token->kind != TOKEN_PUNCTUATOR)
        return token->kind == TOKEN_NAME || token->kind == TOKEN_INTEGER;
    return !token[0].text[1] ? strchr("<>,*&-", *token->text) != NULL
                             : token_is(token, "::") || token_is(token, ">>");
}

/* Moves past template arguments, if any come next, and appends them as they were typed. */
static void accept_template_arguments(struct parser *parser, struct buffer *name)
{
    const struct token *first = parser->next, *token = first;
    int depth = token_is(first, "<");
    while (depth > 0 && may_be_in_template(++token))
        depth += token_is(token, "<") - token_is(token, ">") - 2 * token_is(token, ">>");
    if (token == first || depth != 0 || !ends_template(token + 1))
        return;
    buffer_add(name, parser->expr->text + first->position,
               token->position + token->size - first->position);
    parser->next = token + 1;
}

struct error *parse_qualified_name(struct parser *parser, const char **result)
{
    AUTO_BUFFER struct buffer name = { 0 };
    do {
        if (parser->next->kind != TOKEN_NAME && parser->next->kind != TOKEN_QUOTED)
            return parser_expected(parser, "a name");
        buffer_printf(&name, "%s%s", name.size ? "::" : "", (parser->next++)->text);
        accept_template_arguments(parser, &name);
    } while (parser_accept(parser, "::"));
    *result = evaluator_printf(&parser->expr->arena, "%s", buffer_text(&name));
    return NULL;
}

struct error *parse_name(struct parser *parser, bool is_tag, struct node **node)
{
    const struct token *first = parser->next;
    struct lookup_query query = { .is_tag = is_tag };
    if (first->kind == TOKEN_QUOTED && token_is(first + 1, "::") && strpbrk(first->text, "./")) {
        query.file = first->text;
        parser->next += 2;
    } else {
        query.is_global = parser_accept(parser, "::");
    }

    TRY(parse_qualified_name(parser, &query.name));
    *node = parser_new_node(parser, NODE_INTEGER, first);
    (*node)->name = query.name;
    if (parser->name_error) /* Only the syntax matters now, and a search can be slow. */
        return NULL;
    const struct value *bound = parser->scope->bound;
    if (bound && !is_tag && !query.file && !query.is_global && !strcmp(query.name, bound->name)) {
        (*node)->kind = NODE_BOUND;
        (*node)->type = bound->type;
        return NULL;
    }
    parser_defer(parser, first, expr_lookup(&parser->expr->arena, parser->scope, &query, *node));
    return NULL;
}

static struct error *bind_return(struct parser *parser, struct node *node, enum node_kind kind)
{
    const struct expr_scope *scope = parser->scope;
    struct evaluator *arena = &parser->expr->arena;
    if (!scope->is_return)
        return error_new(ERROR_NOT_FOUND, "there is a %s only in a probe at FUNCTION%%return",
                         node->token.text);
    node->kind = kind;
    if (kind == NODE_ELAPSED_TIME) {
        node->type = type_builtin(arena, BUILTIN_UNSIGNED_LONG_LONG);
    } else if (scope->scope_count) {
        Dwarf_Die function = scope->scopes[scope->scope_count - 1];
        node->type = type_returned(arena, scope->module, &function);
    }
    return NULL;
}

static struct error *bind_result(const UT_array *results, struct node *node)
{
    long long number;
    if (!results || !text_parse_positive(node->name + 1, utarray_len(results), &number))
        return error_new(ERROR_NOT_FOUND, "no call has returned %s", node->name);
    node->kind = NODE_INTEGER;
    node->constant = *ARRAY_AT(const struct value *, results, number - 1);
    node->type = node->constant->type;
    return NULL;
}

struct node *parse_dollar_name(struct parser *parser)
{
    const struct token *token = parser->next++;
    struct node *node = parser_new_node(parser, NODE_REGISTER, token);
    node->name = token->text;
    struct error *error = NULL;
    if (!strcmp(token->text, "$tid")) {
        node->kind = NODE_THREAD_ID;
        node->type = type_builtin(&parser->expr->arena, BUILTIN_INT);
    } else if (!strncmp(token->text, "$arg", strlen("$arg")))
        error = parser_bind_argument(parser, &node);
    else if (!strcmp(token->text, "$retval"))
        error = bind_return(parser, node, NODE_RETURN_VALUE);
    else if (!strcmp(token->text, "$elapsed_ns"))
        error = bind_return(parser, node, NODE_ELAPSED_TIME);
    else if (isdigit((unsigned char)token->text[1]))
        error = bind_result(parser->scope->results, node);
    else
        error = expr_bind_register(&parser->expr->arena, parser->scope->layout, node);

    if (token_is(parser->next, "@") && token_is(parser->next + 1, "entry")) {
        parser->next += 2;
        error = error ?: parser_bind_entry(parser, node);
    }

    /* As in $xmm0.v2_double. */
    if (node->reg && token_is(parser->next, ".") &&
        expr_view_register(&parser->expr->arena, node, parser->next[1].text))
        parser->next += 2;
    parser_defer(parser, token, error);
    return node;
}
