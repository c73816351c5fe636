/* The table of traced processes. */
#pragma once

#include "stub/control/space.h"

/* Whether the client may know of it: it is traced and has been announced. */
bool process_is_visible(const struct process *process);

/* NULL unless there is such a visible one. */
struct process *control_find_process(const struct control *control, pid_t pid);

/* The first visible process after `process`, or the first of all for NULL; NULL at the end. */
struct process *control_next_process(const struct control *control, const struct process *process);

#define FOR_EACH_PROCESS(process, control)                                       \
    for (struct process *process = control_next_process(control, NULL); process; \
         process = control_next_process(control, process))

/* Whether nothing is on its way: every thread is stopped, stalled or left asleep, and it is not
 * exiting. */
bool process_is_settled(const struct process *process);

/* Whether a detach or a kill has begun. */
static inline bool process_is_ending(const struct process *process)
{
    return process->phase > PHASE_TRACED;
}

/* The id of a thread that has not exited, for /proc. */
pid_t process_live_tid(const struct process *process);

/* In read-only mode, an ERROR_DENIED that reads "cannot ACTION: …". */
MUST_USE struct error *control_check_writable(const struct control *control, const char *action);

/* The rest is for run control alone. */

struct process *process_new(struct control *control, pid_t pid, enum phase phase,
                            struct space *space);
void process_set_phase(struct process *process, enum phase phase);

/* Visible or not. */
struct process *process_lookup(const struct control *control, pid_t pid);

/* An ERROR_LIMIT if the client can have no more processes. */
MUST_USE struct error *control_check_room(const struct control *control);

/* Learns the architecture: from a stopped thread, or for NULL from the executable. */
void process_identify(struct process *process, const struct thread *stopped);
void process_set_layout(struct process *process, const struct reg_layout *layout);

/* From its executable; NULL if that cannot be read. */
const struct arch *process_guess_arch(const struct process *process);

/* Brings its entry in the journal up to date, if it has to outlive dwstub. */
void process_journal(struct process *process);

/* Whether all-stop is stopping it for a report. */
static inline bool process_is_held_for_report(const struct process *process)
{
    const struct control *control = process->control;
    return control->holding_all && !process->hidden &&
           (!control->held_pid || control->held_pid == process->pid);
}

/* Whether the client wants this optional event from the process. */
bool policy_reports(const struct process *process, enum event_kind kind);

/* Whether no thread in it runs or has yet to stop. */
bool space_is_settled(const struct control *control, const struct space *space);
