/* What a launched program writes, as output events. For the loop's thread. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "stub/io/loop.h"

struct link;

struct output_stream {
    struct link *link; /* NULL while it is closed. */
    const char *category;
    struct loop_watch watch;
    struct loop_timer retry; /* Runs in place of the watch while the client is behind. */
    struct buffer unsent;    /* The start of a character. */
};

/* A zeroed one is closed. */
struct program_output {
    struct output_stream streams[2];
};

/* Sets the program's stdin, stdout and stderr. The caller closes those that are not -1, even after
 * an error. */
MUST_USE struct error *program_output_open(struct link *link, int fds[3]);

/* Sends what has been written so far. */
void program_output_flush(struct program_output *output);

/* Flushes. Whoever still holds the other ends can go on writing to them. */
void program_output_close(struct program_output *output);
