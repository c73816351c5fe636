/* The options of `dwstub probe`. */
#include "base/alloc.h"
#include "stub/inspect/probe/probe.h"
#include "stub/inspect/probe/session.h"

static struct error *add_probe(void *settings, const char *where)
{
    struct probe *probe = NEW(struct probe);
    probe->placement.ops = &probe_site_ops;
    DL_APPEND(((struct probe_settings *)settings)->probes, probe);
    return where_parse(where, &probe->placement.where);
}

static struct probe *latest_probe(const struct probe_settings *settings)
{
    return settings->probes ? settings->probes->prev : NULL;
}

static struct error *without_probe(void)
{
    return error_new(ERROR_USAGE, "it must follow the --at that it belongs to");
}

static struct error *set_condition(void *settings, const char *text)
{
    struct probe *probe = latest_probe(settings);
    if (!probe)
        return without_probe();
    if (probe->condition)
        return error_new(ERROR_USAGE, "an --at takes only one; join conditions with &&");
    return option_set_text((void *)&probe->condition, text);
}

static struct error *add_print(void *settings, const char *text)
{
    struct probe *probe = latest_probe(settings);
    return probe ? option_add_text(&probe->prints, text) : without_probe();
}

static struct error *set_stack(void *settings, const char *text)
{
    struct probe *probe = latest_probe(settings);
    return probe ? option_set_true(&probe->with_stack, text) : without_probe();
}

static void free_settings(void *settings)
{
    struct probe *probe, *next;
    DL_FOREACH_SAFE(((struct probe_settings *)settings)->probes, probe, next) {
        where_free(&probe->placement.where);
        array_free(&probe->prints);
        free(probe);
    }
}

static struct error *run(struct invocation *invocation)
{
    const struct probe_settings *settings = invocation->settings;
    if (!settings->pid == !invocation->operand_count)
        return error_new(ERROR_USAGE, "name either a process with -p PID, or a program after --");
    if (!settings->probes)
        return error_new(ERROR_USAGE, "say where to probe with --at WHERE");

    const struct probe *probe;
    DL_FOREACH(settings->probes, probe) {
        if (probe->condition)
            TRY(expr_check_syntax(probe->condition, &invocation->error_detail));
        ARRAY_EACH(const char *, text, &probe->prints)
            TRY(expr_check_syntax(*text, &invocation->error_detail));
    }
    return probe_session_run(invocation);
}

#define FIELD(name) .offset = offsetof(struct probe_settings, name)

static const struct option_row options[] = {
    { "pid", "PID", "Probe this running process.", option_set_id, FIELD(pid), .letter = 'p' },
    { "at", "WHERE", "Report each time that a thread passes here. Repeatable.", .set = add_probe },
    { "if", "EXPR", "Report the last --at only where this is true.", .set = set_condition },
    { "print", "EXPR", "Show this at the last --at, in place of the arguments. Repeatable.",
      .set = add_print },
    { "stack", NULL, "Show the stack at the last --at.", .set = set_stack },
    { "count", "N", "Stop probing after this many reports.", option_set_count, FIELD(count) },
    { "duration", "SECONDS", "Stop probing after this long.", option_set_seconds,
      FIELD(duration_ns) },
    { "pending", NULL, "Wait for names that a library may bring later.", option_set_true,
      FIELD(pending) },
    { "output", "FILE", "Write the reports to this file.", option_set_text, FIELD(output_path) },
    { 0 },
};

static const struct command_example examples[] = {
    { "probe -p 812 --at price --if 'quantity > 100' --print 'order->id'",
      "Show the id of each large order." },
    { "probe -p 812 --at 'lookup%return' --if '$elapsed_ns > 1000000' --stack --count 5",
      "Show five calls that took over a millisecond, with their callers." },
    { "probe --json --output hits.json --at parse.c:120 --print token -- ./app input.txt",
      "Run a program, and log a variable at one of its lines." },
    { 0 },
};

const struct command probe_command = {
    .name = "probe",
    .summary = "Report calls, returns and lines as a program runs.",
    .usage = "-p PID (--at WHERE [--if EXPR] [--print EXPR]... [--stack])...\n"
             "(--at WHERE ...)... -- PROG [ARGS...]",
    .description =
        "WHERE is FUNCTION, FUNCTION+OFFSET, FUNCTION%return, FILE:LINE or *ADDRESS. A function "
        "includes its inlined copies and clones. At a return there are $retval and $elapsed_ns, "
        "and "
        "an argument has the value that it came with.\n"
        "Ctrl-C ends the probing, and the process runs on. With PROG, the exit status is PROG's.",
    .options = options,
    .examples = examples,
    .flags = COMMAND_INSPECTS,
    .max_operands = ANY_NUMBER,
    .program_operand = 1,
    .settings_size = sizeof(struct probe_settings),
    .free_settings = free_settings,
    .run = run,
};
