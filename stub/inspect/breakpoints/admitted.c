#include "stub/inspect/breakpoints/admitted.h"

struct error *admitted_insert(struct process *process, struct modules *modules,
                              const struct where_place *site, struct breakpoint *breakpoint)
{
    const struct trap *trap;
    TRY(where_admit(modules, site, &trap));
    breakpoint->type = BREAKPOINT_SOFTWARE;
    breakpoint->address = site->address;
    breakpoint->size = trap->kind;
    return breakpoint_insert(process, breakpoint);
}
