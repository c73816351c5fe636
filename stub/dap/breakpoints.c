#include "stub/dap/breakpoints.h"

#include "base/alloc.h"
#include "stub/dap/sources.h"

/* A place can lie past the line that was found, as the prologue is no place to stop. */
static struct source_position position_of(const struct probe_place *place)
{
    struct line_table rows = line_rows_from(place->where.module, place->where.address);
    for (size_t i = 0; i < rows.count; i++) {
        if (line_table_row(&rows, i).position.line == place->where.position.line)
            return place->where.position;
    }
    return (struct source_position){ 0 };
}

static unsigned line_of(const struct probe_place *place)
{
    struct line_row row = { 0 };
    line_at(place->where.module, place->where.address, &row);
    return position_of(place).line ?: row.position.line;
}

/* Why it is not in the program, for the caller to free; NULL if it is. */
static struct error *check(const struct dap_breakpoint *breakpoint)
{
    const struct probe *probe = &breakpoint->probe;
    struct program *program = breakpoint->editor->program;
    if (breakpoint->fault)
        return error_new(ERROR_INVALID, "%s", breakpoint->fault->message);
    if (program && !program_is_traced(program))
        return error_new(ERROR_UNSUPPORTED, "a core file cannot be run");
    if (program && breakpoint->editor->configuration->only_runs)
        return error_new(ERROR_UNSUPPORTED, "the program is being run without debugging");
    if (!program || !probe->session)
        return error_new(ERROR_NOT_FOUND, "the program has not started yet");
    if (program->is_loading && !probe->places && !probe->error)
        return error_new(ERROR_NOT_FOUND, "no code for it has been loaded yet");
    struct error *error = probe_check(probe, program);
    const char *text = probe->places ? probe->places->faulty_text : NULL;
    if (text && text == probe->texts.condition)
        return error_wrap(error, "in the condition");
    return text ? error_wrap(error, "in {%s}", text) : error;
}

json_t *dap_breakpoint_json(const struct dap_breakpoint *breakpoint)
{
    AUTO_ERROR struct error *error = check(breakpoint);
    const struct probe_place *place =
        breakpoint->probe.where.text ? breakpoint->probe.places : NULL;
    json_t *object = json_pack("{s:I, s:b}", "id", breakpoint->id, "verified", !error);
    if (error) {
        json_set_text(object, "message", error->message);
        json_set_text(object, "reason",
                      error->kind == ERROR_NOT_FOUND && !place ? "pending" : "failed");
        return object;
    }
    while (place && place->error)
        place = place->next;
    if (place)
        json_set_address(object, "instructionReference", place->where.address);
    if (place && line_of(place))
        json_object_set_new(object, "line",
                            json_integer(line_of(place) - breakpoint->editor->line_shift));
    if (*breakpoint->path)
        json_object_set_new(object, "source", json_pack("{s:s}", "path", breakpoint->path));
    return object;
}

static struct dap_breakpoint *breakpoint_of(struct probe *probe)
{
    return CONTAINER_OF(probe, struct dap_breakpoint, probe);
}

/* One that is being set is told of by the response. */
static void announce(struct probe *probe)
{
    struct dap_breakpoint *breakpoint = breakpoint_of(probe);
    if (!breakpoint->told)
        return;
    json_t *known = breakpoint->told;
    breakpoint->told = dap_breakpoint_json(breakpoint);
    if (!json_equal(known, breakpoint->told))
        dap_send_event(
            breakpoint->editor, "breakpoint",
            json_pack("{s:s, s:O}", "reason", "changed", "breakpoint", breakpoint->told));
    json_decref(known);
}

/* An inlined function's line can be at an address that has none of its code, and so no frame. */
static struct source_stop stop_at(const struct probe_place *place, const struct frame *frame)
{
    const struct where_place *where = &place->where;
    if (!frame->scope_count || !where->scope_count ||
        frame->scopes[frame->scope_count - 1].addr != where->scopes[where->scope_count - 1].addr)
        return (struct source_stop){ 0 };
    return (struct source_stop){ frame->level, position_of(place), where->statement };
}

static bool note_hit(struct dap_breakpoint *breakpoint, const struct probe_hit *hit)
{
    const struct breakpoint_kind *kind = breakpoint->kind;
    struct noted_hit noted = { hit->stack->thread.tid, hit->frame->pc, breakpoint->id, kind->reason,
                               .stop = stop_at(hit->place, hit->frame) };
    if (kind->describe && !kind->describe(breakpoint, hit->frame, &noted.thrown))
        return false;
    utarray_push_back(&breakpoint->editor->hits, &noted);
    return true;
}

