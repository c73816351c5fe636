#include "dwarf/file/progress.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/macros.h"

enum {
    INTERVAL_MS = 100
};

struct progress progress_begin(void (*show)(const char *activity), const char *verb,
                               const char *path)
{
    if (!show)
        return (struct progress){ 0 };
    char *activity = xasprintf("%s the debug information of %s", verb, lbasename(path));
    show(activity);
    return (struct progress){ show, activity, clock_ns(CLOCK_MONOTONIC) };
}

bool progress_is_due(const struct progress *progress)
{
    return progress->show &&
           clock_ns(CLOCK_MONOTONIC) - progress->shown_at >= INTERVAL_MS * NS_PER_MS;
}

void progress_update(struct progress *progress, uint64_t done, uint64_t total)
{
    if (!progress_is_due(progress))
        return;
    AUTO_FREE char *text =
        xasprintf("%s: %u%%", progress->activity, (unsigned)(100 * done / MAX(total, 1)));
    progress->show(text);
    progress->shown_at = clock_ns(CLOCK_MONOTONIC);
}

void progress_end(struct progress *progress)
{
    if (progress->show)
        progress->show(NULL);
    free(progress->activity);
}
