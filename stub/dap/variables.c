/* Requests that show and set variables and expressions. */
#include "base/alloc.h"
#include "stub/dap/console.h"
#include "stub/dap/entered.h"
#include "stub/dap/memory.h"
#include "stub/dap/request.h"
#include "stub/dap/stack.h"
#include "stub/dap/tree.h"
#include "stub/present/value.h"
#include "stub/session/assign.h"

enum {
    MAX_VARIABLES_PER_REQUEST = 20000,
    SUMMARY_MAX_SIZE = 200, /* Of the text beside something that can be expanded. */
};

static struct error *scopes(struct editor *editor, json_t *arguments, json_t *body)
{
    static const struct {
        const char *name, *hint;
    } shown[] = {
        [SCOPE_ARGUMENTS] = { "Arguments", "arguments" },
        [SCOPE_LOCALS] = { "Locals", "locals" },
        [SCOPE_GLOBALS] = { "Globals", NULL },
        [SCOPE_REGISTERS] = { "Registers", "registers" },
    };
    uint64_t frame_id = 0;
    struct frame *frame;
    TRY(DAP_READ(arguments, REQUIRED("frameId", &frame_id)));
    TRY(stack_find_frame(editor, frame_id, &frame));
    json_t *list = json_array();
    for (enum scope_kind kind = 0; kind < COUNT_OF(shown); kind++)
        json_array_append_new(list,
                              json_pack("{s:s, s:s*, s:I, s:b}", "name", shown[kind].name,
                                        "presentationHint", shown[kind].hint, "variablesReference",
                                        tree_add_scope(editor, frame_id, kind), "expensive",
                                        kind >= SCOPE_GLOBALS));
    json_object_set_new(body, "scopes", list);
    return NULL;
}

/* How the editor wants a value shown. */
struct format {
    const char *key; /* For its text. */
    bool is_hex;
    bool is_whole; /* For the console or the clipboard. */
};

static struct format format_of(const json_t *arguments, const char *key)
{
    const char *context = json_get_text(arguments, "context") ?: "";
    return (struct format){
        key, json_is_true(json_object_get(json_object_get(arguments, "format"), "hex")),
        !strcmp(context, "repl") || !strcmp(context, "clipboard")
    };
}

static void add_text(struct buffer *text, const struct value *value, struct format format)
{
    struct value *shown = value_copy(value);
    shown->wants_hex |= format.is_hex;
    (format.is_whole ? render_value_whole : render_value_text)(text, shown);
    if (value->state != VALUE_OK && !strstr(text->data, value->reason))
        buffer_printf(text, " (%s)", value->reason);
    if (format.is_whole || text->size <= SUMMARY_MAX_SIZE || text->data[0] != '{')
        return;
    size_t size = SUMMARY_MAX_SIZE;
    while (size > 1 && text->data[size - 1] != ' ') /* Never half a number. */
        size--;
    buffer_truncate(text, size);
    buffer_add_text(text, "...}");
}

/* Sets the members that variables, evaluations and assignments share. Returns the path. */
static const char *describe(struct branch *branch, uint64_t index, struct format format,
                            json_t *object)
{
    const struct value *value = branch_child(branch, index);
    AUTO_BUFFER struct buffer text = { 0 };
    add_text(&text, value, format);
    json_set_text(object, format.key, buffer_text(&text));
    json_set_text(object, "type", value->type->name);

    struct value_cursor cursor = value_cursor_expand(value);
    const char *path = branch_child_path(branch, index);
    json_int_t reference = branch_child_reference(branch, index, &cursor, path);
    json_object_set_new(object, "variablesReference", json_integer(reference));
    if (reference && cursor.shape == SHAPE_ELEMENTS)
        json_object_set_new(object, "indexedVariables",
                            json_integer((json_int_t)MIN(cursor.count, INT32_MAX)));

    uint64_t address;
    if (value->type->kind == TYPE_POINTER && value_is_number(value))
        json_set_address(object, "memoryReference", (uint64_t)value_integer(value));
    else if (value_address(value, &address))
        json_set_address(object, "memoryReference", address);
    return path;
}

