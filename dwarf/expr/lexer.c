#include "dwarf/expr/lexer.h"

#include <errno.h>
#include <libiberty/safe-ctype.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

struct error *expr_error_at(size_t position, enum error_kind kind, const char *format, ...)
{
    AUTO_BUFFER struct buffer message = { 0 };
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    struct error *error = error_new(kind, "%s", buffer_text(&message));
    error->address = position;
    return error;
}

struct lexer {
    struct evaluator *arena;
    enum language language;
    const char *at;
    struct token token;
};

static void keep_text(struct lexer *lexer, const char *bytes, size_t size)
{
    lexer->token.text = memcpy(evaluator_alloc(lexer->arena, size + 1), bytes, size);
    lexer->token.size = size;
}

static void take(struct lexer *lexer, enum token_kind kind, size_t size)
{
    lexer->token.kind = kind;
    keep_text(lexer, lexer->at, size);
    lexer->at += size;
}

static bool is_name_byte(char byte)
{
    return ISIDNUM(byte) || byte == '$' || byte & 0x80;
}

static struct error *bad_number(const struct token *token)
{
    return expr_error_at(token->position, ERROR_INVALID, "'%s' is not a number", token->text);
}

/* The first of int, unsigned, long and so on that C allows and that holds the number. */
static const struct type *integer_type(struct evaluator *arena, uint64_t number, unsigned longs,
                                       bool may_be_signed, bool may_be_unsigned)
{
    for (unsigned which = BUILTIN_INT + 2 * longs; which < BUILTIN_UNSIGNED_LONG_LONG; which++) {
        const struct type *type = type_builtin(arena, which);
        if ((type->is_signed ? may_be_signed : may_be_unsigned) &&
            number == low_bits(number, (unsigned)type->size * 8 - type->is_signed))
            return type;
    }
    return type_builtin(arena, BUILTIN_UNSIGNED_LONG_LONG);
}

static struct error *read_integer(struct lexer *lexer, const char *digits)
{
    static const char *const suffixes[] = { "", "l", "ll", "u", "ul", "ull", "u", "lu", "llu" };
    struct token *token = &lexer->token;
    int prefix = digits[0] == '0' && digits[1] && ISXDIGIT(digits[2]) ? TOLOWER(digits[1]) : 0;
    int base = prefix == 'b' ? 2 : prefix == 'o' ? 8 : prefix == 'x' ? 16 : 0;
    bool has_octal = lexer->language != LANGUAGE_RUST && lexer->language != LANGUAGE_FORTRAN;
    char *suffix;
    errno = 0;
    uint64_t number = strtoull(digits + (base ? 2 : 0), &suffix, base ?: has_octal ? 0 : 10);
    unsigned bits = token->type ? MIN(64, 8 * (unsigned)token->type->size) : 64;
    if (errno || number != low_bits(number, bits))
        return expr_error_at(token->position, ERROR_INVALID, "%s does not fit in %u bits",
                             token->text, bits);
    token->integer = number;
    token->is_untyped = !token->type && !*suffix;
    for (unsigned i = 0; i < COUNT_OF(suffixes); i++) {
        if (!strcasecmp(suffix, suffixes[i])) {
            bool is_unsigned = i >= 3;
            token->type = token->type
                              ?: integer_type(lexer->arena, number, i % 3, !is_unsigned,
                                              is_unsigned || digits[0] == '0');
            return NULL;
        }
    }
    return bad_number(token);
}

static struct error *read_float(struct lexer *lexer, const char *digits)
{
    struct token *token = &lexer->token;
    char *suffix;
    token->kind = TOKEN_FLOAT;
    token->real = float_parse(digits, &suffix);
    token->is_untyped = !token->type && !*suffix;
    if (!*suffix)
        token->type = token->type ?: type_builtin(lexer->arena, BUILTIN_DOUBLE);
    else if (!strcasecmp(suffix, "f"))
        token->type = type_builtin(lexer->arena, BUILTIN_FLOAT);
    else if (!strcasecmp(suffix, "l"))
        token->type = type_builtin(lexer->arena, BUILTIN_LONG_DOUBLE);
    else
        return bad_number(token);
    return token->type->kind == TYPE_FLOAT ? NULL : bad_number(token);
}

static struct error *read_number(struct lexer *lexer)
{
    const char *text = lexer->at;
    bool is_hex = !strncasecmp(text, "0x", 2), is_float = false;
    AUTO_BUFFER struct buffer digits = { 0 };
    size_t size = 0;
    for (bool is_exponent = false; ISIDNUM(text[size]) || text[size] == '.' ||
                                   (is_exponent && (text[size] == '+' || text[size] == '-'));
         size++) {
        is_exponent = TOLOWER(text[size]) == (is_hex ? 'p' : 'e') && text[size - 1] != 'z';
        is_float |= is_exponent || text[size] == '.';
        if (text[size] != '_')
            buffer_add_char(&digits, text[size]);
    }
    take(lexer, TOKEN_INTEGER, size);

    char *rust_suffix = strpbrk(buffer_text(&digits), is_hex ? "iu" : "iuf");
    if (rust_suffix && (lexer->token.type = type_named(lexer->arena, rust_suffix))) {
        is_float |= *rust_suffix == 'f';
        *rust_suffix = '\0';
    }
    return (is_float ? read_float : read_integer)(lexer, buffer_text(&digits));
}

