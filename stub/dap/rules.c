#include "stub/dap/rules.h"

#include <ctype.h>
#include <errno.h>

#include "base/alloc.h"
#include "base/text.h"
#include "dwarf/expr/printed.h"
#include "protocol/dap/message.h"
#include "stub/present/value.h"

/* N after one of == >= > <= < %; N alone means >= N. */
static struct error *parse_hit_count(const char *text, struct breakpoint_rules *rule)
{
    if (text_is_blank(text))
        return NULL;
    const char *start = text_skip_spaces(text);
    AUTO_FREE char *sign = xstrndup(start, strspn(start, "=<>%"));
    const char *digits = text_skip_spaces(start + strlen(sign));
    char *end;
    errno = 0;
    uint64_t count = (uint64_t)strtoll(digits, &end, 10);
    bool is_number = isdigit((unsigned char)*digits) && !errno && text_is_blank(end);

    if (is_number && (!*sign || !strcmp(sign, ">=") || !strcmp(sign, ">")))
        rule->first = count + !strcmp(sign, ">");
    else if (is_number && (!strcmp(sign, "==") || !strcmp(sign, "=")))
        rule->first = rule->last = count;
    else if (is_number && count && (!strcmp(sign, "<=") || !strcmp(sign, "<")))
        rule->last = count - !strcmp(sign, "<");
    else if (is_number && count && !strcmp(sign, "%"))
        rule->period = count;
    else
        return error_new(ERROR_INVALID, "'%s' is not a hit count; write 5, == 5, < 5 or %% 5",
                         text);
    return NULL;
}

static void end_message_part(UT_array *parts, struct buffer *part)
{
    char *text = buffer_take(part);
    utarray_push_back(parts, (void *)&text);
}

static struct error *parse_message(const char *text, UT_array *parts)
{
    AUTO_BUFFER struct buffer part = { 0 };
    for (; *text; text++) {
        if (*text == '\\' && (text[1] == '{' || text[1] == '}')) {
            buffer_add_char(&part, *++text);
        } else if (*text != '{') {
            buffer_add_char(&part, *text);
        } else {
            const char *end = strchr(text, '}');
            if (!end)
                return error_new(ERROR_INVALID, "a { in the message is not closed; write \\{");
            end_message_part(parts, &part);
            buffer_add(&part, text + 1, (size_t)(end - text - 1));
            TRY(error_wrap(expr_check_syntax(buffer_text(&part), NULL), "in {%s}",
                           buffer_text(&part)));
            end_message_part(parts, &part);
            text = end;
        }
    }
    end_message_part(parts, &part);
    return NULL;
}

struct error *rules_parse(const json_t *wish, struct breakpoint_rules *rules,
                          struct plan_texts *texts)
{
    const char *condition = NULL, *hit_count = NULL, *message = NULL;
    *rules = (struct breakpoint_rules){ NULL, 1, UINT64_MAX, 1, ARRAY_OF(char *) };
    TRY(DAP_READ(wish, OPTIONAL("condition", &condition), OPTIONAL("hitCondition", &hit_count),
                 OPTIONAL("logMessage", &message)));
    TRY(parse_hit_count(hit_count, rules));
    if (!text_is_blank(message))
        TRY(parse_message(message, &rules->message));
    texts->prints = ARRAY_OF(const char *);
    for (size_t i = 1; i < utarray_len(&rules->message); i += 2)
        utarray_push_back(&texts->prints, (void *)ARRAY_AT(char *, &rules->message, i));
    if (text_is_blank(condition))
        return NULL;
    texts->condition = rules->condition = xstrdup(condition);
    return error_wrap(expr_check_syntax(condition, NULL), "in the condition");
}

void rules_free(struct breakpoint_rules *rules, struct plan_texts *texts)
{
    free(rules->condition);
    ARRAY_EACH(char *, part, &rules->message)
        free(*part);
    array_free(&rules->message);
    array_free(&texts->prints);
}

bool rules_count(const struct breakpoint_rules *rules, uint64_t hits)
{
    return hits >= rules->first && hits <= rules->last && hits % rules->period == 0;
}

static void add_logged_value(struct buffer *line, const struct value *value)
{
    AUTO_BUFFER struct buffer text = { 0 };
    if (value->state == VALUE_OK && value_has_text(value) &&
        value_text(value, RENDER_MAX_STRING, &text) == STRING_COMPLETE)
        text_add_printable(line, text.data, text.size);
    else
        render_value_text(line, value);
}

void rules_add_message(const struct breakpoint_rules *rules, const struct collected *collected,
                       struct buffer *line)
{
    for (size_t i = 0; i < utarray_len(&rules->message); i++) {
        if (i % 2 == 0)
            buffer_add_text(line, *ARRAY_AT(char *, &rules->message, i));
        else
            add_logged_value(line, collected->values[i / 2]);
    }
}
