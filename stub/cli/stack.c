/* `dwstub stack` and `monitor stack`. */
#include "base/clock.h"
#include "base/signals.h"
#include "stub/cli/groups.h"
#include "stub/cli/open.h"
#include "stub/present/json.h"
#include "stub/session/session.h"

struct settings {
    struct backtrace_style style;
    pid_t tid;
    bool group, folded, hold;
};

struct report {
    const struct settings *settings;
    struct program *program;
    struct output *output;
    struct evaluator evaluator;
    struct snapshot_thread *threads;
    size_t thread_count;
    size_t shown;
};

static void add_thread_text(struct output *output, struct snapshot_thread *thread)
{
    buffer_printf(&output->text, "%d", thread->tid);
    if (thread->name) {
        buffer_add_text(&output->text, " \"");
        output_add_styled(output, STYLE_HEADING, thread->name);
        buffer_add_char(&output->text, '"');
    }
    AUTO_FREE char *signal = thread->signal ? signal_name(thread->signal) : NULL;
    if (signal)
        buffer_printf(&output->text, " (%s)", signal);
}

static void add_heading(struct report *report, struct snapshot_thread *const *threads, size_t count)
{
    struct buffer *text = &report->output->text;
    buffer_add_text(text, report->shown ? "\n" : "");
    if (report->settings->group)
        buffer_printf(text, "%zu thread%s: ", count, count == 1 ? "" : "s");
    else
        buffer_add_text(text, "Thread ");
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(text, i ? ", " : "");
        add_thread_text(report->output, threads[i]);
    }
    if (count > 1 && report->settings->style.locals)
        buffer_printf(text, "; with the variables of %d", threads[0]->tid);
    buffer_add_text(text, report->settings->group ? "\n" : ":\n");
}

static void write_thread(struct buffer *out, struct snapshot_thread *thread)
{
    json_write_number(out, "tid", (uint32_t)thread->tid);
    json_write_text(out, "name", thread->name);
    json_write_text(out, "unavailable", thread->unavailable);
    if (thread->signal)
        json_write_number(out, "signal", (uint32_t)thread->signal);
}

