#include "stub/dap/breakpoints.h"

#include "base/alloc.h"

/* A site can lie past the line that was found, as the prologue is no place to stop. */
static struct source_position position_of(const struct placed_site *site)
{
    struct line_table rows = line_rows_from(site->where.module, site->where.address);
    for (size_t i = 0; i < rows.count; i++) {
        if (line_table_row(&rows, i).position.line == site->where.position.line)
            return site->where.position;
    }
    return (struct source_position){ 0 };
}

static unsigned line_of(const struct placed_site *site)
{
    struct line_row row = { 0 };
    line_at(site->where.module, site->where.address, &row);
    return position_of(site).line ?: row.position.line;
}

/* Why it is not in the program, for the caller to free; NULL if it is. */
static struct error *check(const struct dap_breakpoint *breakpoint)
{
    const struct trigger *trigger = &breakpoint->trigger;
    if (breakpoint->fault)
        return error_new(ERROR_INVALID, "%s", breakpoint->fault->message);
    if (!trigger->placer && breakpoint->session->target && !breakpoint->session->pid)
        return error_new(ERROR_UNSUPPORTED, "a core file cannot be run");
    if (!trigger->placer)
        return error_new(ERROR_NOT_FOUND, "the program has not started yet");
    if (!trigger->placement.where.text)
        return NULL;
    if (trigger->placer->is_loading && !trigger->placement.sites && !trigger->placement.error)
        return error_new(ERROR_NOT_FOUND, "no code for it has been loaded yet");
    return placement_check(&trigger->placement);
}

json_t *dap_breakpoint_json(const struct dap_breakpoint *breakpoint)
{
    AUTO_ERROR struct error *error = check(breakpoint);
    const struct placed_site *site = breakpoint->trigger.placement.sites;
    json_t *object = json_pack("{s:I, s:b}", "id", breakpoint->id, "verified", !error);
    if (error) {
        json_set_text(object, "message", error->message);
        json_set_text(object, "reason",
                      error->kind == ERROR_NOT_FOUND && !site ? "pending" : "failed");
        return object;
    }
    while (site && site->error)
        site = site->next;
    if (site)
        json_set_address(object, "instructionReference", site->where.address);
    if (site && line_of(site))
        json_object_set_new(object, "line",
                            json_integer(line_of(site) - breakpoint->session->line_shift));
    if (*breakpoint->path)
        json_object_set_new(object, "source", json_pack("{s:s}", "path", breakpoint->path));
    return object;
}

static struct dap_breakpoint *breakpoint_of(struct trigger *trigger)
{
    return CONTAINER_OF(trigger, struct dap_breakpoint, trigger);
}

static void announce(struct trigger *trigger)
{
    struct dap_breakpoint *breakpoint = breakpoint_of(trigger);
    json_t *known = breakpoint->told;
    breakpoint->told = dap_breakpoint_json(breakpoint);
    if (!json_equal(known, breakpoint->told))
        dap_send_event(
            breakpoint->session, "breakpoint",
            json_pack("{s:s, s:O}", "reason", "changed", "breakpoint", breakpoint->told));
    json_decref(known);
}

/* An inlined function's line can be at an address that has none of its code, and so no frame. */
static struct source_stop stop_at(const struct placed_site *site, struct thread *thread)
{
    AUTO_STACK struct stack *stack = placed_site_stack(site, thread);
    const struct frame *frame = placed_site_frame(site, stack);
    const struct where_place *where = &site->where;
    if (!frame || !frame->scope_count || !where->scope_count ||
        frame->scopes[frame->scope_count - 1].addr != where->scopes[where->scope_count - 1].addr)
        return (struct source_stop){ 0 };
    return (struct source_stop){ frame->level, position_of(site), where->statement };
}

