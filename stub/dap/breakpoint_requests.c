/* The requests that set breakpoints. Each replaces a whole set: a file's, or all of one kind. */
#include <inttypes.h>

#include "base/alloc.h"
#include "stub/dap/breakpoints.h"
#include "stub/dap/request.h"

enum {
    DAP_MAX_BREAKPOINTS = 20000 /* In one request. */
};

static struct error *parse_line(struct dap_breakpoint *breakpoint, const json_t *wish)
{
    uint64_t line = 0;
    TRY(DAP_READ(wish, REQUIRED("line", &line)));
    line += breakpoint->editor->line_shift;
    breakpoint->probe.where =
        (struct where){ WHERE_LINE, xasprintf("%s:%" PRIu64, breakpoint->path, line),
                        .number = line, .skip_prologue = true };
    return line ? NULL : error_new(ERROR_INVALID, "lines are counted from 1");
}

static struct error *parse_function(struct dap_breakpoint *breakpoint, const json_t *wish)
{
    struct where *where = &breakpoint->probe.where;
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
    breakpoint->probe.where =
        (struct where){ WHERE_ADDRESS, xasprintf("*0x%" PRIx64, address), .number = address };
    return NULL;
}

static struct error *parse_data(struct dap_breakpoint *breakpoint, const json_t *wish)
{
    struct debug_slot *watchpoint = &breakpoint->probe.watched;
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

/* What a wish says of its place. */
static char *place_text(const json_t *wish)
{
    json_auto_t *place = json_deep_copy(wish);
    json_object_del(place, "condition");
    json_object_del(place, "hitCondition");
    json_object_del(place, "logMessage");
    return json_dumps(place, JSON_ENCODE_ANY | JSON_SORT_KEYS);
}

/* The breakpoint stays in the program meanwhile, so every hit is judged by the old rules or by the
 * new. */
static void change_rules(struct dap_breakpoint *breakpoint, json_t *wish)
{
    struct probe *probe = &breakpoint->probe;
    json_auto_t *old_wish = breakpoint->wish;
    breakpoint->wish = json_incref(wish);
    if (json_equal(old_wish, wish))
        return;
    struct breakpoint_rules old_rules = breakpoint->rules;
    struct plan_texts old_texts = probe->texts;
    probe->texts = (struct plan_texts){ 0 };
    breakpoint->fault = rules_parse(wish, &breakpoint->rules, &probe->texts);
    breakpoint->hits = 0;
    json_decref(TAKE(breakpoint->told));
    if (breakpoint->fault)
        probe_remove(probe);
    else
        probe_recompile(probe);
    rules_free(&old_rules, &old_texts);
}

static struct dap_breakpoint *grant_wish(struct editor *editor, const struct breakpoint_kind *kind,
                                         const char *path, json_t *wish)
{
    struct dap_breakpoint *breakpoint = dap_breakpoint_new(editor, kind, path);
    breakpoint->wish = json_incref(wish);
    breakpoint->place = place_text(wish);
    breakpoint->fault = kind->parse(breakpoint, wish)
                            ?: rules_parse(wish, &breakpoint->rules, &breakpoint->probe.texts);
    dap_breakpoint_resolve(breakpoint);
    return breakpoint;
}

/* Frees the old set, but for those whose places are wished for again, which keep their ids.
 * They go into `kept`, by the index of their wish. */
static void drop_unwanted(struct editor *editor, const struct breakpoint_kind *kind,
                          const char *path, const json_t *wishes, struct dap_breakpoint **kept)
{
    struct dap_breakpoint *old = NULL, *breakpoint;
    DL_FOREACH(editor->breakpoints, breakpoint) {
        if (breakpoint->kind == kind && strcmp(breakpoint->path, path) == 0)
            HASH_ADD_STR(old, place, breakpoint);
    }
    for (size_t i = 0; i < json_array_size(wishes); i++) {
        AUTO_FREE char *text = place_text(json_array_get(wishes, i));
        HASH_FIND_STR(old, text, breakpoint);
        if (breakpoint && !breakpoint->fault &&
            (breakpoint->probe.where.text || !probe_is_pending(&breakpoint->probe))) {
            HASH_DEL(old, breakpoint);
            kept[i] = breakpoint;
        }
    }
    HASH_FREE_ALL(old, dap_breakpoint_free);
}

struct error *breakpoints_replace(struct editor *editor, const struct breakpoint_kind *kind,
                                  const char *path, const json_t *wishes, json_t *results)
{
    size_t count = json_array_size(wishes);
    if (count > DAP_MAX_BREAKPOINTS)
        return error_new(ERROR_LIMIT, "one request can set at most %d breakpoints",
                         DAP_MAX_BREAKPOINTS);
    AUTO_FREE struct dap_breakpoint **kept =
        (struct dap_breakpoint **)xcalloc(count, sizeof(struct dap_breakpoint *));
    drop_unwanted(editor, kind, path, wishes, kept);

    for (size_t i = 0; i < count; i++) {
        if (kept[i])
            change_rules(kept[i], json_array_get(wishes, i));
        else
            kept[i] = grant_wish(editor, kind, path, json_array_get(wishes, i));
    }
    if (editor_has_process(editor) && !editor->configuration->only_runs)
        error_free(program_arm(editor->program)); /* It fails only for a process that is dying. */

    for (size_t i = 0; results && i < count; i++) {
        struct dap_breakpoint *breakpoint = kept[i];
        breakpoint->told = breakpoint->told ?: dap_breakpoint_json(breakpoint);
        json_array_append(results, breakpoint->told);
    }
    return NULL;
}

static struct error *replace_set(struct editor *editor, const struct breakpoint_kind *kind,
                                 const char *path, const json_t *arguments, json_t *body)
{
    json_t *wishes = NULL, *results = json_array();
    json_object_set_new(body, "breakpoints", results);
    TRY(DAP_READ(arguments, OPTIONAL("breakpoints", &wishes)));
    return breakpoints_replace(editor, kind, path, wishes, results);
}

static struct error *set_lines(struct editor *editor, json_t *arguments, json_t *body)
{
    static const struct breakpoint_kind kind = { "breakpoint", .parse = parse_line };
    const char *path = "";
    TRY(error_wrap(DAP_READ(json_object_get(arguments, "source"), REQUIRED("path", &path)),
                   "in 'source'"));
    if (!*path)
        return error_new(ERROR_INVALID, "the source's 'path' is empty");
    return replace_set(editor, &kind, path, arguments, body);
}

static struct error *set_functions(struct editor *editor, json_t *arguments, json_t *body)
{
    static const struct breakpoint_kind kind = { "function breakpoint", .parse = parse_function };
    return replace_set(editor, &kind, "", arguments, body);
}

static struct error *set_instructions(struct editor *editor, json_t *arguments, json_t *body)
{
    static const struct breakpoint_kind kind = { "instruction breakpoint",
                                                 .parse = parse_instruction };
    return replace_set(editor, &kind, "", arguments, body);
}

static struct error *set_data(struct editor *editor, json_t *arguments, json_t *body)
{
    static const struct breakpoint_kind kind = { "data breakpoint", .parse = parse_data };
    return replace_set(editor, &kind, "", arguments, body);
}

const struct request_row breakpoint_requests[] = {
    { "setBreakpoints",
      REQUEST_SEARCHES_LINES,
      set_lines,
      { "supportsConditionalBreakpoints", "supportsHitConditionalBreakpoints",
        "supportsLogPoints" } },
    { "setFunctionBreakpoints",
      REQUEST_SEARCHES_NAMES,
      set_functions,
      { "supportsFunctionBreakpoints" } },
    { "setInstructionBreakpoints", 0, set_instructions, { "supportsInstructionBreakpoints" } },
    { "setDataBreakpoints", 0, set_data, { "supportsDataBreakpoints" } },
    { 0 },
};
