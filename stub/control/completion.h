/* Callbacks to the client. They are queued, and run at a point of the turn where they are free to
 * change anything. */
#pragma once

#include "stub/control/model.h"

/* Work that ends on a later turn of the loop. The caller embeds it and keeps it until then. */
struct operation {
    /* Takes over `error`. `process` is NULL unless an attach or a launch succeeded. */
    void (*done)(struct operation *operation, struct process *process, struct error *error);
};

/* Holds every thread of a process without telling the client or changing any intent. */
struct pause {
    /* Called once, when all threads are stopped or stalled, or `process` has become NULL because
     * it ended or is being detached. */
    void (*ready)(struct pause *pause);

    struct process *process;
    struct control *control; /* While `ready` may still be called. */
    bool announced;
    struct pause *prev, *next;
};

/* The work goes on, but `heir` will be called in place of `operation`. */
void control_replace_operation(struct control *control, const struct operation *operation,
                               struct operation *heir);

/* pause_end in requests.h ends it. */
void process_pause(struct process *process, struct pause *pause);

/* For a pause that is ready: has `ready` called again, when the process has settled anew. */
void pause_renew(struct pause *pause);

/* The rest is for run control alone. */

/* Ends the process's operation, if it has one. */
void control_complete(struct process *process, bool give_process, struct error *error);

/* Announces the pauses that are ready; all of them, without their process, if it is `leaving`. */
void process_announce_pauses(struct process *process, bool leaving);
void control_withdraw_pause(struct control *control, const struct pause *pause);

void completions_run(struct control *control);
void completions_drop(struct control *control);
