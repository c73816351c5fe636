#include <ctype.h>
#include <errno.h>

#include "base/alloc.h"
#include "dwarf/where/where.h"

static char *trimmed(const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    bool quoted = end - start > 1 && (*start == '\'' || *start == '"') && end[-1] == *start;
    return xstrndup(start + quoted, (size_t)(end - start - 2L * quoted));
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

static bool starts_with_digit(const char *text)
{
    return isdigit((unsigned char)*skip_spaces(text));
}

/* Decimal, or hex after 0x. */
static bool parse_number(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, strpbrk(text, "xX") ? 16 : 10);
    return starts_with_digit(text) && !errno && !*end;
}

/* The last colon that is not half of "::", or NULL. */
static const char *file_colon(const char *text)
{
    const char *colon = NULL;
    for (const char *at = text; (at = strchr(at, ':')); at += strspn(at, ":"))
        if (at[1] != ':')
            colon = at;
    return colon;
}

/* People write f() for f. In operator() they are a part of the name. */
static void drop_empty_parentheses(char *name)
{
    char *last = strrchr(name, '(');
    if (!last || strcmp(last, "()") != 0)
        return;
    while (last > name && last[-1] == ' ')
        last--;
    size_t word = strlen("operator");
    if ((size_t)(last - name) < word || strncmp(last - word, "operator", word) != 0)
        *last = '\0';
}

static bool parse_function(const char *text, struct where *where)
{
    const char *end = text + strlen(text);
    const char *percent = strrchr(text, '%'), *plus = strrchr(text, '+');
    if (percent && !strcasecmp(skip_spaces(percent + 1), "return")) {
        where->kind = WHERE_RETURN;
        end = percent;
    } else if (plus && starts_with_digit(plus + 1)) {
        where->kind = WHERE_OFFSET;
        end = plus;
        if (!parse_number(plus + 1, &where->number))
            return false;
    }
    where->function = trimmed(text, end);
    drop_empty_parentheses(where->function);
    return *where->function && !starts_with_digit(where->function) &&
           (!strpbrk(where->function, "%+") || strstr(where->function, "operator"));
}

/* As compilers write it, FILE:LINE may go on with a column, which makes no difference. */
static void drop_column(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return;
    const char *line = colon;
    while (line > text && isdigit((unsigned char)line[-1]))
        line--;
    if (line < colon && line > text && line[-1] == ':')
        *colon = '\0';
}

static bool parse_marker(const char *text, struct where *where)
{
    const char *colon = strchr(text, ':');
    where->kind = WHERE_MARKER;
    where->file = trimmed(text, colon);
    where->function = trimmed(colon + 1, colon + strlen(colon));
    return *where->file && *where->function && !strchr(where->function, ':');
}

static bool parse(const char *text, struct where *where)
{
    if (!strncasecmp(text, "usdt:", strlen("usdt:")) && strchr(text + strlen("usdt:"), ':'))
        return parse_marker(text + strlen("usdt:"), where);
    if (*text == '*' && (starts_with_digit(text + 1) || !text[1] || text[1] == '-')) {
        where->kind = WHERE_ADDRESS;
        return parse_number(text + 1, &where->number);
    }
    const char *colon = file_colon(text);
    if (!colon)
        return parse_function(text, where);
    where->file = trimmed(text, colon);
    if (!starts_with_digit(colon + 1))
        return *where->file && parse_function(colon + 1, where);
    where->kind = WHERE_LINE;
    return *where->file && parse_number(colon + 1, &where->number) && where->number > 0;
}

struct error *where_parse(const char *text, struct where *where)
{
    *where = (struct where){ .text = trimmed(text, text + strlen(text)) };
    AUTO_FREE char *plain = xstrdup(where->text);
    drop_column(plain);
    if (parse(plain, where))
        return NULL;
    bool lacks_star = strncasecmp(plain, "0x", 2) == 0;
    return error_new(ERROR_INVALID,
                     "'%s' is not FUNCTION, FUNCTION+OFFSET, FUNCTION%%return, FILE:LINE or "
                     "*ADDRESS%s",
                     where->text, lacks_star ? "; an address needs its star" : "");
}

/* In C++, stars belong to operators, parameters and template arguments too. */
bool where_has_pattern(const struct where *where)
{
    return where->function && strpbrk(where->function, "*?") && !strpbrk(where->function, "(<") &&
           !strstr(where->function, "operator");
}

struct where where_copy(const struct where *where)
{
    struct where copy = *where;
    copy.text = where->text ? xstrdup(where->text) : NULL;
    copy.function = where->function ? xstrdup(where->function) : NULL;
    copy.file = where->file ? xstrdup(where->file) : NULL;
    return copy;
}

void where_free(struct where *where)
{
    free(where->text);
    free(where->function);
    free(where->file);
    *where = (struct where){ 0 };
}