/* For an editor that asks for more than one response holds, as one without paging does. */
static json_t *rest_json(struct branch *branch, uint64_t first)
{
    AUTO_FREE char *name = xasprintf("[%ju...]", (uintmax_t)first);
    AUTO_FREE char *text = xasprintf("%ju more", (uintmax_t)(branch->count - first));
    return json_pack("{s:s, s:s, s:I, s:{s:s}}", "name", name, "value", text, "variablesReference",
                     branch_rest_reference(branch, first), "presentationHint", "kind", "virtual");
}

static struct error *variables(struct editor *editor, json_t *arguments, json_t *body)
{
    uint64_t reference = 0, start = 0, count = 0;
    const char *filter = "";
    TRY(DAP_READ(arguments, REQUIRED("variablesReference", &reference), OPTIONAL("start", &start),
                 OPTIONAL("count", &count), OPTIONAL("filter", &filter)));
    AUTO_BRANCH struct branch branch = { 0 };
    TRY(branch_open(&branch, editor, reference));

    json_t *list = json_array();
    json_object_set_new(body, "variables", list);
    if (strcmp(filter, branch.is_indexed ? "named" : "indexed") == 0)
        return NULL;
    struct format format = format_of(arguments, "value");
    uint64_t first = MIN(branch.count, branch.first + start);
    uint64_t end = count ? MIN(branch.count, first + count) : branch.count;
    for (uint64_t index = first; index < end; index++) {
        if (index - first == MAX_VARIABLES_PER_REQUEST) {
            json_array_append_new(list, rest_json(&branch, index));
            break;
        }
        json_t *object = json_object();
        json_set_text(object, "name", branch_child_name(&branch, index));
        json_set_text(object, "evaluateName", describe(&branch, index, format, object));
        json_array_append_new(list, object);
    }
    return NULL;
}

static struct error *open_expression(struct branch *branch, struct editor *editor,
                                     const json_t *arguments, const char *key)
{
    const char *text = "";
    uint64_t frame_id = 0;
    TRY(DAP_READ(arguments, REQUIRED(key, &text), OPTIONAL("frameId", &frame_id)));
    return branch_open_expression(branch, editor, frame_id, text);
}

/* Globals can be read while the program runs. Only the console calls functions: hovers and watches
 * are evaluated unasked. */
static struct error *evaluate(struct editor *editor, json_t *arguments, json_t *body)
{
    const char *text = "", *context = "";
    uint64_t frame_id = 0;
    TRY(DAP_READ(arguments, REQUIRED("expression", &text), OPTIONAL("frameId", &frame_id),
                 OPTIONAL("context", &context)));
    if (editor->state == STATE_RUNNING)
        stacks_forget(editor);
    AUTO_FREE char *rest = NULL;
    if (strcmp(context, "repl") == 0)
        TRY(console_make_calls(editor, frame_id, text, &rest));
    AUTO_BRANCH struct branch branch = { 0 };
    struct error *error = branch_open_expression(&branch, editor, frame_id, rest ?: text);
    if (error && !rest && console_sees_call(editor, text))
        return error_wrap(error, "functions are called only in the debug console");
    TRY(error);
    const struct value *value = branch_child(&branch, 0);
    if (value->state == VALUE_ERROR || value->state == VALUE_UNREADABLE)
        return error_new(ERROR_INVALID, "%s", value->reason);
    describe(&branch, 0, format_of(arguments, "result"), body);
    return NULL;
}

/* What is set or watched through a reference is its object. */
static const struct value *child_object(struct branch *branch, uint64_t index)
{
    const struct value *value = branch_child(branch, index);
    return value->type->kind == TYPE_REFERENCE ? value_dereference(value) : value;
}

