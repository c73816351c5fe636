#include "stub/dap/breakpoints.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "stub/dap/request.h"
#include "stub/inspect/breakpoints/trigger.h"

/* What differs between the four requests that set breakpoints. */
struct breakpoint_kind {
    const char *reason; /* In a stopped event. */

    /* Sets the trigger's place from one element of the request. */
    struct error *(*parse)(struct dap_breakpoint *breakpoint, const json_t *wish);
};

struct dap_breakpoint {
    struct trigger trigger;
    struct dap_session *session;
    const struct breakpoint_kind *kind;
    json_int_t id;
    char *path;          /* Of its source file, as the editor has it; else empty. */
    char *wish;          /* What the client asked for, as JSON. */
    struct error *fault; /* In that, or in arming it. */
    json_t *told;        /* What the client knows of it. */
    struct dap_breakpoint *prev, *next;
    UT_hash_handle hh; /* By `wish`, while its set is being replaced. */
};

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

static json_t *describe(const struct dap_breakpoint *breakpoint)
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
    breakpoint->told = describe(breakpoint);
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
    const struct where_site *where = &site->where;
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

static void arm(struct dap_breakpoint *breakpoint)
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
        arm(breakpoint);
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

static void breakpoint_free(struct dap_breakpoint *breakpoint)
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
        breakpoint_free(breakpoint);
}

static struct error *parse_line(struct dap_breakpoint *breakpoint, const json_t *wish)
{
    uint64_t line = 0;
    TRY(DAP_READ(wish, REQUIRED("line", &line)));
    line += breakpoint->session->line_shift;
    breakpoint->trigger.placement.where =
        (struct where){ WHERE_LINE, xasprintf("%s:%" PRIu64, breakpoint->path, line),
                        .number = line, .skip_prologue = true };
    return line ? NULL : error_new(ERROR_INVALID, "lines are counted from 1");
}

static struct error *parse_function(struct dap_breakpoint *breakpoint, const json_t *wish)
{
    struct where *where = &breakpoint->trigger.placement.where;
    const char *name = "";
    TRY(DAP_READ(wish, REQUIRED("name", &name)));
    TRY(where_parse(name, where));
    where->skip_prologue = true;
    if (where->kind == WHERE_RETURN)
        return error_new(ERROR_UNSUPPORTED, "only dwstub probe takes %%return; step out instead");
    return NULL;
}

static struct error *parse_instruction(struct dap_breakpoint *breakpoint, const json_t *wish)
{
    uint64_t address;
    TRY(dap_read_address(wish, "instructionReference", &address));
    breakpoint->trigger.placement.where =
        (struct where){ WHERE_ADDRESS, xasprintf("*0x%" PRIx64, address), .number = address };
    return NULL;
}

static struct error *parse_data(struct dap_breakpoint *breakpoint, const json_t *wish)
{
    struct breakpoint *watchpoint = &breakpoint->trigger.watchpoint;
    const char *id = "", *access = "write";
    TRY(DAP_READ(wish, REQUIRED("dataId", &id), OPTIONAL("accessType", &access)));
    char *end;
    watchpoint->address = strtoull(id, &end, 16);
    watchpoint->size = *end == '/' ? strtoull(end + 1, &end, 10) : 0;
    if (*end || !watchpoint->size)
        return error_new(ERROR_INVALID, "'dataId' must come from dataBreakpointInfo");
    if (strcmp(access, "write") != 0 && strcmp(access, "readWrite") != 0)
        return error_new(ERROR_UNSUPPORTED, "'accessType' must be 'write' or 'readWrite'");
    watchpoint->type = strcmp(access, "write") == 0 ? WATCHPOINT_WRITE : WATCHPOINT_ACCESS;
    return NULL;
}

static struct error *parse_wish(struct dap_breakpoint *breakpoint, const json_t *wish)
{
    struct trigger_rules rules = { 0 };
    TRY(breakpoint->kind->parse(breakpoint, wish));
    TRY(DAP_READ(wish, OPTIONAL("condition", &rules.condition),
                 OPTIONAL("hitCondition", &rules.hit_count),
                 OPTIONAL("logMessage", &rules.log_message)));
    return trigger_set_rules(&breakpoint->trigger, rules);
}

static char *wish_text(const json_t *wish)
{
    return json_dumps(wish, JSON_ENCODE_ANY | JSON_SORT_KEYS);
}