/* Reads what follows a backslash. */
static char read_escape(struct lexer *lexer)
{
    static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
    bool is_hex = lexer->at[0] == 'x' && ISXDIGIT(lexer->at[1]);
    if (is_hex || (*lexer->at >= '0' && *lexer->at <= '7')) {
        size_t most = is_hex ? 2 : lexer->language == LANGUAGE_RUST ? 1 : 3;
        AUTO_FREE char *digits = xstrndup(lexer->at + is_hex, most);
        char *end;
        long byte = strtol(digits, &end, is_hex ? 16 : 8);
        lexer->at += is_hex + (end - digits);
        return (char)byte;
    }
    const char *letter = strchr(letters, *lexer->at++);
    return *(letter ? &meanings[letter - letters] : lexer->at - 1);
}

/* The code point, if the text is one character of several bytes; else 0. */
static uint32_t sole_wide_character(const char *text, size_t size)
{
    uint32_t code;
    return size > 1 && text_decode_character(text, size, &code) == size ? code : 0;
}

static struct error *read_quoted(struct lexer *lexer)
{
    struct token *token = &lexer->token;
    AUTO_BUFFER struct buffer bytes = { 0 };
    char quote = *lexer->at++;
    while (*lexer->at != quote) {
        char byte = *lexer->at++;
        if (!byte || (byte == '\\' && !*lexer->at))
            return expr_error_at(token->position, ERROR_INVALID, "this %c is never closed", quote);
        if (byte == '\\' && TOLOWER(*lexer->at) == 'u')
            return expr_error_at(token->position, ERROR_INVALID,
                                 "\\u is not understood; write the character itself");
        if (byte == '\\')
            byte = read_escape(lexer);
        buffer_add_char(&bytes, byte);
    }
    lexer->at++;
    keep_text(lexer, buffer_text(&bytes), bytes.size);

    token->kind = quote == '"' ? TOKEN_STRING : TOKEN_QUOTED;
    if (quote == '\'' && bytes.size == 1) {
        token->kind = TOKEN_INTEGER;
        token->type = type_builtin(lexer->arena, BUILTIN_CHAR);
        token->integer = (unsigned char)bytes.data[0];
    } else if (quote == '\'' && lexer->language == LANGUAGE_RUST &&
               (token->integer = sole_wide_character(token->text, token->size))) {
        token->kind = TOKEN_INTEGER;
        token->type = type_named(lexer->arena, "u32");
    }
    return NULL;
}

static struct error *read_punctuator(struct lexer *lexer)
{
    static const char *const changing[] = { "<<=", ">>=", "++", "--", "+=", "-=",
                                            "*=",  "/=",  "%=", "&=", "|=", "^=" };
    static const char *const pairs[] = {
        "->", "::", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"
    };
    size_t position = lexer->token.position;
    for (size_t i = 0; i < COUNT_OF(changing); i++)
        if (!strncmp(lexer->at, changing[i], strlen(changing[i])))
            return expr_error_at(position, ERROR_INVALID,
                                 "'%s' assigns, and an expression cannot change the program",
                                 changing[i]);
    size_t size = 1;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        size += !strncmp(lexer->at, pairs[i], 2);
    if (size == 1 && *lexer->at == '=')
        return expr_error_at(position, ERROR_INVALID,
                             "an expression cannot change the program; to compare, write '=='");
    take(lexer, TOKEN_PUNCTUATOR, size);
    return NULL;
}

/* Directly after a name or a bracket, ".0" is a Rust tuple's field and no number. */
static bool follows_operand(const struct lexer *lexer)
{
    return lexer->token.position > 0 &&
           (is_name_byte(lexer->at[-1]) || strchr("])", lexer->at[-1]));
}

static struct error *read_token(struct lexer *lexer)
{
    const char *text = lexer->at;
    if (follows_operand(lexer) && text[0] == '.') {
        take(lexer, TOKEN_PUNCTUATOR, 1);
        return NULL;
    }
    if (lexer->token.position > 0 && text[-1] == '.' && ISDIGIT(text[0])) {
        take(lexer, TOKEN_FIELD_NUMBER, strspn(text, "0123456789"));
        return NULL;
    }
    if (ISDIGIT(text[0]) || (text[0] == '.' && ISDIGIT(text[1])))
        return read_number(lexer);
    if (*text == '"' || *text == '\'')
        return read_quoted(lexer);
    if (*text && !is_name_byte(*text))
        return read_punctuator(lexer);

    size_t size = 0;
    while (is_name_byte(text[size]))
        size++;
    if (size && text[size] == '#' && ISDIGIT(text[size + 1])) /* An argument in a pack. */
        size += 1 + strspn(text + size + 1, "0123456789");
    enum token_kind kind = *text == '$' ? TOKEN_DOLLAR : TOKEN_NAME;
    take(lexer, size ? kind : TOKEN_END, size);
    for (char *at = (char *)lexer->token.text; lexer->language == LANGUAGE_FORTRAN && *at; at++)
        *at = (char)TOLOWER(*at);
    return NULL;
}

struct error *expr_tokenize(struct evaluator *arena, enum language language, const char *text,
                            UT_array *tokens)
{
    struct lexer lexer = { arena, language, .at = text };
    do {
        while (ISSPACE(*lexer.at))
            lexer.at++;
        lexer.token = (struct token){ .position = (size_t)(lexer.at - text) };
        TRY(read_token(&lexer));
        utarray_push_back(tokens, &lexer.token);
    } while (lexer.token.kind != TOKEN_END);
    return NULL;
}
