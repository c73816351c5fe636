/* What the files that write values as text share. Each function appends raw text, which
 * render_value_text makes printable at the end. */
#pragma once

#include "stub/present/value_cursor.h"

void text_add_value(struct buffer *out, const struct value *value, struct value_budget budget);

/* One of the display strings of the cursor's printer. */
void text_add_phrase(struct buffer *out, const struct value_cursor *cursor,
                     const struct phrase *phrase, struct value_budget budget);

/* What a printer says of the value, or the member that it points to; false if there is no such. */
bool text_add_summary(struct buffer *out, const struct value_cursor *cursor,
                      struct value_budget budget);

/* value_text_leaf.c: a number, a pointer, a text or an unknown value. False for any other. */
bool text_add_leaf(struct buffer *out, const struct value_cursor *cursor,
                   const struct value_limits *limits);

/* In quotes, with "..." after it unless it is complete. */
void text_add_quoted(struct buffer *out, const struct buffer *text, enum string_end end,
                     bool in_rust);
/* The text alone, without quotes or an address; false if it has none that is known. */
bool text_add_bare(struct buffer *out, const struct value_cursor *cursor,
                   const struct value_limits *limits);

/* value_text_children.c */
void text_add_children(struct buffer *out, struct value_cursor *cursor, struct value_budget budget);
