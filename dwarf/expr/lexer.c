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

/* What may stand before a quote. */
static const struct prefix {
    const char *text;
    unsigned width; /* Of a unit, in bytes. */
    bool is_raw;    /* It has no escapes. */
} prefixes[] = {
    { "", 1, false },   { "L", 4, false }, { "U", 4, false }, { "u", 2, false },
    { "u8", 1, false }, { "b", 1, false }, { "r", 1, true },  { "br", 1, true },
};

/* NULL unless a quoted literal begins here. */
static const struct prefix *prefix_at(const char *text)
{
    size_t length = strspn(text, "LUu8br");
    for (size_t i = 0; i < COUNT_OF(prefixes) && (text[length] == '"' || text[length] == '\''); i++)
        if (strlen(prefixes[i].text) == length && !strncmp(text, prefixes[i].text, length))
            return &prefixes[i];
    return NULL;
}

/* What stands between quotes, as it is read. */
struct quoted {
    const struct prefix *prefix;
    struct buffer text, units;
};

static void end_quoted(struct quoted *quoted)
{
    buffer_free(&quoted->text);
    buffer_free(&quoted->units);
}

static void add_unit(struct quoted *quoted, uint32_t unit)
{
    buffer_add(&quoted->units, &unit, quoted->prefix->width);
}

static void add_character(struct quoted *quoted, uint32_t code)
{
    size_t start = quoted->text.size;
    text_add_character(&quoted->text, code);
    if (quoted->prefix->width == 1) {
        buffer_add(&quoted->units, quoted->text.data + start, quoted->text.size - start);
    } else if (quoted->prefix->width == 2 && code > UINT16_MAX) { /* UTF-16's two surrogates. */
        add_unit(quoted, 0xd800 + ((code - 0x10000) >> 10));
        add_unit(quoted, 0xdc00 + (code & 0x3ff));
    } else {
        add_unit(quoted, code);
    }
}

/* One unit of any value, which in a narrow string need be no character. */
static void add_number(struct quoted *quoted, uint32_t number)
{
    if (quoted->prefix->width == 1)
        buffer_add_char(&quoted->text, (char)number);
    else
        text_add_character(&quoted->text, number);
    add_unit(quoted, number);
}

/* Reads at most `most` digits, and returns how many there were. */
static size_t read_digits(struct lexer *lexer, int base, size_t most, uint32_t *number)
{
    size_t count = MIN(most, strspn(lexer->at, base == 8 ? "01234567" : "0123456789abcdefABCDEF"));
    AUTO_FREE char *digits = xstrndup(lexer->at, count);
    *number = (uint32_t)strtoul(digits, NULL, base);
    lexer->at += count;
    return count;
}

/* \u00e9, \U000000e9 or \u{e9}, from the letter on. */
static struct error *read_code_point(struct lexer *lexer, struct quoted *quoted)
{
    size_t wanted = *lexer->at++ == 'u' ? 4 : 8;
    bool has_braces = *lexer->at == '{';
    lexer->at += has_braces;
    uint32_t code;
    size_t count = read_digits(lexer, 16, has_braces ? 8 : wanted, &code);
    if (!(has_braces ? count && *lexer->at == '}' : count == wanted) ||
        !text_is_character_code(code))
        return expr_error_at(lexer->token.position, ERROR_INVALID,
                             "\\u needs the number of a character, as in \\u00e9 or \\u{e9}");
    lexer->at += has_braces;
    add_character(quoted, code);
    return NULL;
}

/* Reads what follows a backslash. */
static struct error *read_escape(struct lexer *lexer, struct quoted *quoted)
{
    static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
    if (TOLOWER(*lexer->at) == 'u')
        return read_code_point(lexer, quoted);
    uint32_t number;
    if (lexer->at[0] == 'x' && ISXDIGIT(lexer->at[1])) {
        lexer->at++;
        read_digits(lexer, 16, (size_t)2 * quoted->prefix->width, &number);
    } else if (!read_digits(lexer, 8, lexer->language == LANGUAGE_RUST ? 1 : 3, &number)) {
        const char *letter = strchr(letters, *lexer->at++);
        number = (uint8_t)*(letter ? &meanings[letter - letters] : lexer->at - 1);
    }
    add_number(quoted, number);
    return NULL;
}

