/* Where a command writes: a descriptor, or a buffer that a front end sends on. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

struct output {
    struct buffer text; /* Append to this. */
    int fd;             /* -1 if the text is only collected. */
    bool color;         /* The reader is a terminal that wants colour. */
    bool json;          /* --json was given. */
};

/* An output to `fd`, which stays the caller's. */
struct output output_to_fd(int fd);

/* Adds `document` as one line, and releases it. */
void output_add_json(struct output *output, json_t *document);

/* The same without a line's end, for a document that is written piece by piece. */
void output_add_json_part(struct output *output, json_t *part);

enum text_style {
    STYLE_HEADING,
    STYLE_ADDRESS,
    STYLE_FUNCTION,
    STYLE_FILE,
    STYLE_VARIABLE,
    STYLE_NOTE,
    STYLE_PROBLEM,
};

/* Adds `text`, made printable, and in colour if the output has any. */
void output_add_styled(struct output *output, enum text_style style, const char *text);

/* A warning, on stderr; collected text gets it too, unless it is JSON. */
void output_warn(struct output *output, const char *format, ...) PRINTF_LIKE(2);

/* Writes out the text so far, if there is a descriptor. Front ends do so when a command returns.
 * It waits for the reader, so a thread that traces uses outlet_write instead. */
MUST_USE struct error *output_flush(struct output *output);

/* The same once enough has gathered, for a command with much to say. */
MUST_USE struct error *output_flush_if_long(struct output *output);