static struct error *assign(struct branch *branch, uint64_t index, const json_t *arguments,
                            json_t *body)
{
    struct editor *editor = branch->editor;
    const char *text = "";
    AUTO_EXPR struct expr *expr = NULL;
    TRY(DAP_READ(arguments, REQUIRED("value", &text)));
    const struct value *object = child_object(branch, index);
    const struct value *source;
    TRY(entered_value(branch, object, text, &expr, &source));
    pid_t tid = branch->frame ? branch->frame->stack->thread.tid : 0;
    TRY(value_assign(editor->program, tid, object, source));

    uint64_t address;
    if (value_address(object, &address))
        memory_announce_write(editor, address, object->type->size);
    stacks_invalidate(editor);
    TRY(branch_reopen(branch));
    if (index >= branch->count)
        return error_new(ERROR_NOT_FOUND, "it has been set, and is no longer there");
    describe(branch, index, format_of(arguments, "value"), body);
    return NULL;
}

static struct error *open_child(struct branch *branch, struct editor *editor,
                                const json_t *arguments, uint64_t *index)
{
    uint64_t reference = 0;
    const char *name = "";
    TRY(DAP_READ(arguments, REQUIRED("variablesReference", &reference), REQUIRED("name", &name)));
    TRY(branch_open(branch, editor, reference));
    return branch_find_child(branch, name, index);
}

static struct error *set_variable(struct editor *editor, json_t *arguments, json_t *body)
{
    AUTO_BRANCH struct branch branch = { 0 };
    uint64_t index = 0;
    TRY(open_child(&branch, editor, arguments, &index));
    return assign(&branch, index, arguments, body);
}

static struct error *set_expression(struct editor *editor, json_t *arguments, json_t *body)
{
    AUTO_BRANCH struct branch branch = { 0 };
    TRY(open_expression(&branch, editor, arguments, "expression"));
    return assign(&branch, 0, arguments, body);
}

static struct error *data_breakpoint_info(struct editor *editor, json_t *arguments, json_t *body)
{
    AUTO_BRANCH struct branch branch = { 0 };
    uint64_t reference = 0, index = 0, address;
    TRY(DAP_READ(arguments, OPTIONAL("variablesReference", &reference)));
    TRY(reference ? open_child(&branch, editor, arguments, &index)
                  : open_expression(&branch, editor, arguments, "name"));
    const struct value *value = child_object(&branch, index);
    if (!value_address(value, &address) || value->type->size == 0) {
        json_object_set_new(body, "dataId", json_null());
        json_set_text(body, "description", "Only whole bytes in memory can be watched.");
        return NULL;
    }
    AUTO_FREE char *id = xasprintf("0x%jx/%ju", (uintmax_t)address, (uintmax_t)value->type->size);
    json_set_text(body, "dataId", id);
    json_set_text(body, "description",
                  branch_child_path(&branch, index) ?: branch_child_name(&branch, index));
    json_object_set_new(body, "accessTypes", json_pack("[s, s]", "write", "readWrite"));
    return NULL;
}

#define SETS (REQUEST_NEEDS_PROCESS | REQUEST_NEEDS_STOP | REQUEST_WRITES)

const struct request_row variable_requests[] = {
    { "scopes", REQUEST_NEEDS_STOP, .handle = scopes },
    { "variables",
      REQUEST_NEEDS_STOP | REQUEST_ONLY_LOOKS,
      variables,
      { "supportsValueFormattingOptions" } },
    { "evaluate",
      REQUEST_NEEDS_PROGRAM | REQUEST_SEARCHES_NAMES | REQUEST_ONLY_LOOKS,
      evaluate,
      { "supportsEvaluateForHovers", "supportsClipboardContext" } },
    { "setVariable", SETS, set_variable, { "supportsSetVariable" } },
    { "setExpression", SETS, set_expression, { "supportsSetExpression" } },
    { "dataBreakpointInfo", REQUEST_NEEDS_PROCESS, .handle = data_breakpoint_info },
    { 0 },
};
