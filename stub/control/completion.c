#include "stub/control/completion.h"

#include "base/alloc.h"
#include "stub/control/agenda.h"
#include "stub/control/process.h"

struct completion {
    struct operation *operation;
    pid_t pid; /* The process to hand over, or 0. */
    struct error *error;
    struct pause *pause;
    struct completion *prev, *next;
};

static void queue(struct control *control, struct completion completion)
{
    struct completion *copy = xmemdup(&completion, sizeof completion, sizeof completion);
    DL_APPEND(control->completions, copy);
    control_wake(control);
}

static struct completion take_first(struct control *control)
{
    AUTO_FREE struct completion *first = control->completions;
    DL_DELETE(control->completions, first);
    return *first;
}

void control_complete(struct process *process, bool give_process, struct error *error)
{
    pid_t pid = give_process ? process->pid : 0;
    if (process->operation)
        queue(process->control,
              (struct completion){ TAKE(process->operation), pid, .error = error });
    else
        error_free(error);
}

static void announce_pause(struct control *control, struct pause *pause)
{
    queue(control, (struct completion){ .pause = pause });
}

void control_withdraw_pause(struct control *control, const struct pause *pause)
{
    struct completion *completion;
    DL_FOREACH(control->completions, completion) {
        if (completion->pause == pause)
            completion->pause = NULL;
    }
}

void control_replace_operation(struct control *control, const struct operation *operation,
                               struct operation *heir)
{
    for (struct process *process = control->processes; process; process = process->next) {
        if (process->operation == operation)
            process->operation = heir;
    }
    struct completion *completion;
    DL_FOREACH(control->completions, completion) {
        if (completion->operation == operation)
            completion->operation = heir;
    }
}

static void finish_operation(struct control *control, struct completion completion)
{
    struct process *process = control_find_process(control, completion.pid);
    if (completion.pid && !process)
        completion.error = error_new(ERROR_NOT_FOUND, "process %d has exited", completion.pid);
    completion.operation->done(completion.operation, process, completion.error);
}

void completions_run(struct control *control)
{
    while (control->completions) {
        struct completion completion = take_first(control);
        if (completion.operation) {
            finish_operation(control, completion);
        } else if (completion.pause) {
            completion.pause->control = NULL;
            completion.pause->ready(completion.pause);
        } else {
            error_free(completion.error);
        }
    }
}

void completions_drop(struct control *control)
{
    while (control->completions) {
        struct completion completion = take_first(control);
        error_free(completion.error);
        if (completion.pause)
            completion.pause->control = NULL;
    }
}

void pause_renew(struct pause *pause)
{
    pause->control = pause->process->control;
    pause->announced = false;
    control_wake(pause->control);
}

void process_pause(struct process *process, struct pause *pause)
{
    pause->process = process;
    DL_APPEND(process->pauses, pause);
    process_changed(process);
    pause_renew(pause);
}

void process_announce_pauses(struct process *process, bool leaving)
{
    struct pause *pause, *next;
    DL_FOREACH_SAFE(process->pauses, pause, next) {
        if (!pause->announced && (leaving || process_is_settled(process))) {
            pause->announced = true;
            announce_pause(process->control, pause);
        }
        if (leaving) {
            DL_DELETE(process->pauses, pause);
            pause->process = NULL;
        }
    }
}
