/* The options of `dwstub probe`. */
#include "stub/cli/probe.h"

#include "base/alloc.h"
#include "base/text.h"

static struct error *add_probe(void *settings, const char *where)
{
    struct at_option *at = NEW(struct at_option);
    at->probe.texts.wants_arguments = true;
    DL_APPEND(((struct probe_settings *)settings)->ats, at);
    return where_parse(where, &at->probe.where);
}

static struct error *add_watch(void *settings, const char *text)
{
    struct at_option *at = NEW(struct at_option);
    at->probe.where = (struct where){ WHERE_MEMORY, .text = xstrdup(text) };
    DL_APPEND(((struct probe_settings *)settings)->ats, at);
    return NULL;
}

static struct at_option *last_at(const struct probe_settings *settings)
{
    return settings->ats ? settings->ats->prev : NULL;
}

static struct error *without_at(void)
{
    return error_new(ERROR_USAGE, "it must follow the --at or --watch that it belongs to");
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

static struct error *add_key(void *settings, const char *text)
{
    struct at_option *at = last_at(settings);
    return at ? option_add_text(&at->keys, text) : without_at();
}

static struct error *set_histogram(void *settings, const char *text)
{
    struct at_option *at = last_at(settings);
    if (at && at->histogram_text)
        return error_new(ERROR_USAGE, "an --at takes only one; give the --at again for another");
    return at ? option_set_text((void *)&at->histogram_text, text) : without_at();
}

static struct error *set_percent(void *share, const char *text)
{
    char *end;
    double percent = strtod(text, &end);
    if (!text_is_blank(end + (*end == '%')) || !(percent > 0 && percent <= 100))
        return error_new(ERROR_USAGE, "'%s' is not a percentage above 0, such as 2.5", text);
    *(double *)share = percent / 100;
    return NULL;
}

static void free_settings(void *settings)
{
    struct at_option *at, *next;
    DL_FOREACH_SAFE(((struct probe_settings *)settings)->ats, at, next) {
        where_free(&at->probe.where);
        array_free(&at->probe.texts.prints);
        array_free(&at->keys);
        tally_free(&at->tally);
        free(at);
    }
}

/* What is counted is collected as if it were to be printed. */
static struct error *complete(struct at_option *at)
{
    struct probe *probe = &at->probe;
    if (!probe_is_counted(at)) {
        probe->needs_thread |= probe->where.kind == WHERE_MEMORY;
        return NULL;
    }
    if (utarray_len(&probe->texts.prints) || probe->needs_thread)
        return error_new(
            ERROR_USAGE,
            "%s: counts take the place of --print and --stack; give the --at again for those",
            probe->where.text);
    probe->texts.wants_arguments = false;
    ARRAY_EACH(const char *, key, &at->keys)
        TRY(option_add_text(&probe->texts.prints, *key));
    return at->histogram_text ? option_add_text(&probe->texts.prints, at->histogram_text) : NULL;
}

static struct error *check_syntax(const struct probe *probe, struct buffer *place)
{
    if (probe->where.kind == WHERE_MEMORY)
        TRY(expr_check_syntax(probe->where.text, place));
    if (probe->texts.condition)
        TRY(expr_check_syntax(probe->texts.condition, place));
    ARRAY_EACH(const char *, text, &probe->texts.prints)
        TRY(expr_check_syntax(*text, place));
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    struct probe_settings *settings = invocation->settings;
    if (!settings->ats)
        return error_new(ERROR_USAGE, "say where to probe with --at WHERE, or what to --watch");
    if (settings->output_path && !strcmp(settings->output_path, "-"))
        settings->output_path = NULL;
    for (struct at_option *at = settings->ats; at; at = at->next) {
        at->probe.max_overhead = settings->max_overhead;
        TRY(complete(at));
        TRY(check_syntax(&at->probe, &invocation->error_detail));
    }
    return probe_run(invocation);
}

#define FIELD(name) .offset = offsetof(struct probe_settings, name)

static const struct option_row options[] = {
    { "at", "WHERE", "Report each time that a thread passes here. Repeatable.", .set = add_probe,
      .form = OPTION_REPEATED },
    { "watch", "EXPR", "Report each change of this, with the writer's stack. Repeatable.",
      .set = add_watch, .form = OPTION_REPEATED },
    { "if", "EXPR", "Report the last --at only where this is true.", .set = set_condition,
      .form = OPTION_REPEATED },
    { "print", "EXPR", "Show this at the last --at, in place of the arguments. Repeatable.",
      .set = add_print, .form = OPTION_REPEATED },
    { "stack", NULL, "Show the stack at the last --at.", .set = set_stack },
    { "count-by", "EXPR", "Count the hits of the last --at by the value of this. Repeatable.",
      .set = add_key, .form = OPTION_REPEATED },
    { "histogram", "EXPR", "Count them by this number's power of two.", .set = set_histogram,
      .form = OPTION_REPEATED },
    { "max-overhead", "PERCENT",
      "Remove a probe that costs a thread more than this share of its time.", set_percent,
      FIELD(max_overhead) },
    { "count", "N", "Stop probing after this many reports.", option_set_count, FIELD(count) },
    { "duration", "TIME", "Stop probing after this long, such as 30s or 2m.", option_set_seconds,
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
    { "probe --name nginx --at 'serve%return' --histogram '$elapsed_ns' --duration 10s",
      "See how long calls take, in all the workers." },
    { "probe -p 812 --watch config.limit", "See who changes a variable." },
    { "probe --json --output hits.json --at parse.c:120 --print token -- ./app input.txt",
      "Run a program, and log a variable at one of its lines." },
    { 0 },
};

const struct command probe_command = {
    .name = "probe",
    .summary = "Report calls, returns and lines as a program runs.",
    .usage = "PROCESSES (--at WHERE [--if EXPR] [--print EXPR]... [--stack])...\n"
             "PROCESSES (--at WHERE [--if EXPR] [--count-by EXPR]... [--histogram EXPR])...\n"
             "PROCESSES (--watch EXPR ...)...\n"
             "(--at WHERE ...)... -- PROG [ARGS...]",
    .description =
        "WHERE is FUNCTION, FUNCTION+OFFSET, FUNCTION%return, FILE:LINE, *ADDRESS or "
        "usdt:PROVIDER:NAME. A function may have * and ?, and "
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
