#include "stub/control/busy.h"

#include "base/clock.h"
#include "protocol/agent/programs.h"
#include "stub/control/agent.h"
#include "stub/control/registers.h"
#include "stub/control/vote.h"

/* A window that is closed sooner than this has cost more than it saved. */
#define WORTHWHILE_NS (5 * NS_PER_MS)

enum {
    FIRST_HITS_TO_WAIT = 200,
    LEAST_HITS_TO_WAIT = 25,
    MOST_HITS_TO_WAIT = 1 << 20,
};

bool site_gather_conditions(const struct space *space, uint64_t address, struct buffer *programs)
{
    const struct site *site = space_find_site(space, address);
    for (const struct breakpoint *owner = site ? site->owners : NULL; owner; owner = owner->next) {
        if (!owner->ops->add_conditions || !owner->ops->add_conditions(owner, programs))
            return false;
    }
    return site && site->owners;
}

bool site_gather_collection(const struct space *space, uint64_t address, struct buffer *programs)
{
    const struct site *site = space_find_site(space, address);
    for (const struct breakpoint *owner = site ? site->owners : NULL; owner; owner = owner->next) {
        if (!owner->ops->add_collection || !owner->ops->add_collection(owner, programs))
            return false;
    }
    return site && site->owners;
}

void site_replay(const struct space *space, uint64_t address, struct agent_target *target)
{
    const struct site *site = space_find_site(space, address);
    for (struct breakpoint *owner = site ? site->owners : NULL; owner; owner = owner->next) {
        if (owner->ops->replay)
            owner->ops->replay(owner, target);
    }
}

static bool only_records(const struct space *space, uint64_t address)
{
    AUTO_BUFFER struct buffer collection = { 0 };
    return site_gather_collection(space, address, &collection);
}

static bool has_had_hit_at(struct thread *thread, uint64_t address)
{
    return thread->state == THREAD_STOPPED && thread->arrival.votes != VOTED_NOWHERE &&
           thread_pc(thread) == address;
}

static uint64_t end_of_test(const struct trampoline *trampoline)
{
    bool is_in_test = false;
    for (size_t i = 0; i < trampoline->head.mark_count; i++) {
        enum mark_state state = trampoline->marks[i].state;
        if (is_in_test && state == MARK_LIVE)
            return trampoline->address + trampoline->marks[i].offset;
        is_in_test |= state == MARK_FRAMED;
    }
    return 0;
}

void site_let_voters_pass(struct process *process, uint64_t address, const struct window *window)
{
    const struct space *space = process->space;
    uint64_t past = 0;
    FOR_EACH_OVERWRITE(overwrite, &space->areas, window->address, window->address + 1)
    past = overwrite_is_in(overwrite, space->memory.fd) ? end_of_test(overwrite->trampoline) : past;
    for (struct thread *thread = process->threads; thread && past; thread = thread->next) {
        if (has_had_hit_at(thread, address) && thread->resume.intent == INTENT_CONTINUE &&
            !thread->pending.kind && !thread->awaited.count && thread_set_true_pc(thread, past))
            thread_forget_hit(thread);
    }
}

static bool would_pass(const struct site *site, struct thread *thread)
{
    AUTO_BUFFER struct buffer conditions = { 0 };
    struct thread_agent agent = thread_agent_for(thread);
    return only_records(site->space, site->address) ||
           (site_gather_conditions(site->space, site->address, &conditions) &&
            !programs_may_hold(&conditions, &agent.target));
}

/* A thread that has stopped for its hit will run the test again, and must not have a second. */
bool site_can_be_served(struct process *process, uint64_t address, const struct window *window)
{
    const struct space *space = process->space;
    const struct site *site = space_find_site(space, address);
    if (!site || site->plan == PLAN_LIFT ||
        space_has_other_site(space, window->address - window->pad_size,
                             window->pad_size + MAX(window->size, JUMP_MAX_SIZE), address))
        return false;
    for (struct thread *thread = process->threads; thread && site->armed; thread = thread->next) {
        if (has_had_hit_at(thread, address) && !would_pass(site, thread))
            return false;
    }
    return true;
}

void site_set_served(struct space *space, uint64_t address, bool is_served)
{
    struct site *site = space_find_site(space, address);
    site->served_since_ns = is_served ? site->served_since_ns ?: clock_ns(CLOCK_MONOTONIC) : 0;
    (is_served ? site_disarm : site_arm)(site);
}

bool site_is_served(const struct space *space, uint64_t address)
{
    const struct site *site = space_find_site(space, address);
    return site && site->served_since_ns;
}

/* Each try doubles the wait for the next, so one that cannot succeed costs little. */
void busy_note_hit(struct site *site, struct thread *thread, bool stops)
{
    struct control *control = thread->process->control;
    site->hits_to_wait = site->hits_to_wait ?: FIRST_HITS_TO_WAIT;
    site->idle_hits = stops ? 0 : site->idle_hits + 1;
    if (site->idle_hits < site->hits_to_wait || !control->site_watcher || control->read_only)
        return;
    site->idle_hits = 0;
    if (!would_pass(site, thread))
        return;
    site->hits_to_wait = MIN(2 * site->hits_to_wait, MOST_HITS_TO_WAIT);
    control->site_watcher->is_busy(control->site_watcher, thread->process, site->address);
}

/* The test of a site on a pad is made just after that. */
static struct site *site_tested_at(const struct space *space, const struct window *window,
                                   uint64_t pc)
{
    struct site *site = space_find_site(space, pc);
    return pc == window->address && window->pad_size && !(site && site->owners)
               ? space_find_site(space, pc - window->pad_size)
               : site;
}

uint64_t busy_take_trap(struct thread *thread)
{
    struct space *space = thread->process->space;
    const struct trampoline *trampoline =
        space->tenant ? areas_find(&space->areas, thread_true_pc(thread)) : NULL;
    if (!trampoline)
        return 0;
    thread_leave_trampoline(thread);
    struct site *site = site_tested_at(space, &trampoline->head.window, thread_pc(thread));
    uint64_t address = site ? site->address : thread_pc(thread);
    if (site && site->served_since_ns &&
        clock_ns(CLOCK_MONOTONIC) - site->served_since_ns > WORTHWHILE_NS)
        site->hits_to_wait = LEAST_HITS_TO_WAIT;
    windows_make_way(space, address, 1);
    thread_set_pc(thread, address);
    return address;
}

void busy_prepare_signals(struct thread *thread)
{
    const struct space *space = thread->process->space;
    if (!space->tenant || !thread->signals)
        return;
    uint64_t pc = thread_pc(thread);
    FOR_EACH_OVERWRITE(overwrite, &space->areas, pc - MIN(pc, WINDOW_MAX_SIZE), pc + 1)
    {
        const struct window *window = &overwrite->trampoline->head.window;
        uint64_t end = window->address + window->size;
        for (uint64_t at = window->address - window->pad_size; pc < end && at < end; at++) {
            if (only_records(space, at))
                return;
        }
    }
    thread_leave_trampoline(thread);
}
