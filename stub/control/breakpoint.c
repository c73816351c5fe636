#include "stub/control/breakpoint.h"

#include <inttypes.h>

#include "stub/control/process.h"
#include "stub/control/registers.h"
#include "stub/control/space.h"
#include "stub/control/thread.h"
#include "stub/control/watch.h"
#include "stub/control/windows.h"
#include "stub/linux/procfs.h"

/* A trap anywhere else would be a way to write data. */
static struct error *check_read_only(const struct process *process, uint64_t address)
{
    if (!process->control->read_only)
        return NULL;
    AUTO_MAPS struct procfs_maps maps;
    TRY(procfs_read_maps(process_live_tid(process), &maps));
    const struct procfs_mapping *mapping = procfs_find_mapping(&maps, address);
    if (mapping && mapping->executable && !mapping->shared)
        return NULL;
    return control_check_writable(process->control, "put a breakpoint outside the program's code");
}

static struct error *insert_trap(struct process *process, struct breakpoint *breakpoint)
{
    const struct trap *trap =
        breakpoint->size <= UINT8_MAX ? arch_trap(process->arch, (unsigned)breakpoint->size) : NULL;
    if (!trap)
        return error_new(ERROR_INVALID, "%s has no breakpoint of kind %" PRIu64,
                         process->arch->name, breakpoint->size);
    TRY(check_read_only(process, breakpoint->address));
    if (process->arch->fit_trap) {
        uint8_t bytes[TRAP_MAX_SIZE];
        size_t size = space_read(process->space, breakpoint->address, bytes, sizeof bytes);
        trap = process->arch->fit_trap(&(struct code){ breakpoint->address, bytes, size, trap });
    }
    struct site *site;
    windows_make_way(process->space, breakpoint->address, trap->size);
    space_catch_up(process->space);
    TRY(space_place_trap(process->space, breakpoint->address, trap, &site));
    breakpoint->site = site;
    DL_APPEND(site->owners, breakpoint);
    return NULL;
}

static struct error *insert_in_hardware(struct process *process, struct breakpoint *breakpoint)
{
    if (is_watchpoint(breakpoint->type) &&
        breakpoint->address + breakpoint->size <= breakpoint->address)
        return error_new(ERROR_INVALID, "the range to watch is empty or wraps around");
    TRY(watch_plan(process, breakpoint));
    breakpoint->process = process;
    DL_APPEND(process->watchpoints, breakpoint);
    return NULL;
}

struct error *breakpoint_insert(struct process *process, struct breakpoint *breakpoint)
{
    if (process_is_ending(process))
        return error_new(ERROR_NOT_FOUND, "process %d is no longer traced", process->pid);
    breakpoint->site = NULL;
    breakpoint->process = NULL;
    breakpoint->last_vote = process->control->serial; /* It has no part in a vote under way. */
    breakpoint->address = arch_untag(process->arch, breakpoint->address);
    if (breakpoint->type == BREAKPOINT_SOFTWARE)
        return insert_trap(process, breakpoint);
    return insert_in_hardware(process, breakpoint);
}

void breakpoint_note_change(const struct breakpoint *breakpoint)
{
    if (!breakpoint->site)
        return;
    if (breakpoint->site->served_since_ns)
        windows_make_way(breakpoint->site->space, breakpoint->address, 1);
    space_catch_up(breakpoint->site->space);
}

void breakpoint_remove(struct breakpoint *breakpoint)
{
    breakpoint_note_change(breakpoint);
    struct site *site = TAKE(breakpoint->site);
    struct process *process = TAKE(breakpoint->process);
    if (site) {
        DL_DELETE(site->owners, breakpoint);
        if (!site->owners)
            site_disarm(site);
    } else if (process) {
        DL_DELETE(process->watchpoints, breakpoint);
        error_free(watch_plan(process, NULL)); /* Fewer always fit. */
    } else {
        return;
    }
    if (breakpoint->ops->release)
        breakpoint->ops->release(breakpoint);
}

static struct breakpoint *candidates(struct process *process, enum breakpoint_type type,
                                     uint64_t address)
{
    if (type != BREAKPOINT_SOFTWARE)
        return process->watchpoints;
    const struct site *site = space_find_site(process->space, address);
    return site ? site->owners : NULL;
}

