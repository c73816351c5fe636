#include "stub/cli/monitor.h"

#include "base/alloc.h"
#include "stub/cli/open.h"
#include "stub/session/session.h"

static void free_probe(struct probe *probe)
{
    probe_remove(probe);
    where_free(&probe->where);
    free(probe);
}

static struct error *record(struct invocation *invocation, struct probe *probe)
{
    if (error_discard(where_parse(invocation->operand_text, &probe->where)) ||
        probe->where.kind != WHERE_FUNCTION)
        return error_new(ERROR_USAGE, "usage: monitor record-entry FUNCTION");
    TRY(invocation_open_program(invocation));
    probe_add(invocation->session, probe);
    TRY(program_arm(invocation->program));
    struct error *error = probe_check(probe, invocation->program);
    return probe->places ? error_wrap(error, "cannot record %s", probe->where.text) : error;
}

static struct error *record_entry(struct invocation *invocation)
{
    static const struct probe_ops ops = { .release = free_probe };
    struct probe *probe = NEW(struct probe);
    *probe = (struct probe){ &ops, .only_pid = invocation->pid };
    struct error *error = record(invocation, probe);
    if (error)
        free_probe(probe);
    else
        buffer_add_text(&invocation->output.text,
                        "Recording its entry values, for the calls from now on.\n");
    return error;
}

static const struct command record_entry_command = {
    .name = "record-entry",
    .summary = "Keep the registers that a function is called with, for stack and eval.",
    .usage = "FUNCTION",
    .flags = COMMAND_INSPECTS,
    .max_operands = ANY_NUMBER,
    .run = record_entry,
};

struct error *monitor_run_command(struct session *session, struct monitor_request *request)
{
    static const struct command *const shared[] = { &stack_command, &eval_command, &type_command };
    const struct command *command = &record_entry_command;
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        command = strcmp(request->name, shared[i]->name) ? command : shared[i];
    AUTO_INVOCATION struct invocation invocation = { 0 };
    TRY(invocation_parse_line(&invocation, command, request->arguments));
    invocation.session = session;
    invocation.pid = request->pid;
    invocation.default_tid = request->tid;
    struct error *error = invocation_run(&invocation);
    buffer_add(&request->output, invocation.output.text.data, invocation.output.text.size);
    buffer_add_text(&request->error_detail, buffer_text(&invocation.error_detail));
    return error;
}
