#include "stub/dap/request.h"

#include "stub/dap/stack.h"

static const struct request_row *const families[] = {
    lifecycle_requests, run_requests,         exception_requests,  breakpoint_requests,
    stack_requests,     variable_requests,    memory_requests,     stepping_requests,
    source_requests,    disassembly_requests, completion_requests,
};

static struct error *check_preconditions(const struct editor *editor, unsigned flags)
{
    if (flags & REQUEST_NEEDS_ANYTHING && editor->state == STATE_NO_PROGRAM)
        return error_new(ERROR_NOT_FOUND, "there is no program; launch or attach first");
    if (flags & REQUEST_NEEDS_ANYTHING && editor->configuration->only_runs)
        return error_new(ERROR_UNSUPPORTED, "the program is being run without debugging");
    if (flags & REQUEST_NEEDS_PROCESS && !editor_has_process(editor))
        return error_new(ERROR_UNSUPPORTED, "a core file cannot be run or changed");
    if (flags & REQUEST_NEEDS_STOP && editor->state == STATE_RUNNING)
        return error_new(ERROR_UNSUPPORTED, "the program is running; pause it first");
    return NULL;
}

static const struct request_row *find_row(const char *command)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const struct request_row *row = families[i]; row->command; row++) {
            if (strcmp(row->command, command) == 0)
                return row;
        }
    }
    return NULL;
}

/* Stacks that cancelled work has unwound lack what it did not read. */
static struct error *look(struct editor *editor, const struct request_row *row, json_t *arguments,
                          json_t *body)
{
    struct worker *worker = editor->session->bridge->worker;
    worker_begin_piece(worker, &editor->link->in_hand);
    AUTO_ERROR struct error *error = row->handle(editor, arguments, body);
    struct error *outcome = worker_end_piece(worker) ?: TAKE(error);
    if (outcome && outcome->kind == ERROR_CANCELLED)
        stacks_refresh(editor);
    return outcome;
}

struct error *dap_dispatch(struct editor *editor, const struct dap_message *request, json_t *body)
{
    const struct request_row *row = find_row(request->command);
    if (!row)
        return error_new(ERROR_UNSUPPORTED, "dwstub does not serve the request '%.80s'",
                         request->command);
    TRY(check_preconditions(editor, row->flags));
    if (row->flags & REQUEST_ONLY_LOOKS)
        return look(editor, row, request->arguments, body);
    return row->handle(editor, request->arguments, body);
}

/* Editors send empty sets of breakpoints as a matter of course. */
enum rehearsal_kind dap_rehearsal_for(const struct dap_message *request)
{
    const struct request_row *row = request->is_response ? NULL : find_row(request->command);
    const json_t *breakpoints = json_object_get(request->arguments, "breakpoints");
    if (!row || (breakpoints && json_array_size(breakpoints) == 0))
        return REHEARSE_NOTHING;
    if (row->flags & REQUEST_SEARCHES_NAMES)
        return REHEARSE_NAMES;
    return row->flags & REQUEST_SEARCHES_LINES ? REHEARSE_LINES : REHEARSE_NOTHING;
}

void dap_set_capabilities(const struct editor *editor, json_t *body)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const struct request_row *row = families[i]; row->command; row++) {
            if (row->flags & REQUEST_WRITES && editor->server->options->read_only)
                continue;
            for (size_t j = 0; j < COUNT_OF(row->capabilities) && row->capabilities[j]; j++)
                json_object_set_new(body, row->capabilities[j], json_true());
        }
    }
}
