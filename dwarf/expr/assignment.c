#include "dwarf/expr/assignment.h"

#include <libiberty/safe-ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

size_t expr_name_length(const char *text)
{
    size_t length = 0;
    while (ISIDST(text[length]) || text[length] & 0x80 || (length && ISDIGIT(text[length])))
        length++;
    return length;
}

static bool is_step(const char *text)
{
    return !strncmp(text, "++", 2) || !strncmp(text, "--", 2);
}

/* `rest` is what follows the name. */
static char *assigned_by(const char *name, const char *rest)
{
    if (is_step(rest))
        return text_is_blank(rest + 2) ? xasprintf("%s %c 1", name, *rest) : NULL;
    size_t length =
        !strncmp(rest, "<<", 2) || !strncmp(rest, ">>", 2) ? 2 : *rest && strchr("+-*/%&|^", *rest);
    if (rest[length] != '=' || rest[length + 1] == '=')
        return NULL;
    const char *operand = text_skip_spaces(rest + length + 1);
    return length ? xasprintf("%s %.*s (%s)", name, (int)length, rest, operand) : xstrdup(operand);
}

char *expr_split_assignment(const char *statement, char **name)
{
    bool steps_first = is_step(statement);
    const char *start = text_skip_spaces(statement + (steps_first ? 2 : 0));
    AUTO_FREE char *variable = xstrndup(start, expr_name_length(start));
    const char *rest = text_skip_spaces(start + strlen(variable));
    char *assigned = NULL;
    if (*variable && !steps_first)
        assigned = assigned_by(variable, rest);
    else if (*variable && !*rest)
        assigned = xasprintf("%s %c 1", variable, *statement);
    *name = assigned ? TAKE(variable) : NULL;
    return assigned;
}
