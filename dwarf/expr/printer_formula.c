/* The texts in a natvis file: expressions, format specifiers and display strings. */
#include <libiberty/safe-ctype.h>

#include "base/alloc.h"
#include "dwarf/expr/check.h"
#include "dwarf/expr/printer.h"
#include "dwarf/file/debug_file.h"

struct compilation compilation_new(const struct printer *printer, struct expr *holder)
{
    struct evaluator *arena = &holder->arena;
    struct compilation compilation = { printer,
                                       holder,
                                       { printer->type, printer->type,
                                         .sees_globals = printer->entry && printer->entry->path },
                                       .next_slot = SLOT_FIRST_FREE };
    subject_bind(arena, &compilation.subject, "i$", type_builtin(arena, BUILTIN_LONG_LONG),
                 SLOT_INDEX);
    unsigned number = 1;
    ARRAY_EACH(struct natvis_argument, argument, &printer->arguments) {
        if (argument->type)
            subject_bind(arena, &compilation.subject, evaluator_printf(arena, "T$%u", number),
                         argument->type, SLOT_NONE);
        number++;
    }
    return compilation;
}

/* Where a word such as $T1 stands. */
enum surroundings {
    IN_CODE,
    IN_NAME, /* Among a template's arguments. */
    IN_LITERAL,
    IN_DISPLAY,
};

/* The debug information's own type is better than its name, which may not be found; but within
 * another name, only text will do. A sign must not join the operator before it. */
static void add_argument(const struct natvis_argument *argument, unsigned long number,
                         enum surroundings where, struct buffer *out)
{
    if (where == IN_CODE && argument->type) {
        buffer_printf(out, "T$%lu", number);
    } else if (where == IN_CODE && *argument->text == '-') {
        buffer_printf(out, "(%s)", argument->text);
    } else {
        for (const char *at = argument->text; *at; at++)
            buffer_printf(out, where == IN_LITERAL && strchr("\"\\", *at) ? "\\%c" : "%c", *at);
    }
}

/* Appends what the word stands for, if it is $T1 or the like. */
static void add_word(const struct compilation *compilation, const char *word,
                     enum surroundings where, struct buffer *out)
{
    const UT_array *arguments = &compilation->printer->arguments;
    unsigned long number = !strcmp(word, "$Tk")      ? compilation->each + 1
                           : !strncmp(word, "$T", 2) ? strtoul(word + 2, NULL, 10)
                                                     : 0;
    if (number >= 1 && number <= utarray_len(arguments)) {
        add_argument(ARRAY_AT(struct natvis_argument, arguments, number - 1), number, where, out);
    } else if (!strcmp(word, "$k") || !strcmp(word, "$N")) {
        buffer_add_decimal(out, word[1] == 'k' ? compilation->each : utarray_len(arguments), 0);
    } else {
        buffer_add_text(out, where >= IN_LITERAL || strcmp(word, "$i") != 0 ? word : "i$");
    }
}

/* Whether the "<" at `at` begins a template's arguments, and is no comparison. */
static bool opens_arguments(const char *at)
{
    size_t length = strcspn(at, ">?|");
    return ISIDNUM(at[-1]) && at[length] == '>' && at[length - 1] != '-' && at[1] != '=' &&
           at[1] != '<';
}

/* With its quotes; 0 unless a string or character begins at `text`, and ends. */
static size_t literal_length(const char *text)
{
    if (*text != '"' && *text != '\'')
        return 0;
    size_t length = 1;
    while (text[length] && text[length] != *text)
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return text[length] ? length + 1 : 0;
}

