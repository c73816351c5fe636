/* Keeping the worker free for a running program's hits and execs.
 *
 * A request that would read much debug information for the first time is put off, while another
 * thread reads that into the cache on disk. */
#pragma once

#include <stddef.h>

#include "stub/io/loop.h"

struct editor;

enum rehearsal_kind {
    REHEARSE_NOTHING,
    REHEARSE_LINES,
    REHEARSE_NAMES, /* Which includes the former. */
};

/* A zeroed one has nothing waiting. */
struct rehearsal {
    enum rehearsal_kind done;
    size_t module_count;       /* At that time. */
    struct loop_task *request; /* That waits. */
    struct loop_timer timer;
};

/* If true, `request` is run again later. */
bool rehearsal_puts_off(struct editor *editor, enum rehearsal_kind kind, struct loop_task *request);

/* Runs a request that waits now. */
void rehearsal_end(struct editor *editor);
