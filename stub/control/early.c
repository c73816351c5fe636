#include "stub/control/early.h"

#include "base/alloc.h"

void early_stop_keep(struct control *control, const struct stop *stop)
{
    struct early_stop *early = NEW(struct early_stop);
    early->stop = *stop;
    LL_PREPEND(control->early_stops, early);
}

bool early_stop_take(struct control *control, pid_t tid, struct stop *stop)
{
    struct early_stop *early;
    LL_SEARCH_SCALAR(control->early_stops, early, stop.tid, tid);
    if (!early)
        return false;
    *stop = early->stop;
    LL_DELETE(control->early_stops, early);
    free(early);
    return true;
}

void early_stops_release(struct control *control)
{
    struct stop stop;
    while (control->early_stops && early_stop_take(control, control->early_stops->stop.tid, &stop))
        ptrace_resume(stop.tid, RESUME_DETACH, 0);
}
