#include "base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum {
    COMPARED_MAX_LENGTH = 64
};

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many insertions, deletions, changes and swaps of neighbours turn `a` into `b`. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][COMPARED_MAX_LENGTH + 1] = { 0 };
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t changed = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = MIN(changed, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestions_offer(struct suggestions *suggestions, const char *name)
{
    if (suggestions->listen) {
        suggestions->listen(suggestions, name);
        return;
    }
    size_t typed_length = strlen(suggestions->typed);
    size_t length = strlen(name);
    size_t longer = MAX(typed_length, length);
    size_t shorter = MIN(typed_length, length);
    size_t tolerance = MIN((shorter + 1) / 3, suggestions->count ? suggestions->distance : 3);
    if (longer > COMPARED_MAX_LENGTH || longer - shorter > tolerance ||
        !strcmp(name, suggestions->typed))
        return;

    size_t distance = edit_distance(suggestions->typed, typed_length, name, length);
    if (distance > tolerance)
        return;
    if (distance < suggestions->distance)
        suggestions->count = 0;
    suggestions->distance = distance;
    for (size_t i = 0; i < suggestions->count; i++)
        if (!strcmp(suggestions->names[i], name))
            return;
    if (suggestions->count < SUGGESTION_MAX_COUNT)
        suggestions->names[suggestions->count++] = name;
}

char *suggestions_text(const struct suggestions *suggestions, const char *prefix)
{
    struct buffer text = { 0 };
    for (size_t i = 0; i < suggestions->count; i++) {
        bool last = i + 1 == suggestions->count;
        if (i == 0)
            buffer_add_text(&text, "; did you mean ");
        else
            buffer_add_text(&text, last ? " or " : ", ");
        buffer_printf(&text, "'%s%s'%s", prefix, suggestions->names[i], last ? "?" : "");
    }
    return buffer_take(&text);
}
