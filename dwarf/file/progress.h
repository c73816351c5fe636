/* Tells the user of slow work on one file, as it goes on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct progress {
    void (*show)(const char *activity); /* As in struct file_search. May be NULL. */
    char *activity;
    uint64_t shown_at;
};

/* `verb` is such as "reading". */
struct progress progress_begin(void (*show)(const char *activity), const char *verb,
                               const char *path);

/* Whether it is time for progress_update, for a caller that must work to know how far it is. */
bool progress_is_due(const struct progress *progress);

/* May be called often, but only on the thread that began it. */
void progress_update(struct progress *progress, uint64_t done, uint64_t total);

void progress_end(struct progress *progress);

#define AUTO_PROGRESS CLEANUP(progress_end)
