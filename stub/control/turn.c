#include "stub/control/turn.h"

#include "stub/control/agenda.h"
#include "stub/control/attach.h"
#include "stub/control/check.h"
#include "stub/control/collect.h"
#include "stub/control/completion.h"
#include "stub/control/detach.h"
#include "stub/control/process.h"
#include "stub/control/report.h"
#include "stub/control/schedule.h"

static void advance_traced(struct process *process)
{
    process_announce_pauses(process, false);
    if (process->outlives_dwstub && !process->journal_entry) {
        process_journal(process);
        process_changed(process);
    }
    if (process->hidden)
        advance_hidden(process);
}

/* Each may free its own process, and no other. */
static void advance_phases(struct control *control)
{
    static void (*const advance[])(struct process *) = {
        [PHASE_LAUNCHING] = advance_launch, [PHASE_ATTACHING] = advance_attach,
        [PHASE_TRACED] = advance_traced,    [PHASE_DETACHING] = advance_detach,
        [PHASE_ESCORTING] = advance_escort, [PHASE_KILLING] = advance_kill,
    };
    struct process *process, *next;
    DL_FOREACH_SAFE(control->processes, process, next)
        advance[process->phase](process);
}

void control_settle(struct control *control)
{
    control_wake(control);
    if (control->collecting)
        return;
    advance_phases(control);
    report_prepare(control);
    schedule(control);
}

void control_turn(struct control *control)
{
    loop_stop_timer(control->loop, &control->turn_timer);
    collect(control);
    advance_phases(control);
    completions_run(control);
    if (report_prepare(control) && control->client) {
        control->client->events_ready(control->client);
        report_prepare(control);
    }
    schedule(control);
    if (control->checks_itself)
        control_check(control);
}
