/* Type names, as casts and sizeof have them. */
#include "dwarf/expr/parser.h"

/* Each keyword adds its weight, so that their order does not matter. */
enum keyword {
    WORD_VOID = 1 << 0,
    WORD_BOOL = 1 << 2,
    WORD_CHAR = 1 << 4,
    WORD_SHORT = 1 << 6,
    WORD_INT = 1 << 8,
    WORD_LONG = 1 << 10,
    WORD_INT128 = 1 << 12,
    WORD_FLOAT = 1 << 14,
    WORD_DOUBLE = 1 << 16,
    WORD_SIGNED = 1 << 18,
    WORD_UNSIGNED = 1 << 20,
};

static unsigned keyword_weight(const struct token *token)
{
    static const struct {
        const char *text;
        enum keyword weight;
    } keywords[] = {
        { "void", WORD_VOID },     { "_Bool", WORD_BOOL },      { "bool", WORD_BOOL },
        { "char", WORD_CHAR },     { "short", WORD_SHORT },     { "int", WORD_INT },
        { "long", WORD_LONG },     { "__int128", WORD_INT128 }, { "float", WORD_FLOAT },
        { "double", WORD_DOUBLE }, { "signed", WORD_SIGNED },   { "unsigned", WORD_UNSIGNED },
    };
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (token_is(token, keywords[i].text))
            return keywords[i].weight;
    return 0;
}

static const struct {
    unsigned words, optional_words;
    enum builtin_type type;
} spellings[] = {
    { WORD_VOID, 0, BUILTIN_VOID },
    { WORD_BOOL, 0, BUILTIN_BOOL },
    { WORD_CHAR, 0, BUILTIN_CHAR },
    { WORD_SIGNED + WORD_CHAR, 0, BUILTIN_SIGNED_CHAR },
    { WORD_UNSIGNED + WORD_CHAR, 0, BUILTIN_UNSIGNED_CHAR },
    { WORD_SHORT, WORD_SIGNED + WORD_INT, BUILTIN_SHORT },
    { WORD_UNSIGNED + WORD_SHORT, WORD_INT, BUILTIN_UNSIGNED_SHORT },
    { 0, WORD_SIGNED + WORD_INT, BUILTIN_INT },
    { WORD_UNSIGNED, WORD_INT, BUILTIN_UNSIGNED_INT },
    { WORD_LONG, WORD_SIGNED + WORD_INT, BUILTIN_LONG },
    { WORD_UNSIGNED + WORD_LONG, WORD_INT, BUILTIN_UNSIGNED_LONG },
    { 2 * WORD_LONG, WORD_SIGNED + WORD_INT, BUILTIN_LONG_LONG },
    { WORD_UNSIGNED + 2 * WORD_LONG, WORD_INT, BUILTIN_UNSIGNED_LONG_LONG },
    { WORD_INT128, WORD_SIGNED, BUILTIN_INT128 },
    { WORD_UNSIGNED + WORD_INT128, 0, BUILTIN_UNSIGNED_INT128 },
    { WORD_FLOAT, 0, BUILTIN_FLOAT },
    { WORD_DOUBLE, 0, BUILTIN_DOUBLE },
    { WORD_LONG + WORD_DOUBLE, 0, BUILTIN_LONG_DOUBLE },
};

static bool is_qualifier(const struct token *token)
{
    return token_is(token, "const") || token_is(token, "volatile") || token_is(token, "restrict");
}

static bool is_tag_keyword(const struct token *token)
{
    return token_is(token, "struct") || token_is(token, "union") || token_is(token, "enum") ||
           (token_is(token, "class") && token[1].kind == TOKEN_NAME);
}

static void skip_qualifiers(struct parser *parser)
{
    while (is_qualifier(parser->next))
        parser->next++;
}

/* Makes it const if that word is among those just read, from `first` on, outside any template's
 * arguments. It matters only where overloads are chosen. */
static void apply_const(struct parser *parser, const struct token *first, const struct type **type)
{
    int depth = 0;
    for (const struct token *at = first; at < parser->next; at++) {
        depth += token_is(at, "<") + token_is(at, "(") - token_is(at, ")") - token_is(at, ">") -
                 2 * token_is(at, ">>");
        if (depth == 0 && token_is(at, "const") && !parser->scope->subject)
            *type = type_as_const(&parser->expr->arena, *type);
    }
}

/* Whether what follows an unknown name makes sense only if that is a type: "*)", or ") x". */
static bool continues_as_cast(const struct token *token)
{
    const struct token *after = token;
    while (token_is(after, "*") || token_is(after, "&"))
        after++;
    if (!token_is(after, ")") || token_is(after + 1, "as"))
        return false;
    return after != token || token_is(after + 1, "(") ||
           (after[1].kind != TOKEN_PUNCTUATOR && after[1].kind != TOKEN_END);
}

