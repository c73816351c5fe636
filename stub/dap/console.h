/* Function calls in what the user types in the console. */
#pragma once

#include "stub/dap/editor.h"

/* Makes each call in `text`, innermost first, and sets *rest to the text with $1, $2 and so on for
 * their results, for the caller to free. */
MUST_USE struct error *console_make_calls(struct editor *editor, uint64_t frame_id,
                                          const char *text, char **rest);

/* Whether `text` looks as if it calls a function. */
bool console_sees_call(struct editor *editor, const char *text);