static const char *substitute(const struct compilation *compilation, const char *text, size_t size,
                              bool is_display)
{
    AUTO_BUFFER struct buffer out = { 0 };
    int depth = 0;
    size_t literal_end = 0;
    for (size_t i = 0; i < size;) {
        size_t length = 1;
        while (text[i] == '$' && i + length < size && ISIDNUM(text[i + length]))
            length++;
        if (i >= literal_end) {
            literal_end = i + literal_length(text + i);
            depth +=
                text[i] == '<' && i > 0 && size <= EXPR_MAX_LENGTH && opens_arguments(text + i);
            depth -= text[i] == '>' && depth > 0;
        }
        if (length > 1) {
            AUTO_FREE char *word = xstrndup(text + i, length);
            add_word(compilation, word,
                     is_display        ? IN_DISPLAY
                     : i < literal_end ? IN_LITERAL
                     : depth           ? IN_NAME
                                       : IN_CODE,
                     &out);
        } else {
            buffer_add_char(&out, text[i]);
        }
        i += length;
    }
    return evaluator_printf(&compilation->holder->arena, "%s", buffer_text(&out));
}

static struct error *compile_part(const struct compilation *compilation, const char *text,
                                  size_t size, const struct node **node)
{
    struct node *root = NULL;
    TRY(expr_compile_within(compilation->holder, substitute(compilation, text, size, false),
                            &compilation->subject, &root));
    *node = root;
    return NULL;
}

struct error *compile_expression(const struct compilation *compilation, const char *text,
                                 const struct node **node)
{
    return compile_part(compilation, text, strlen(text), node);
}

/* How much of `text` comes before one of `ends` that is outside brackets and quotes. */
static size_t length_until(const char *text, const char *ends)
{
    const char *at = text;
    for (int depth = 0; *at && (depth > 0 || !strchr(ends, *at)); at++) {
        size_t quoted = literal_length(at);
        const char *closing = quoted ? at + quoted - 1 : NULL;
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (*at == '<' && at - text >= 5 && !strncmp(at - 5, "_cast", 5))
            closing = at + strcspn(at, "(") - 1;
        at = closing ?: at;
    }
    return (size_t)(at - text);
}

enum effect {
    EFFECT_NONE,
    EFFECT_HEX,
    EFFECT_DECIMAL,
    EFFECT_TEXT,
    EFFECT_BARE_TEXT,
    EFFECT_NO_ADDRESS,
    EFFECT_STATIC,
    EFFECT_RAW,
};

/* Longer ones come first. */
static const struct specifier {
    const char *text;
    enum effect effect;
    uint8_t width; /* Of a character, where the type does not tell. */
} specifiers[] = {
    { "nand", EFFECT_NO_ADDRESS, 0 }, { "s32b", EFFECT_BARE_TEXT, 4 },
    { "s32", EFFECT_TEXT, 4 },        { "s8b", EFFECT_BARE_TEXT, 1 },
    { "sub", EFFECT_BARE_TEXT, 2 },   { "nvo", EFFECT_NONE, 0 },
    { "s8", EFFECT_TEXT, 1 },         { "su", EFFECT_TEXT, 2 },
    { "sb", EFFECT_BARE_TEXT, 1 },    { "na", EFFECT_NO_ADDRESS, 0 },
    { "nd", EFFECT_STATIC, 0 },       { "nr", EFFECT_NONE, 0 },
    { "en", EFFECT_NONE, 0 },         { "xb", EFFECT_HEX, 0 },
    { "Xb", EFFECT_HEX, 0 },          { "s", EFFECT_TEXT, 1 },
    { "x", EFFECT_HEX, 0 },           { "X", EFFECT_HEX, 0 },
    { "h", EFFECT_HEX, 0 },           { "H", EFFECT_HEX, 0 },
    { "d", EFFECT_DECIMAL, 0 },       { "g", EFFECT_NONE, 0 },
    { "e", EFFECT_NONE, 0 },          { "f", EFFECT_NONE, 0 },
    { "c", EFFECT_NONE, 0 },          { "!", EFFECT_RAW, 0 },
};

static void apply_specifier(struct evaluator *arena, const struct specifier *specifier,
                            struct formula *formula)
{
    const struct type *type = expr_decayed(arena, formula->node->type);
    if ((specifier->effect == EFFECT_TEXT || specifier->effect == EFFECT_BARE_TEXT) &&
        is_pointer(type)) {
        bool has_width = is_integer(type->target) && type->target->size <= sizeof(uint32_t);
        formula->character =
            type_character(arena, has_width ? type->target->size : specifier->width);
    }
    formula->is_bare |= specifier->effect == EFFECT_BARE_TEXT;
    formula->is_hex |= specifier->effect == EFFECT_HEX;
    formula->is_decimal |= specifier->effect == EFFECT_DECIMAL;
    formula->has_no_address |= specifier->effect == EFFECT_NO_ADDRESS;
    formula->is_static |= specifier->effect == EFFECT_STATIC;
    formula->is_raw |= specifier->effect == EFFECT_RAW;
}