static void write_group(struct buffer *out, struct snapshot_thread *const *threads, size_t count)
{
    json_write_number(out, "count", count);
    json_write_open(out, "threads", '[');
    for (size_t i = 0; i < count; i++) {
        json_write_open(out, NULL, '{');
        write_thread(out, threads[i]);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

/* Shows the stack that `threads` share. */
static struct error *show_stack(struct report *report, struct snapshot_thread *const *threads,
                                size_t count)
{
    struct output *output = report->output;
    const struct backtrace_style *style = &report->settings->style;
    AUTO_STACK struct stack *stack = program_stack(report->program, threads[0]);
    if (output->json) {
        buffer_add_text(&output->text, report->shown ? ",{" : "{");
        if (report->settings->group)
            write_group(&output->text, threads, count);
        else
            write_thread(&output->text, threads[0]);
        backtrace_write_json(&output->text, &report->evaluator, stack, style);
        buffer_add_char(&output->text, '}');
    } else {
        add_heading(report, threads, count);
        backtrace_add_text(output, &report->evaluator, stack, style);
    }
    report->shown++;
    /* A slow reader must not keep a process stopped. */
    return report->settings->hold ? NULL : output_flush(output);
}

static struct error *show_groups(struct report *report)
{
    const struct settings *settings = report->settings;
    CLEANUP(groups_free) struct thread_group *groups = NULL;
    for (size_t i = 0; i < report->thread_count; i++) {
        AUTO_STACK struct stack *stack = program_stack(report->program, &report->threads[i]);
        AUTO_BUFFER struct buffer key = { 0 };
        (settings->folded ? stack_key_folded : stack_key_of_addresses)(&key, stack,
                                                                       &settings->style);
        groups_add(&groups, key.data, &report->threads[i]);
    }
    groups_sort(&groups);
    for (const struct thread_group *group = groups; group; group = group->hh.next) {
        size_t count = utarray_len(&group->threads);
        if (settings->folded)
            buffer_printf(&report->output->text, "%s %zu\n", group->key, count);
        else
            TRY(show_stack(report, ARRAY_AT(struct snapshot_thread *, &group->threads, 0), count));
    }
    return NULL;
}

static struct error *show_stacks(struct report *report)
{
    if (report->settings->group || report->settings->folded)
        return show_groups(report);
    for (size_t i = 0; i < report->thread_count; i++)
        TRY(show_stack(report, &(struct snapshot_thread *){ &report->threads[i] }, 1));
    return NULL;
}

/* The document is written as it is made, since it can be far larger than anything else. */
static struct error *show_json(struct report *report)
{
    const struct program *program = report->program;
    struct buffer *text = &report->output->text;
    json_write_document(text);
    json_write_number(text, "pid", (uint32_t)program->pid);
    json_write_text(text, "arch", program->view->arch->name);
    json_write_open(text, report->settings->group ? "groups" : "threads", '[');
    TRY(show_stacks(report));
    buffer_add_char(text, ']');
    uint64_t pause_ns;
    if (program_pause_ns(program, &pause_ns))
        json_write_number(text, "pause_us", pause_ns / NS_PER_US);
    buffer_add_text(text, "}\n");
    return NULL;
}

static struct error *check_settings(const struct settings *settings, bool json)
{
    const char *other = settings->group          ? "--group"
                        : settings->style.locals ? "--locals"
                        : json                   ? "--json"
                                                 : NULL;
    if (settings->folded && other)
        return error_new(ERROR_USAGE, "give --folded or %s, not both", other);
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    TRY(check_settings(settings, invocation->output.json));
    TRY(invocation_open_program(invocation));
    struct program *program = invocation->program;
    TRY(program_look(program, settings->tid, settings->hold ? HOLD_ALL : HOLD_NONE));
    struct snapshot_thread *chosen;
    TRY(program_find_thread(program, settings->tid, &chosen));

    struct report report = {
        .settings = settings,
        .program = program,
        .output = &invocation->output,
        .threads = chosen,
        .thread_count = settings->tid ? 1 : utarray_len(&program->snapshot.threads),
    };
    evaluator_init(&report.evaluator, program->view, program->modules);
    struct error *error = invocation->output.json ? show_json(&report) : show_stacks(&report);
    evaluator_free(&report.evaluator);
    output_module_warnings(&invocation->output, program->modules);
    return error;
}

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct option_row options[] = {
    { "locals", NULL, "Show each frame's arguments and local variables.", option_set_true,
      FIELD(style.locals) },
    { "thread", "TID", "Show this thread alone.", option_set_id, FIELD(tid) },
    { "max-frames", "N", "Show at most N frames of each stack.", option_set_count,
      FIELD(style.max_frames) },
    { "group", NULL, "Merge threads that have the same stack, largest group first.",
      option_set_true, FIELD(group) },
    { "folded", NULL, "Print each distinct stack on one line, for flame-graph tools.",
      option_set_true, FIELD(folded) },
    { "hold", NULL, "Keep the process stopped until all has been read, so that nothing is live.",
      option_set_true, FIELD(hold) },
    { 0 },
};

static const struct command_example examples[] = {
    { "stack -p 812", "Show what every thread is doing." },
    { "stack -p 812 --group", "See where many threads wait together." },
    { "stack --core core.812 --locals", "Show the variables at a crash." },
    { 0 },
};

const struct command stack_command = {
    .name = "stack",
    .summary = "Show every thread's frames.",
    .usage = "TARGET [--locals] [--thread TID] [--max-frames N] [--group | --folded] [--hold]",
    .description = "A running process is stopped only while its registers and stacks are copied. "
                   "Whatever is read after it has resumed is marked live.",
    .options = options,
    .examples = examples,
    .flags = COMMAND_INSPECTS | COMMAND_TAKES_TARGET,
    .settings_size = sizeof(struct settings),
    .run = run,
};
