/* Whether a name or a path, as a user typed it, means one in the debug information. */
#include <libiberty/safe-ctype.h>

#include "base/alloc.h"
#include "base/path.h"
#include "dwarf/source/names.h"

static bool is_operator(const char *name)
{
    return !strncmp(name, "operator", strlen("operator")) && !ISIDNUM(name[strlen("operator")]);
}

unsigned name_plain_length(const char *name)
{
    return (unsigned)(is_operator(name) ? strlen(name) : strcspn(name, "<"));
}

/* Parentheses are also those of "operator()" and "(anonymous namespace)::". */
size_t name_length_without_parameters(const char *name)
{
    const char *at = strrchr(name, ')');
    if (!at || strpbrk(at, ":>"))
        return strlen(name);
    for (int depth = 0; at > name && (depth += (*at == ')') - (*at == '(')) > 0;)
        at--;
    size_t length = (size_t)(at - name), word = strlen("operator");
    while (length && name[length - 1] == ' ')
        length--;
    bool ends_in_operator = length >= word && !strncmp(name + length - word, "operator", word) &&
                            (length == word || !ISIDNUM(name[length - word - 1]));
    return length && !ends_in_operator ? length : strlen(name);
}

char *name_squeezed(const char *name)
{
    char *squeezed = xstrdup(name), *end = squeezed;
    for (; *name; name++) {
        if (*name != ' ' || (end > squeezed && ISIDNUM(end[-1]) && ISIDNUM(name[1])))
            *end++ = *name;
    }
    *end = '\0';
    return squeezed;
}

bool name_entry_is(const struct name_entry *entry, const char *name)
{
    size_t length = name_plain_length(name);
    if (length != name_plain_length(entry->name) || strncmp(entry->name, name, length) != 0)
        return false;
    if (!name[length])
        return true;
    char *(*spell)(const char *) =
        name_may_omit_defaults(name, entry->name) ? name_without_defaults : name_canonical;
    AUTO_FREE char *own = spell(entry->name), *typed = spell(name);
    return !strcmp(own, typed);
}

const char *name_last_part(const char *qualified)
{
    const char *last = qualified;
    int depth = 0;
    for (const char *at = qualified; *at && !(at == last && is_operator(at)); at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (depth == 0 && at[0] == ':' && at[1] == ':')
            last = at + 2;
    }
    return last;
}

static void drop_template_arguments(char *name)
{
    char *kept = name;
    for (int depth = 0; *name; name++) {
        depth += *name == '<';
        if (depth == 0)
            *kept++ = *name;
        depth -= *name == '>' && depth > 0; /* Else it is an operator's. */
    }
    *kept = '\0';
}

/* Whether `tail` is all of `text`, or what follows a `separator` in it. */
static bool ends_with_part(const char *text, const char *tail, char separator)
{
    size_t length = strlen(text), tail_length = strlen(tail);
    return length >= tail_length && !strcmp(text + length - tail_length, tail) &&
           (length == tail_length || text[length - tail_length - 1] == separator);
}

bool names_qualified_matches(const char *name, const char *qualified)
{
    bool is_short = strpbrk(qualified, "<(") && name_may_omit_defaults(qualified, name);
    AUTO_FREE char *compared = (is_short ? name_without_defaults : name_squeezed)(name);
    AUTO_FREE char *typed = (is_short ? name_without_defaults : name_squeezed)(qualified);
    if (!strchr(qualified, '<'))
        drop_template_arguments(compared);
    return ends_with_part(compared, typed, ':');
}

bool name_entry_matches(struct module *module, struct name_entry *entry, const char *qualified)
{
    const char *name = name_last_part(qualified);
    if (!name_entry_is(entry, name))
        return false;
    if (name == qualified)
        return true;
    AUTO_FREE char *wanted = xstrndup(qualified, (size_t)(name - qualified) - 2);
    return names_qualified_matches(name_entry_scope(module, entry), wanted);
}

/* Without the "/", "./" and "../" that it begins with. */
static const char *without_start(const char *path)
{
    for (size_t dots; (dots = strspn(path, ".")) <= 2 && path[dots] == '/';)
        path += dots + 1;
    return path;
}

bool names_path_matches(const char *path, const char *typed)
{
    if (!path || strcmp(lbasename(path), lbasename(typed)) != 0)
        return false;
    AUTO_FREE char *whole = path_without_dots(path);
    AUTO_FREE char *whole_typed = path_without_dots(typed);
    const char *tidy = without_start(whole), *tidy_typed = without_start(whole_typed);
    if (*typed == '/' && *path == '/')
        return !strcmp(tidy, tidy_typed);
    /* A build may have recorded its paths as relative ones. */
    return *typed == '/' ? ends_with_part(tidy_typed, tidy, '/')
                         : ends_with_part(tidy, tidy_typed, '/');
}
