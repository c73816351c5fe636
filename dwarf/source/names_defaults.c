/* The standard library's types as people write them: without the template arguments that are its
 * defaults. */
#include <libiberty/safe-ctype.h>

#include "base/alloc.h"
#include "dwarf/source/names.h"

enum {
    DEFAULTS_MAX_COUNT = 3,
    NESTING_MAX_DEPTH = 256,
};

/* Each default is a template of `std`, made from the first argument; a map's allocator, from a
 * pair.
 */
static const struct standard_template {
    const char *name;
    size_t required;
    const char *defaults[DEFAULTS_MAX_COUNT];
} templates[] = {
    { "vector", 1, { "allocator" } },
    { "deque", 1, { "allocator" } },
    { "list", 1, { "allocator" } },
    { "forward_list", 1, { "allocator" } },
    { "set", 1, { "less", "allocator" } },
    { "multiset", 1, { "less", "allocator" } },
    { "map", 2, { "less", "allocator" } },
    { "multimap", 2, { "less", "allocator" } },
    { "unordered_set", 1, { "hash", "equal_to", "allocator" } },
    { "unordered_multiset", 1, { "hash", "equal_to", "allocator" } },
    { "unordered_map", 2, { "hash", "equal_to", "allocator" } },
    { "unordered_multimap", 2, { "hash", "equal_to", "allocator" } },
    { "basic_string", 1, { "char_traits", "allocator" } },
    { "basic_string_view", 1, { "char_traits" } },
    { "unique_ptr", 1, { "default_delete" } },
};

static const char *const aliases[][2] = {
    { "std::basic_string<char>", "std::string" },
    { "std::basic_string<wchar_t>", "std::wstring" },
    { "std::basic_string_view<char>", "std::string_view" },
};

/* The one whose name `out` ends with, or NULL. */
static const struct standard_template *template_at_end(struct buffer *out)
{
    const char *text = buffer_text(out), *name = text + out->size;
    while (name > text && ISIDNUM(name[-1]))
        name--;
    for (size_t i = 0; i < COUNT_OF(templates); i++)
        if (!strcmp(name, templates[i].name))
            return &templates[i];
    return NULL;
}

static bool is_default(const struct standard_template *template, size_t index, const char *first,
                       const char *argument)
{
    if (!template || index < template->required || index >= template->required + DEFAULTS_MAX_COUNT)
        return false;
    const char *name = template->defaults[index - template->required] ?: "";
    AUTO_FREE char *usual = template->required == 2 && !strcmp(name, "allocator")
                                ? xstrdup("std::allocator<std::pair<")
                                : xasprintf("std::%s<%s>", name, first);
    return !strncmp(argument, usual, strlen(usual));
}

static void use_alias(struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        size_t length = strlen(aliases[i][0]);
        if (out->size >= length && !strcmp(buffer_text(out) + out->size - length, aliases[i][0])) {
            buffer_truncate(out, out->size - length);
            buffer_add_text(out, aliases[i][1]);
        }
    }
}

static const char *add_type(struct buffer *out, const char *at, unsigned depth);

/* From the "<" to after the ">". */
static const char *add_arguments(struct buffer *out, const char *at, unsigned depth)
{
    const struct standard_template *template = template_at_end(out);
    AUTO_FREE char *first = NULL;
    size_t kept = out->size;
    for (size_t index = 0; index == 0 || *at == ','; index++) {
        buffer_add_char(out, *at);
        size_t start = out->size;
        at = add_type(out, at + 1, depth + 1);
        first = first ?: xstrdup(buffer_text(out) + start);
        if (!is_default(template, index, first, buffer_text(out) + start))
            kept = out->size;
    }
    buffer_truncate(out, kept);
    if (*at)
        buffer_add_char(out, *at++);
    use_alias(out);
    return at;
}

/* Inside brackets, it stops at the end of the argument. */
static const char *add_type(struct buffer *out, const char *at, unsigned depth)
{
    while (*at && !(depth && strchr(",>", *at))) {
        if (*at == '<' && depth < NESTING_MAX_DEPTH)
            at = add_arguments(out, at, depth);
        else
            buffer_add_char(out, *at++);
    }
    return at;
}

char *name_without_defaults(const char *name)
{
    AUTO_FREE char *canonical = name_canonical(name);
    AUTO_BUFFER struct buffer out = { 0 };
    add_type(&out, canonical, 0);
    return xstrdup(buffer_text(&out));
}

static bool has_defaults(const char *name)
{
    return strstr(name, "allocator<") || strstr(name, "char_traits<") ||
           strstr(name, "default_delete<");
}

bool name_may_omit_defaults(const char *typed, const char *whole)
{
    return has_defaults(whole) && !has_defaults(typed);
}