static void read_plain_character(struct lexer *lexer, struct quoted *quoted)
{
    uint32_t code;
    size_t size = text_decode_character(lexer->at, strnlen(lexer->at, sizeof code), &code);
    if (size)
        add_character(quoted, code);
    else
        add_number(quoted, (uint8_t)*lexer->at);
    lexer->at += size ?: 1;
}

/* Fortran has no escapes but a quote written twice. Syntax is checked before the language is known,
 * and in no other can '' mean anything else. */
static struct error *read_to_quote(struct lexer *lexer, char quote, struct quoted *quoted)
{
    bool is_fortran = lexer->language == LANGUAGE_FORTRAN;
    while (*lexer->at != quote || ((is_fortran || quote == '\'') && lexer->at[1] == quote)) {
        bool is_escape = *lexer->at == '\\' && !is_fortran && !quoted->prefix->is_raw;
        lexer->at += is_escape || *lexer->at == quote;
        if (!*lexer->at)
            return expr_error_at(lexer->token.position, ERROR_INVALID, "this %c is never closed",
                                 quote);
        if (is_escape)
            TRY(read_escape(lexer, quoted));
        else
            read_plain_character(lexer, quoted);
    }
    lexer->at++;
    return NULL;
}

static const struct type *unit_type(const struct lexer *lexer, const struct prefix *prefix)
{
    return prefix->width == 1 ? type_builtin(lexer->arena, BUILTIN_CHAR)
                              : type_of_prefix(lexer->arena, *prefix->text);
}

static void make_string(struct lexer *lexer, struct quoted *quoted)
{
    struct token *token = &lexer->token;
    add_unit(quoted, 0);
    token->kind = TOKEN_STRING;
    token->units = arena_copy(&lexer->arena->arena, quoted->units.data, quoted->units.size);
    token->type = type_array_of(lexer->arena, unit_type(lexer, quoted->prefix),
                                quoted->units.size / quoted->prefix->width);
}

/* False unless it is one character. One that no char can hold is its code point. */
static bool make_character(struct lexer *lexer, struct quoted *quoted)
{
    struct token *token = &lexer->token;
    const struct prefix *prefix = quoted->prefix;
    uint32_t code = 0;
    if (quoted->units.size == prefix->width) {
        memcpy(&code, buffer_text(&quoted->units), prefix->width);
        token->type =
            *prefix->text == 'b' ? type_named(lexer->arena, "u8") : unit_type(lexer, prefix);
    } else if (!*prefix->text && token->size &&
               text_decode_character(token->text, token->size, &code) == token->size) {
        token->type = lexer->language == LANGUAGE_RUST ? type_named(lexer->arena, "char")
                                                       : type_of_prefix(lexer->arena, 'U');
    }
    token->integer = code;
    token->kind = token->type ? TOKEN_INTEGER : TOKEN_QUOTED;
    return token->type;
}

static struct error *read_quoted(struct lexer *lexer, const struct prefix *prefix)
{
    CLEANUP(end_quoted) struct quoted quoted = { .prefix = prefix };
    lexer->at += strlen(prefix->text);
    char quote = *lexer->at++;
    TRY(read_to_quote(lexer, quote, &quoted));
    keep_text(lexer, buffer_text(&quoted.text), quoted.text.size);
    if (quote == '\'' && make_character(lexer, &quoted))
        return NULL;
    if (quote == '\'' && *prefix->text)
        return expr_error_at(lexer->token.position, ERROR_INVALID,
                             "%s'' holds one character, of a size that fits", prefix->text);
    /* Fortran's strings take either quote, which leaves 'file.f90':: as the only quoted name. */
    if (quote == '"' ||
        (lexer->language == LANGUAGE_FORTRAN && strncmp(text_skip_spaces(lexer->at), "::", 2) != 0))
        make_string(lexer, &quoted);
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
    if (prefix_at(text))
        return read_quoted(lexer, prefix_at(text));
    if (*text && !is_name_byte(*text))
        return read_punctuator(lexer);
    if (!strncmp(text, "r#", 2) && ISIDST(text[2])) /* A Rust keyword as a name. */
        text = lexer->at += 2;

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
