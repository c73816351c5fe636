#include "stub/control/watch.h"

#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/log.h"
#include "stub/control/agenda.h"

static struct error *add_to_plan(const struct process *process, const struct breakpoint *breakpoint,
                                 struct debug_slots *plan)
{
    struct debug_slot range = { breakpoint->type, breakpoint->address, breakpoint->size };
    return host_add_debug_slots(process->arch, range, plan);
}

static bool load(struct thread *thread, const struct debug_slots *slots)
{
    if (!thread->debug_slots && slots->count == 0)
        return true;
    for (size_t i = 0; i < slots->count; i++)
        log_debug(LOG_DEBUG_REGISTERS, "thread %d: type %d, %" PRIu64 " bytes at 0x%" PRIx64,
                  thread->tid, slots->slots[i].type, slots->slots[i].size, slots->slots[i].address);
    free(thread->debug_slots);
    thread->debug_slots = slots->count ? xmemdup(slots, sizeof *slots, sizeof *slots) : NULL;
    return host_write_debug_slots(thread->tid, slots);
}

/* Only the kernel knows all that it will refuse, so the plan is tried on a stopped thread. */
static struct error *try_plan(struct process *process, const struct debug_slots *plan)
{
    struct thread *thread;
    DL_SEARCH_SCALAR(process->threads, thread, state, THREAD_STOPPED);
    if (!thread || load(thread, plan))
        return NULL;
    struct error *error = error_system(errno, "the kernel refuses this use of a debug register");
    load(thread, &process->debug_slots);
    return error;
}

struct error *watch_plan(struct process *process, const struct breakpoint *added)
{
    struct debug_slots plan = { 0 };
    for (const struct breakpoint *old = process->watchpoints; old; old = old->next)
        TRY(add_to_plan(process, old, &plan));
    if (added) {
        TRY(add_to_plan(process, added, &plan));
        TRY(try_plan(process, &plan));
    }
    process->debug_slots = plan;
    process->settings_generation++;
    process_changed(process);
    control_wake(process->control);
    return NULL;
}

void watch_sync(struct thread *thread)
{
    const struct process *process = thread->process;
    const struct debug_slots *has = thread->debug_slots, *wanted = &process->debug_slots;
    if (thread->settings_generation == process->settings_generation)
        return;
    thread->settings_generation = process->settings_generation;

    /* gdb takes its watchpoints out at each stop and puts the same ones back. */
    bool same = has && has->count == wanted->count;
    for (size_t i = 0; same && i < has->count; i++)
        same = debug_slots_equal(&has->slots[i], &wanted->slots[i]);
    if (!same)
        load(thread, wanted);
}

void watch_disable(struct thread *thread)
{
    load(thread, &(struct debug_slots){ 0 });
}

struct debug_slots watch_find_hits(const struct thread *thread, const siginfo_t *info)
{
    const struct debug_slots *all = thread->debug_slots;
    struct debug_slots hit = { 0 };
    uint32_t mask = all ? host_debug_slots_hit(thread->tid, info, all) : 0;
    for (size_t i = 0; all && i < all->count; i++) {
        if (mask >> i & 1)
            hit.slots[hit.count++] = all->slots[i];
    }
    return hit;
}
