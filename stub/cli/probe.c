/* The options of `dwstub probe`. */
#include "stub/cli/probe.h"
#include "base/alloc.h"

static struct error *add_probe(void *settings, const char *where)
{
    struct at_option *at = NEW(struct at_option);
    at->probe.texts.wants_arguments = true;
    DL_APPEND(((struct probe_settings *)settings)->ats, at);
    return where_parse(where, &at->probe.where);
}

static struct at_option *last_at(const struct probe_settings *settings)
{
    return settings->ats ? settings->ats->prev : NULL;
}

static struct error *without_at(void)
{
    return error_new(ERROR_USAGE, "it must follow the --at that it belongs to");
}

static struct error *set_condition(void *settings, const char *text)
{
    struct at_option *at = last_at(settings);
    if (!at)
        return without_at();
    if (at->probe.texts.condition)
        return error_new(ERROR_USAGE, "an --at takes only one; join conditions with &&");
    at->probe.texts.condition = text;
    return NULL;
}

static struct error *add_print(void *settings, const char *text)
{
    struct at_option *at = last_at(settings);
    if (!at)
        return without_at();
    at->probe.texts.wants_arguments = false;
    return option_add_text(&at->probe.texts.prints, text);
}

static struct error *set_stack(void *settings, const char *text)
{
    struct at_option *at = last_at(settings);
    return at ? option_set_true(&at->probe.needs_thread, text) : without_at();
}

static void free_settings(void *settings)
{
    struct at_option *at, *next;
    DL_FOREACH_SAFE(((struct probe_settings *)settings)->ats, at, next) {
        where_free(&at->probe.where);
        array_free(&at->probe.texts.prints);
        free(at);
    }
}

static struct error *run(struct invocation *invocation)
{
    const struct probe_settings *settings = invocation->settings;
    if (!settings->ats)
        return error_new(ERROR_USAGE, "say where to probe with --at WHERE");

    for (const struct at_option *at = settings->ats; at; at = at->next) {
        if (at->probe.texts.condition)
            TRY(expr_check_syntax(at->probe.texts.condition, &invocation->error_detail));
        ARRAY_EACH(const char *, text, &at->probe.texts.prints)
            TRY(expr_check_syntax(*text, &invocation->error_detail));
    }
    return probe_run(invocation);
}

#define FIELD(name) .offset = offsetof(struct probe_settings, name)

static const struct option_row options[] = {
    { "at", "WHERE", "Report each time that a thread passes here. Repeatable.", .set = add_probe,
      .form = OPTION_REPEATED },
    { "if", "EXPR", "Report the last --at only where this is true.", .set = set_condition,
      .form = OPTION_REPEATED },
    { "print", "EXPR", "Show this at the last --at, in place of the arguments. Repeatable.",
      .set = add_print, .form = OPTION_REPEATED },
    { "stack", NULL, "Show the stack at the last --at.", .set = set_stack },
    { "count", "N", "Stop probing after this many reports.", option_set_count, FIELD(count) },
    { "duration", "SECONDS", "Stop probing after this long.", option_set_seconds,
      FIELD(duration_ns) },
    { "pending", NULL, "Wait for names that a library may bring later.", option_set_true,
      FIELD(pending) },
    { "allow-traps", NULL, "In a running process, use a trap where no jump fits.", option_set_true,
      FIELD(allows_traps) },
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
    .usage = "PROCESSES (--at WHERE [--if EXPR] [--print EXPR]... [--stack])...\n"
             "(--at WHERE ...)... -- PROG [ARGS...]",
    .description =
        "WHERE is FUNCTION, FUNCTION+OFFSET, FUNCTION%return, FILE:LINE or *ADDRESS. A function "
        "includes its inlined copies and clones. At a return there are $retval and $elapsed_ns, "
        "and "
        "an argument has the value that it came with.\n"
        "Ctrl-C ends the probing, and the process runs on. With PROG, the exit status is PROG's.",
    .options = options,
    .examples = examples,
    .flags = COMMAND_INSPECTS | COMMAND_SHOWS_VALUES | COMMAND_ENDS_ITSELF | COMMAND_WATCHES,
    .max_operands = ANY_NUMBER,
    .program_operand = 1,
    .settings_size = sizeof(struct probe_settings),
    .free_settings = free_settings,
    .run = run,
};
