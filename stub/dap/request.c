#include "stub/dap/request.h"

static const struct request_row *const families[] = {
    lifecycle_requests, run_requests,      signal_requests, breakpoint_requests,
    stack_requests,     variable_requests, memory_requests,
};

static struct error *check_preconditions(const struct dap_session *session, unsigned flags)
{
    if (flags && flags != REQUEST_WRITES && session->state == STATE_NO_PROGRAM)
        return error_new(ERROR_NOT_FOUND, "there is no program; launch or attach first");
    if (flags & REQUEST_NEEDS_PROCESS && !session->pid)
        return error_new(ERROR_UNSUPPORTED, "a core file cannot be run or changed");
    if (flags & REQUEST_NEEDS_PROCESS && !dap_process(session))
        return error_new(ERROR_NOT_FOUND, "the program has exited");
    if (flags & REQUEST_NEEDS_STOP && session->state == STATE_RUNNING)
        return error_new(ERROR_UNSUPPORTED, "the program is running; pause it first");
    return NULL;
}

struct error *dap_dispatch(struct dap_session *session, json_t *arguments, json_t *body)
{
    const char *command = session->request.message.command;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const struct request_row *row = families[i]; row->command; row++) {
            if (strcmp(row->command, command) != 0)
                continue;
            TRY(check_preconditions(session, row->flags));
            return row->handle(session, arguments, body);
        }
    }
    return error_new(ERROR_UNSUPPORTED, "dwstub does not serve the request '%.80s'", command);
}

void dap_set_capabilities(const struct dap_session *session, json_t *body)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const struct request_row *row = families[i]; row->command; row++) {
            if (row->flags & REQUEST_WRITES && session->control->read_only)
                continue;
            for (size_t j = 0; j < COUNT_OF(row->capabilities) && row->capabilities[j]; j++)
                json_object_set_new(body, row->capabilities[j], json_true());
        }
    }
}