/* A hit that cannot be judged is not passed over in silence. */
static bool on_hit(struct probe *probe, const struct probe_hit *hit)
{
    struct dap_breakpoint *breakpoint = breakpoint_of(probe);
    bool logs = utarray_len(&breakpoint->rules.message) > 0;
    AUTO_BUFFER struct buffer line = { 0 };
    if (hit->collected.doubt)
        buffer_printf(&line, "A breakpoint's condition or message is unknown: %s",
                      hit->collected.doubt);
    else if (!rules_count(&breakpoint->rules, ++breakpoint->hits))
        return false;
    else
        rules_add_message(&breakpoint->rules, &hit->collected, &line);
    if (logs || hit->collected.doubt) {
        buffer_add_char(&line, '\n');
        dap_send_output(breakpoint->editor, "console", line.data, line.size);
    }
    return !logs && note_hit(breakpoint, hit);
}

static void on_missed(struct probe *probe, const char *what)
{
    if (!probe->where.is_runtime)
        dap_say(breakpoint_of(probe)->editor, "warning: %s: %s",
                probe->where.text ?: "a data breakpoint", what);
}

static void explain_thrown(struct editor *editor, json_t *thrown, json_t *body)
{
    json_decref(editor->thrown);
    editor->thrown = json_incref(thrown);
    json_object_set(body, "text", json_object_get(thrown, "exceptionId"));
    json_object_set(body, "description", json_object_get(thrown, "description"));
}

const char *breakpoints_explain(struct editor *editor, json_t *body)
{
    struct snapshot_thread *thread =
        snapshot_find_thread(&editor->program->snapshot, editor->event.tid);
    json_auto_t *ids = json_array();
    const char *reason = NULL;
    for (unsigned i = utarray_len(&editor->hits); thread && i-- > 0;) {
        const struct noted_hit *hit = ARRAY_AT(struct noted_hit, &editor->hits, i);
        if (hit->tid != thread->tid)
            continue;
        if (hit->pc == snapshot_thread_pc(thread) && editor->event.at_breakpoint) {
            if (hit->thrown)
                explain_thrown(editor, hit->thrown, body);
            else
                json_array_insert_new(ids, 0, json_integer(hit->id));
            reason = hit->reason;
            editor->stop = hit->stop;
        }
        json_decref(hit->thrown);
        utarray_erase(&editor->hits, i, 1);
    }
    if (json_array_size(ids) > 0)
        json_object_set(body, "hitBreakpointIds", ids);
    return reason;
}

struct dap_breakpoint *dap_breakpoint_new(struct editor *editor, const struct breakpoint_kind *kind,
                                          const char *path)
{
    static const struct probe_ops ops = { on_hit, announce, .missed = on_missed };
    struct dap_breakpoint *breakpoint = NEW(struct dap_breakpoint);
    *breakpoint = (struct dap_breakpoint){
        .probe.ops = &ops,
        .editor = editor,
        .kind = kind,
        .id = ++editor->last_breakpoint_id,
        .path = xstrdup(path),
    };
    DL_APPEND(editor->breakpoints, breakpoint);
    return breakpoint;
}

void dap_breakpoint_resolve(struct dap_breakpoint *breakpoint)
{
    struct editor *editor = breakpoint->editor;
    if (breakpoint->fault || !editor_has_process(editor) || editor->configuration->only_runs)
        return;
    if (*breakpoint->path)
        source_set_file(editor, breakpoint->path, &breakpoint->probe.where);
    breakpoint->hits = 0;
    breakpoint->probe.only_pid = editor->program->pid;
    probe_add(editor->session, &breakpoint->probe);
}

struct error *breakpoints_arm(struct editor *editor)
{
    struct dap_breakpoint *breakpoint;
    DL_FOREACH(editor->breakpoints, breakpoint)
        dap_breakpoint_resolve(breakpoint);
    TRY(program_arm(editor->program));
    breakpoints_announce(editor);
    return NULL;
}

void breakpoints_announce(struct editor *editor)
{
    struct dap_breakpoint *breakpoint;
    DL_FOREACH(editor->breakpoints, breakpoint)
        announce(&breakpoint->probe);
}

void breakpoints_disarm(struct editor *editor)
{
    struct dap_breakpoint *breakpoint;
    DL_FOREACH(editor->breakpoints, breakpoint) {
        if (breakpoint->probe.session && breakpoint->probe.watched.size && !breakpoint->fault)
            breakpoint->fault =
                error_new(ERROR_INVALID, "its address was that of a program which has gone");
        probe_remove(&breakpoint->probe);
    }
    ARRAY_EACH(struct noted_hit, hit, &editor->hits)
        json_decref(hit->thrown);
    array_free(&editor->hits);
}

void dap_breakpoint_free(struct dap_breakpoint *breakpoint)
{
    DL_DELETE(breakpoint->editor->breakpoints, breakpoint);
    probe_remove(&breakpoint->probe);
    where_free(&breakpoint->probe.where);
    rules_free(&breakpoint->rules, &breakpoint->probe.texts);
    error_free(breakpoint->fault);
    json_decref(breakpoint->told);
    free(breakpoint->path);
    json_decref(breakpoint->wish);
    free(breakpoint->place);
    free(breakpoint);
}

void breakpoints_free(struct editor *editor)
{
    struct dap_breakpoint *breakpoint, *next;
    DL_FOREACH_SAFE(editor->breakpoints, breakpoint, next)
        dap_breakpoint_free(breakpoint);
}