static struct dap_breakpoint *breakpoint_new(struct dap_session *session,
                                             const struct breakpoint_kind *kind, const char *path,
                                             const json_t *wish)
{
    static const struct trigger_ops ops = { note_hit, say, announce };
    struct dap_breakpoint *breakpoint = NEW(struct dap_breakpoint);
    *breakpoint = (struct dap_breakpoint){
        .trigger.ops = &ops,
        .session = session,
        .kind = kind,
        .id = ++session->last_breakpoint_id,
        .path = xstrdup(path),
        .wish = wish_text(wish),
    };
    DL_APPEND(session->breakpoints, breakpoint);
    breakpoint->fault = parse_wish(breakpoint, wish);
    arm(breakpoint);
    return breakpoint;
}

/* Frees the old set, but for those that are wished for again, which keep their ids and hit counts.
 * They go into `kept`, by the index of their wish. */
static void drop_unwanted(struct dap_session *session, const struct breakpoint_kind *kind,
                          const char *path, const json_t *wishes, struct dap_breakpoint **kept)
{
    struct dap_breakpoint *old = NULL, *breakpoint;
    DL_FOREACH(session->breakpoints, breakpoint) {
        if (breakpoint->kind == kind && strcmp(breakpoint->path, path) == 0)
            HASH_ADD_STR(old, wish, breakpoint);
    }
    for (size_t i = 0; i < json_array_size(wishes); i++) {
        AUTO_FREE char *text = wish_text(json_array_get(wishes, i));
        HASH_FIND_STR(old, text, breakpoint);
        if (breakpoint && !breakpoint->fault) {
            HASH_DEL(old, breakpoint);
            kept[i] = breakpoint;
        }
    }
    HASH_FREE_ALL(old, breakpoint_free);
}

static struct error *replace_set(struct dap_session *session, const struct breakpoint_kind *kind,
                                 const char *path, const json_t *arguments, json_t *body)
{
    json_t *wishes = NULL;
    TRY(DAP_READ(arguments, OPTIONAL("breakpoints", &wishes)));
    size_t count = json_array_size(wishes);
    if (count > DAP_MAX_BREAKPOINTS)
        return error_new(ERROR_LIMIT, "one request can set at most %d breakpoints",
                         DAP_MAX_BREAKPOINTS);
    AUTO_FREE struct dap_breakpoint **kept =
        (struct dap_breakpoint **)xcalloc(count, sizeof(struct dap_breakpoint *));
    drop_unwanted(session, kind, path, wishes, kept);

    json_t *results = json_array();
    for (size_t i = 0; i < count; i++) {
        struct dap_breakpoint *breakpoint =
            kept[i] ?: breakpoint_new(session, kind, path, json_array_get(wishes, i));
        breakpoint->told = breakpoint->told ?: describe(breakpoint);
        json_array_append(results, breakpoint->told);
    }
    json_object_set_new(body, "breakpoints", results);
    return NULL;
}

static struct error *set_lines(struct dap_session *session, json_t *arguments, json_t *body)
{
    static const struct breakpoint_kind kind = { "breakpoint", parse_line };
    const char *path = "";
    TRY(error_wrap(DAP_READ(json_object_get(arguments, "source"), REQUIRED("path", &path)),
                   "in 'source'"));
    if (!*path)
        return error_new(ERROR_INVALID, "the source's 'path' is empty");
    return replace_set(session, &kind, path, arguments, body);
}

static struct error *set_functions(struct dap_session *session, json_t *arguments, json_t *body)
{
    static const struct breakpoint_kind kind = { "function breakpoint", parse_function };
    return replace_set(session, &kind, "", arguments, body);
}

static struct error *set_instructions(struct dap_session *session, json_t *arguments, json_t *body)
{
    static const struct breakpoint_kind kind = { "instruction breakpoint", parse_instruction };
    return replace_set(session, &kind, "", arguments, body);
}

static struct error *set_data(struct dap_session *session, json_t *arguments, json_t *body)
{
    static const struct breakpoint_kind kind = { "data breakpoint", parse_data };
    return replace_set(session, &kind, "", arguments, body);
}

const struct request_row breakpoint_requests[] = {
    { "setBreakpoints",
      0,
      set_lines,
      { "supportsConditionalBreakpoints", "supportsHitConditionalBreakpoints",
        "supportsLogPoints" } },
    { "setFunctionBreakpoints", 0, set_functions, { "supportsFunctionBreakpoints" } },
    { "setInstructionBreakpoints", 0, set_instructions, { "supportsInstructionBreakpoints" } },
    { "setDataBreakpoints", 0, set_data, { "supportsDataBreakpoints" } },
    { 0 },
};
