#include "stub/patch/patcher.h"

#include "base/clock.h"
#include "stub/control/control.h"
#include "stub/linux/seccomp.h"
#include "stub/patch/workshop.h"

#define RETRY_PERIOD_NS NS_PER_MS
#define PATIENCE_NS (2 * NS_PER_S)

enum {
    STEPS_AT_A_TIME =
        128, /* Of the workshop: a few milliseconds, in a pause or in a turn of the loop. */
};

static struct outcome check(struct patcher *patcher, struct process *process)
{
    const struct space *space = process->space;
    if (!window_reach(process->arch))
        return outcome_of(
            error_new(ERROR_UNSUPPORTED, "dwstub puts no jumps in %s code", process->arch->name));
    if (areas_have_owner(&space->areas, space->memory.fd))
        return outcome_of(error_new(ERROR_DENIED,
                                    "another dwstub is probing process %d; end that one first",
                                    process->pid));
    TRY_OUTCOME(outcome_of(mappings_check_allowance(process, patcher->may_lock_all)));
    TRY_OUTCOME(outcome_of(mappings_check_stacks(process)));
    TRY_OUTCOME(mappings_find_permissions(process, &patcher->permissions));
    if (patcher->permissions.may_map)
        return outcome_of(NULL);
    return outcome_of(error_new(ERROR_UNSUPPORTED,
                                "the process's seccomp filter may punish the calls that a jump "
                                "needs%s",
                                seccomp_can_read() ? "" : ", and only root can read it"));
}

static struct outcome add_channel(struct patcher *patcher, struct process *process)
{
    TRY_OUTCOME(check(patcher, process));
    /* Those that an earlier dwstub left must not come to life again. */
    TRY_OUTCOME(((struct outcome){ .state = process_rewire(process, &ARRAY_OF(void *)) }));
    TRY_OUTCOME(mappings_add_channel(process, patcher->reader, &patcher->channel));
    patcher->channel_address = process->space->areas.channel;
    struct shared *shared = channel_shared(patcher->channel);
    shared->is_quiet = !patcher->permissions.may_call;
    shared->is_blind = !patcher->permissions.may_read;
    return outcome_of(NULL);
}

static struct outcome attempt(struct patcher *patcher, struct process *process)
{
    if (!patcher->patches)
        return check(patcher, process);
    if (patcher->review) {
        workshop_free(TAKE(patcher->workshop));
        patcher->review(patcher, process);
    }
    if (!patcher->channel)
        TRY_OUTCOME(add_channel(patcher, process));
    if (!patcher->workshop)
        patcher->workshop = workshop_new(process, patcher->channel_address, patcher->patches);
    TRY_OUTCOME(
        workshop_work_in_pause(patcher->workshop, patcher->review ? SIZE_MAX : STEPS_AT_A_TIME));
    const UT_array *trampolines = workshop_result(patcher->workshop);
    if (!trampolines) { /* The rest is written while the process runs. */
        patcher->began_ns = clock_ns(CLOCK_MONOTONIC);
        return (struct outcome){ .state = REWIRING_BLOCKED };
    }
    if (patcher->mutes || !patcher->has_routines) /* An earlier dwstub may have muted them. */
        workshop_mute_routines(patcher->workshop, patcher->mutes);
    patcher->has_routines = true;
    patcher->prepare(patcher, process);
    enum rewiring state = process_rewire(process, trampolines);
    if (state != REWIRING_DONE && patcher->take_back)
        patcher->take_back(patcher, process);
    return (struct outcome){ .state = state };
}

static struct error *explain(struct outcome outcome)
{
    if (outcome.error || outcome.state == REWIRING_DONE)
        return outcome.error;
    if (outcome.state == REWIRING_FAILED)
        return error_new(ERROR_NOT_FOUND, "the code has just been unloaded or changed");
    return error_new(ERROR_LIMIT, "a thread stays in the way, or cannot be stopped");
}

static void on_paused(struct pause *pause)
{
    struct patcher *patcher = CONTAINER_OF(pause, struct patcher, pause);
    struct process *process = pause->process;
    if (!process || process->image_id != patcher->image_id) {
        patcher->done(
            patcher, NULL,
            error_new(ERROR_NOT_FOUND, "process %d has exited or called exec", patcher->pid));
        return;
    }
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    struct outcome outcome = process_is_settled(process)
                                 ? attempt(patcher, process)
                                 : (struct outcome){ .state = REWIRING_UNSETTLED };
    if (outcome.state == REWIRING_UNSETTLED) /* With many windows, the work itself is long. */
        patcher->began_ns += clock_ns(CLOCK_MONOTONIC) - start_ns;
    bool has_time = clock_ns(CLOCK_MONOTONIC) - patcher->began_ns < PATIENCE_NS;
    if (outcome.state == REWIRING_UNSETTLED && has_time) {
        pause_renew(pause);
    } else if (outcome.state == REWIRING_BLOCKED && has_time) {
        pause_end(pause);
        loop_start_timer(patcher->control->loop, &patcher->retry, RETRY_PERIOD_NS);
    } else {
        patcher->done(patcher, process, explain(outcome));
    }
}

static void on_retry(struct loop_timer *timer)
{
    struct patcher *patcher = CONTAINER_OF(timer, struct patcher, retry);
    struct process *process = control_find_process(patcher->control, patcher->pid);
    patcher->pause.process = NULL;
    if (!process || process->image_id != patcher->image_id) {
        on_paused(&patcher->pause);
    } else if (patcher->workshop && !patcher->review &&
               workshop_work_ahead(patcher->workshop, STEPS_AT_A_TIME)) {
        patcher->began_ns = clock_ns(CLOCK_MONOTONIC);
        loop_start_timer(patcher->control->loop, timer, 0);
    } else {
        process_pause(process, &patcher->pause);
    }
}

void patcher_apply(struct patcher *patcher, struct process *process, const UT_array *patches)
{
    patcher->patches = patches;
    patcher->control = process->control;
    patcher->pid = process->pid;
    patcher->image_id = process->image_id;
    patcher->began_ns = clock_ns(CLOCK_MONOTONIC);
    patcher->pause.ready = on_paused;
    patcher->retry.expired = on_retry;
    process_pause(process, &patcher->pause);
}

void patcher_rest(struct patcher *patcher)
{
    if (!patcher->control)
        return;
    workshop_free(TAKE(patcher->workshop));
    loop_stop_timer(patcher->control->loop, &patcher->retry);
    pause_end(&patcher->pause);
}
