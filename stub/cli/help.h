/* Help text, made from a command's row. Each function appends to `out`. */
#pragma once

#include "stub/cli/command.h"

/* Usage, description, options and examples; for `monitor`, without TARGET and the examples. */
void help_add_command(struct buffer *out, const struct command *command, bool for_monitor);

/* The usage lines alone. */
void help_add_usage(struct buffer *out, const struct command *command, bool for_monitor);

/* `term`, indented, with `text` wrapped in a column beside it. */
void help_add_entry(struct buffer *out, const char *term, const char *text);
