#include "stub/dap/entered.h"

#include <libiberty/safe-ctype.h>

#include "base/alloc.h"
#include "base/text.h"
#include "dwarf/expr/arithmetic.h"
#include "stub/present/value.h"

static bool find_enumerator(const struct type *type, const char *name, size_t length,
                            int128_t *number)
{
    size_t count;
    const struct enumerator *all = type_enumerators(type, &count);
    for (size_t i = 0; i < count; i++) {
        if (strlen(all[i].name) == length && !strncmp(all[i].name, name, length)) {
            *number |= all[i].number;
            return true;
        }
    }
    return false;
}

/* An enum is set by the names that it is shown by, as in "(READ | WRITE)", whatever those mean in
 * the frame. NULL for any other text. */
static const struct value *own_enumerators(const struct value *object, const char *text)
{
    if (object->type->kind != TYPE_ENUM)
        return NULL;
    int128_t number = 0;
    bool has_parenthesis = *text == '(';
    const char *at = text + has_parenthesis;
    do {
        at = text_skip_spaces(at);
        size_t length = strcspn(at, " |)");
        if (!find_enumerator(object->type, at, length, &number))
            return NULL;
        at = text_skip_spaces(at + length);
    } while (*at == '|' && at++);
    return strcmp(at, has_parenthesis ? ")" : "") == 0
               ? value_from_integer(object->evaluator, object->type, number)
               : NULL;
}

/* A number, and what is shown after it: 65 'A', 0x4010 <name> or 0x4010 "text". */
struct shown {
    const char *number, *note;
};

static bool split(struct evaluator *arena, const char *text, struct shown *shown)
{
    size_t length = *text == '-';
    if (!ISDIGIT(text[length]))
        return false;
    while (ISALNUM(text[length]))
        length++;
    shown->number = evaluator_printf(arena, "%.*s", (int)length, text);
    shown->note = text_skip_spaces(text + length);
    return shown->note > text + length && (*shown->note == '\'' || *shown->note == '"' ||
                                           (*shown->note == '<' && strchr(shown->note, '>')));
}

/* A reference is shown as "@0x4010: 5", and a local as "<not declared yet> 5". */
static const char *without_marks(const char *text)
{
    static const char undeclared[] = "<not declared yet>";
    text = text_skip_spaces(text);
    if (!strncmp(text, undeclared, strlen(undeclared)))
        text = text_skip_spaces(text + strlen(undeclared));
    return *text == '@' && strchr(text, ':') ? text_skip_spaces(strchr(text, ':') + 1) : text;
}

static const char *text_of(const struct value *value)
{
    AUTO_BUFFER struct buffer text = { 0 };
    render_value_text(&text, value);
    return without_marks(evaluator_printf(value->evaluator, "%s", buffer_text(&text)));
}

/* Of a character's two forms, the one that has been edited counts. */
static struct error *choose_form(const struct value *object, struct shown typed, const char **text)
{
    struct shown old = { "", "" }, meant = old;
    split(object->evaluator, text_of(object), &old);
    *text = typed.number;
    if (!strcmp(typed.note, old.note))
        return NULL;
    if (!strcmp(typed.number, old.number) && object->type->is_character) {
        *text = typed.note;
        return NULL;
    }
    int128_t number = *typed.number == '-' ? strtoll(typed.number, NULL, 0)
                                           : (int128_t)strtoull(typed.number, NULL, 0);
    split(object->evaluator, text_of(value_from_integer(object->evaluator, object->type, number)),
          &meant);
    if (!strcmp(typed.note, meant.note))
        return NULL;
    return error_new(ERROR_INVALID, "%s is not %s; give only the new %s", typed.number, typed.note,
                     object->type->is_character ? "number or the character" : "address");
}

struct error *entered_value(struct branch *branch, const struct value *object, const char *text,
                            struct expr **expr, const struct value **value)
{
    text = without_marks(text);
    if (value_is_number(object) && !strcmp(text, text_of(object))) {
        *value = object;
        return NULL;
    }
    if ((*value = own_enumerators(object, text)))
        return NULL;
    struct shown typed;
    bool has_notes = object->type->is_character || object->type->kind == TYPE_POINTER;
    if (has_notes && split(&branch->evaluator, text, &typed))
        TRY(choose_form(object, typed, &text));
    TRY(branch_evaluate(branch, text, expr, value));
    *value = value_referent(*value);
    if (value_is_number(*value) && object->type->kind != TYPE_POINTER &&
        type_is_scalar(object->type))
        *value = expr_convert_implicitly(*value, object->type);
    return NULL;
}
