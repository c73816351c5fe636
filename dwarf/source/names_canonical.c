/* One spelling for a type's name. */
#include <libiberty/safe-ctype.h>

#include "base/alloc.h"
#include "dwarf/source/names.h"

enum {
    NESTING_MAX_DEPTH = 256
};

/* Longer ones come first. */
static const char *const respellings[][2] = {
    { "long long unsigned int", "unsigned long long" },
    { "long long int", "long long" },
    { "long unsigned int", "unsigned long" },
    { "long int", "long" },
    { "short unsigned int", "unsigned short" },
    { "short int", "short" },
    { "__int128 unsigned", "unsigned __int128" },
    { "__cxx11::", "" },
    { "__cxx1998::", "" },
    { "__1::", "" },
    { "__2::", "" },
    { "__ndk1::", "" },
    { "__Cr::", "" },
    { "__fs::", "" },
    { "_V2::", "" },
};

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (ISIDNUM(text[length]))
        length++;
    return length;
}

/* Appends the word at `text` in its usual spelling, and returns how much of `text` that was. */
static size_t add_word(struct buffer *out, const char *text)
{
    if (out->size && ISIDNUM(out->data[out->size - 1]))
        buffer_add_char(out, ' ');
    for (size_t i = 0; i < COUNT_OF(respellings); i++) {
        const char *old = respellings[i][0];
        size_t length = *text == *old ? strlen(old) : 0;
        if (length && !strncmp(text, old, length) &&
            !(*respellings[i][1] && ISIDNUM(text[length]))) {
            buffer_add_text(out, respellings[i][1]);
            return length;
        }
    }
    size_t length = word_length(text), digits = strspn(text, "0123456789");
    bool has_suffix = digits && digits + strspn(text + digits, "uUlL") == length;
    buffer_add(out, text, has_suffix ? digits : length);
    return length;
}

/* Whether it is a `const` after the type that begins at `start`, and could stand before that. */
static bool is_late_const(const struct buffer *out, size_t start, const char *text)
{
    return word_length(text) == strlen("const") && !strncmp(text, "const", strlen("const")) &&
           out->size > start && !strchr("*)", out->data[out->size - 1]);
}

static void insert_const(struct buffer *out, size_t start)
{
    static const char word[] = "const ";
    size_t moved = out->size - start;
    buffer_extend(out, sizeof word - 1);
    memmove(out->data + start + sizeof word - 1, out->data + start, moved);
    memcpy(out->data + start, word, sizeof word - 1);
}

char *name_canonical(const char *name)
{
    AUTO_BUFFER struct buffer out = { 0 };
    size_t starts[NESTING_MAX_DEPTH] = { 0 }, depth = 0;
    while (*name) {
        if (is_late_const(&out, starts[depth], name)) {
            insert_const(&out, starts[depth]);
            name += strlen("const");
        } else if (ISIDNUM(*name)) {
            name += add_word(&out, name);
        } else if (ISSPACE(*name++)) {
            continue;
        } else {
            buffer_add_char(&out, name[-1]);
            depth += strchr("<(", name[-1]) && depth + 1 < NESTING_MAX_DEPTH;
            depth -= strchr(">)", name[-1]) && depth > 0;
            starts[depth] = strchr("<(,", name[-1]) ? out.size : starts[depth];
        }
    }
    return name_squeezed(buffer_text(&out));
}