static void note_hit(struct trigger *trigger, struct thread *thread, const struct placed_site *site)
{
    struct dap_breakpoint *breakpoint = breakpoint_of(trigger);
    struct hit hit = { thread->tid, thread_pc(thread), breakpoint->id,
                       .reason = breakpoint->kind->reason };
    if (site)
        hit.stop = stop_at(site, thread);
    utarray_push_back(&breakpoint->session->hits, &hit);
}

static void say(struct trigger *trigger, const char *line)
{
    AUTO_FREE char *text = xasprintf("%s\n", line);
    dap_send_output(breakpoint_of(trigger)->session, "console", text, strlen(text));
}

const char *breakpoints_explain(struct dap_session *session, json_t *body)
{
    struct thread *thread = control_find_thread(session->control, session->event.tid);
    json_auto_t *ids = json_array();
    const char *reason = NULL;
    for (unsigned i = utarray_len(&session->hits); thread && i-- > 0;) {
        const struct hit *hit = ARRAY_AT(struct hit, &session->hits, i);
        if (hit->tid != thread->tid)
            continue;
        if (hit->pc == thread_pc(thread) && session->event.at_breakpoint) {
            json_array_insert_new(ids, 0, json_integer(hit->id));
            reason = hit->reason;
            session->stop = hit->stop;
        }
        utarray_erase(&session->hits, i, 1);
    }
    if (reason)
        json_object_set(body, "hitBreakpointIds", ids);
    return reason;
}

struct dap_breakpoint *dap_breakpoint_new(struct dap_session *session,
                                          const struct breakpoint_kind *kind, const char *path)
{
    static const struct trigger_ops ops = { note_hit, say, announce };
    struct dap_breakpoint *breakpoint = NEW(struct dap_breakpoint);
    *breakpoint = (struct dap_breakpoint){
        .trigger.ops = &ops,
        .session = session,
        .kind = kind,
        .id = ++session->last_breakpoint_id,
        .path = xstrdup(path),
    };
    DL_APPEND(session->breakpoints, breakpoint);
    return breakpoint;
}

void dap_breakpoint_arm(struct dap_breakpoint *breakpoint)
{
    struct dap_session *session = breakpoint->session;
    if (breakpoint->fault || !session->placer.target)
        return;
    if (*breakpoint->path) {
        struct where *where = &breakpoint->trigger.placement.where;
        free(where->file);
        where->file = configuration_built_path(session->configuration, breakpoint->path);
    }
    breakpoint->fault = trigger_arm(&breakpoint->trigger, &session->placer);
}

void breakpoints_arm(struct dap_session *session)
{
    struct dap_breakpoint *breakpoint;
    DL_FOREACH(session->breakpoints, breakpoint)
        dap_breakpoint_arm(breakpoint);
    breakpoints_announce(session);
}

void breakpoints_announce(struct dap_session *session)
{
    struct dap_breakpoint *breakpoint;
    DL_FOREACH(session->breakpoints, breakpoint)
        announce(&breakpoint->trigger);
}

void breakpoints_disarm(struct dap_session *session)
{
    struct dap_breakpoint *breakpoint;
    DL_FOREACH(session->breakpoints, breakpoint) {
        if (breakpoint->trigger.placer && breakpoint->trigger.watchpoint.size && !breakpoint->fault)
            breakpoint->fault =
                error_new(ERROR_INVALID, "its address was that of a program which has gone");
        trigger_disarm(&breakpoint->trigger);
    }
    array_free(&session->hits);
}

void dap_breakpoint_free(struct dap_breakpoint *breakpoint)
{
    DL_DELETE(breakpoint->session->breakpoints, breakpoint);
    trigger_free(&breakpoint->trigger);
    error_free(breakpoint->fault);
    json_decref(breakpoint->told);
    free(breakpoint->path);
    free(breakpoint->wish);
    free(breakpoint);
}

void breakpoints_free(struct dap_session *session)
{
    struct dap_breakpoint *breakpoint, *next;
    DL_FOREACH_SAFE(session->breakpoints, breakpoint, next)
        dap_breakpoint_free(breakpoint);
}