struct breakpoint *breakpoint_find(struct process *process, const struct breakpoint *like)
{
    struct breakpoint *found;
    uint64_t address = arch_untag(process->arch, like->address);
    DL_FOREACH(candidates(process, like->type, address), found) {
        if (found->ops == like->ops && found->type == like->type && found->address == address &&
            (!is_watchpoint(like->type) || found->size == like->size))
            break;
    }
    return found;
}

/* Searches from the start each time, because a release may remove others. */
static void remove_from(struct breakpoint **list, const struct breakpoint_ops *ops)
{
    for (struct breakpoint *breakpoint = *list; breakpoint;) {
        if (ops ? breakpoint->ops == ops : !breakpoint->ops->outlasts_detach) {
            breakpoint_remove(breakpoint);
            breakpoint = *list;
        } else {
            breakpoint = breakpoint->next;
        }
    }
}

void breakpoint_remove_all(struct process *process, const struct breakpoint_ops *ops)
{
    remove_from(&process->watchpoints, ops);
    ARRAY_EACH(struct site *, site, &process->space->sites)
        remove_from(&(*site)->owners, ops);
}

void breakpoint_visit_all(struct process *process, void (*visit)(struct breakpoint *, void *),
                          void *context)
{
    struct breakpoint *breakpoint;
    DL_FOREACH(process->watchpoints, breakpoint)
        visit(breakpoint, context);
    ARRAY_EACH(struct site *, site, &process->space->sites) {
        DL_FOREACH((*site)->owners, breakpoint)
            visit(breakpoint, context);
    }
}

void breakpoints_clear(struct process *process, bool software)
{
    if (software)
        breakpoint_remove_all(process, NULL);
    else
        remove_from(&process->watchpoints, NULL);
}

static void inherit(struct breakpoint *breakpoint, void *context)
{
    struct process *child = context;
    bool has_it = breakpoint->site && breakpoint->site->space == child->space;
    if (has_it || !breakpoint->ops->inherit)
        return;
    struct breakpoint *copy = breakpoint->ops->inherit(breakpoint);
    if (error_discard(breakpoint_insert(child, copy)) && copy->ops->release)
        copy->ops->release(copy);
}

void breakpoints_inherit(struct process *parent, struct process *child)
{
    breakpoint_visit_all(parent, inherit, child);
}

static bool covers(const struct breakpoint *breakpoint, const struct debug_slot *range)
{
    uint64_t size = is_watchpoint(breakpoint->type) ? breakpoint->size : 1;
    return breakpoint->type == range->type && breakpoint->address < range->address + range->size &&
           range->address < breakpoint->address + size;
}

/* Searches from the start each time, because a voter may change the list. */
static void vote(struct breakpoint *const *list, const struct debug_slot *range, uint64_t round,
                 struct thread *thread, struct event *event)
{
    for (struct breakpoint *voter = *list; voter;) {
        if (voter->last_vote >= round || !covers(voter, range)) {
            voter = voter->next;
            continue;
        }
        voter->last_vote = round;
        const struct breakpoint_ops *ops = voter->ops;
        uint64_t address = MAX(voter->address, range->address);
        if (ops->hit(voter, thread) && !event->at_breakpoint) {
            event->at_breakpoint = true;
            event->breakpoint_type = range->type;
            event->breakpoint_address = address;
            thread->pending_voter = ops;
        }
        voter = *list;
    }
}

void breakpoints_vote(struct site *site, struct thread *thread, struct event *event)
{
    struct debug_slot range = { BREAKPOINT_SOFTWARE, site->address, 1 };
    if (!thread->process->hidden || thread_is_in_call(thread))
        vote(&site->owners, &range, ++thread->process->control->serial, thread, event);
}

void watchpoints_vote(const struct debug_slots *hit, struct thread *thread, struct event *event)
{
    uint64_t round = ++thread->process->control->serial;
    for (size_t i = 0; i < hit->count; i++)
        vote(&thread->process->watchpoints, &hit->slots[i], round, thread, event);
}

bool breakpoint_event_stands(struct thread *thread)
{
    const struct event *event = &thread->pending;
    struct debug_slot range = { event->breakpoint_type, event->breakpoint_address, 1 };
    if (!is_watchpoint(range.type) && thread_pc(thread) != range.address)
        return false;
    if (!thread->pending_voter)
        return true; /* The trap is not dwstub's. */
    const struct breakpoint *twin;
    DL_FOREACH(candidates(thread->process, range.type, range.address), twin) {
        if (twin->ops == thread->pending_voter && covers(twin, &range))
            break;
    }
    return twin;
}
