/* C's statements that change a variable, as the steps of a loop have them. */
#pragma once

#include <stddef.h>

/* The length of the name that `text` begins with; 0 if there is none. */
size_t expr_name_length(const char *text);

/* For `n = n->next`, `i += 2`, `i++` or `--i`: the expression that it assigns, such as "i + (2)",
 * and in *name the variable. The caller frees both. NULL, and *name too, for any other text. */
char *expr_split_assignment(const char *statement, char **name);