bool parser_sees_type(struct parser *parser)
{
    const struct token *token = parser->next;
    if (keyword_weight(token) || is_qualifier(token) || is_tag_keyword(token) ||
        parser_sees_derived_type(parser))
        return true;
    if (token_is(token, "sizeof") || token_names_cast(token) || parser_sees_function(parser))
        return false;

    struct parser ahead = *parser;
    struct node *node;
    bool is_type = !error_discard(parse_name(&ahead, false, &node)) &&
                   (ahead.name_error ? continues_as_cast(ahead.next) : node->kind == NODE_TYPE);
    parser->name_error = ahead.name_error;
    return is_type;
}

static struct error *parse_keywords(struct parser *parser, const struct type **type)
{
    enum {
        MAX_KEYWORDS = 4
    };
    size_t position = parser->next->position;
    unsigned words = 0;
    for (int count = 0; count < MAX_KEYWORDS && keyword_weight(parser->next); count++) {
        words += keyword_weight(parser->next++);
        skip_qualifiers(parser);
    }
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if ((words & ~spellings[i].optional_words) == spellings[i].words) {
            *type = type_builtin(&parser->expr->arena, spellings[i].type);
            return NULL;
        }
    }
    return expr_error_at(position, ERROR_INVALID, "these words do not name a type");
}

static struct error *parse_base_type(struct parser *parser, const struct type **type)
{
    skip_qualifiers(parser);
    if (keyword_weight(parser->next))
        return parse_keywords(parser, type);
    if (parser_sees_derived_type(parser))
        return parse_derived_type(parser, type);

    bool is_tag = is_tag_keyword(parser->next);
    parser->next += is_tag;
    struct node *node;
    TRY(parse_name(parser, is_tag, &node));
    skip_qualifiers(parser);
    if (node->kind != NODE_TYPE)
        parser_defer(parser, &node->token,
                     error_new(ERROR_NOT_FOUND, "'%s' is not a type", node->name));
    *type = node->kind == NODE_TYPE ? node->type : type_builtin(&parser->expr->arena, BUILTIN_INT);
    return NULL;
}

/* Moves past the next token, a "(", and all up to its ")". */
static struct error *skip_parentheses(struct parser *parser)
{
    int depth = 0;
    do {
        if (parser->next->kind == TOKEN_END)
            return parser_expected(parser, "')'");
        depth += token_is(parser->next, "(") - token_is(parser->next, ")");
        parser->next++;
    } while (depth > 0);
    return NULL;
}

/* Array bounds, or a function's parameters, which make no difference here. */
static struct error *parse_suffixes(struct parser *parser, const struct type **type)
{
    struct evaluator *arena = &parser->expr->arena;
    if (token_is(parser->next, "(")) {
        *type = type_builtin(arena, BUILTIN_FUNCTION);
        return skip_parentheses(parser);
    }
    if (!parser_accept(parser, "["))
        return NULL;
    if (parser->next->kind != TOKEN_INTEGER)
        return parser_expected(parser, "the number of elements");
    uint64_t count = (uint64_t)(parser->next++)->integer;
    TRY(parser_require(parser, "]"));
    TRY(parser_descend(parser));
    TRY(parse_suffixes(parser, type));
    *type = type_array_of(arena, type_complete(arena, *type), count);
    return NULL;
}

static struct error *parse_declarator(struct parser *parser, const struct type **type)
{
    for (; parser_accept(parser, "*"); skip_qualifiers(parser)) {
        TRY(parser_descend(parser));
        *type = type_pointer_to(&parser->expr->arena, *type);
    }
    if (!token_is(parser->next, "(") || !token_is(parser->next + 1, "*"))
        return parse_suffixes(parser, type);

    /* In "(*)[3]", what follows the parentheses applies first. */
    const struct token *inner = parser->next + 1;
    TRY(skip_parentheses(parser));
    TRY(parse_suffixes(parser, type));
    const struct token *end = parser->next;
    parser->next = inner;
    TRY(parse_declarator(parser, type));
    TRY(parser_require(parser, ")"));
    parser->next = end;
    return NULL;
}

struct error *parse_type(struct parser *parser, const struct type **type)
{
    unsigned depth = parser->depth;
    const struct token *first = parser->next;
    TRY(parse_base_type(parser, type));
    apply_const(parser, first, type);
    TRY(parse_declarator(parser, type));
    parser->depth = depth;
    return NULL;
}

struct error *parse_rust_type(struct parser *parser, const struct type **type)
{
    struct evaluator *arena = &parser->expr->arena;
    unsigned pointers = 0;
    for (; parser_accept(parser, "*"); pointers++) {
        if (!parser_accept(parser, "mut"))
            TRY(parser_require(parser, "const"));
        TRY(parser_descend(parser));
    }
    parser->depth -= pointers;
    if (parser->next->kind == TOKEN_NAME && (*type = type_named(arena, parser->next->text)))
        parser->next++;
    else
        TRY(parse_base_type(parser, type));
    for (; pointers > 0; pointers--)
        *type = type_pointer_to(arena, *type);
    return NULL;
}