/* Moves *at past one specifier. */
static struct error *read_specifier(const struct compilation *compilation, const char **at,
                                    struct formula *formula)
{
    static const char view[] = "view(";
    struct evaluator *arena = &compilation->holder->arena;
    const char *text = *at;
    if (*text == '[' || ISDIGIT(*text)) {
        bool has_brackets = *text == '[';
        size_t length = has_brackets ? length_until(++text, "]") : strspn(text, "0123456789");
        *at = text + length + (has_brackets && text[length]);
        return compile_part(compilation, text, length, &formula->length);
    }
    if (!strncmp(text, view, strlen(view))) {
        size_t length = strcspn(text += strlen(view), ")");
        formula->view = evaluator_printf(arena, "%.*s", (int)length, text);
        *at = text + length + (text[length] != '\0');
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(specifiers); i++) {
        if (!strncmp(text, specifiers[i].text, strlen(specifiers[i].text))) {
            apply_specifier(arena, &specifiers[i], formula);
            *at += strlen(specifiers[i].text);
            return NULL;
        }
    }
    /* It is only a matter of looks. */
    debug_files_warn(modules_files(arena->modules), "the format specifier '%.20s' in %s is skipped",
                     text, compilation->printer->entry->path ?: "dwstub");
    *at += strlen(text);
    return NULL;
}

static struct error *find_type(struct evaluator *arena, struct formula *formula)
{
    const struct type *type = formula->type = formula->node->type,
                      *decayed = expr_decayed(arena, type);
    formula->has_no_address &= is_pointer(type) && !formula->length && !formula->character &&
                               type_has_members(type->target);
    if (formula->length) {
        if (!is_pointer(decayed) || !is_integer(referent(formula->length->type)))
            return error_new(ERROR_UNSUPPORTED, "a size specifier needs a pointer and an integer");
        formula->type =
            type_array_of(arena, formula->character ?: type_complete(arena, decayed->target), 0);
    } else if (formula->character && referent(type)->kind == TYPE_ARRAY) {
        formula->type = type_array_of(arena, formula->character,
                                      referent(type)->size / formula->character->size);
    } else if (formula->character) {
        formula->type = type_pointer_to(arena, formula->character);
    } else if (formula->is_decimal && is_integer(type)) {
        formula->type = type_integer(arena, MAX(type->size, sizeof(int32_t)), type->is_signed);
    }
    return NULL;
}

struct error *compile_formula(const struct compilation *compilation, const char *text,
                              struct formula *formula)
{
    size_t length = length_until(text, ",");
    TRY(compile_part(compilation, text, length, &formula->node));
    for (const char *at = text + length; *(at += strspn(at, ", \t\r\n"));)
        TRY(read_specifier(compilation, &at, formula));
    return find_type(&compilation->holder->arena, formula);
}

struct error *compile_wording(const struct compilation *compilation, const char *text,
                              struct wording **wording)
{
    struct evaluator *arena = &compilation->holder->arena;
    do {
        struct wording *link = *wording = evaluator_alloc(arena, sizeof *link);
        wording = &link->next;
        if (text[0] == '{' && text[1] != '{') {
            size_t length = length_until(++text, "}");
            if (!text[length])
                return error_new(ERROR_INVALID, "a { is never closed; write {{ for the character");
            AUTO_FREE char *inside = xstrndup(text, length);
            TRY(compile_formula(compilation, inside, &link->formula));
            text += length + 1;
            continue;
        }
        size_t length = strcspn(text, "{}");
        bool is_doubled = text[length] && text[length] == text[length + 1];
        length += is_doubled || text[length] == '}';
        link->text = substitute(compilation, text, length, true);
        text += length + is_doubled;
    } while (*text);
    return NULL;
}
