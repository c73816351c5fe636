/* `dwstub stack` and `monitor stack`. */
#include "base/alloc.h"
#include "stub/cli/open.h"
#include "stub/cli/stack_report.h"
#include "stub/session/save.h"
#include "stub/session/session.h"

struct settings {
    struct backtrace_style style;
    pid_t tid;
    bool group, folded, hold;
    const char *save_path;
};

static struct error *check_settings(const struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const char *other = settings->group           ? "--group"
                        : settings->style.locals  ? "--locals"
                        : invocation->output.json ? "--json"
                                                  : NULL;
    if (settings->folded && other)
        return error_new(ERROR_USAGE, "give --folded or %s, not both", other);
    if (settings->save_path && (invocation->core || invocation->from_monitor))
        return error_new(ERROR_USAGE, "--save goes only with -p or --name");
    return settings->save_path ? save_check_path(settings->save_path) : NULL;
}

static struct error *save(const struct invocation *invocation, const char *path)
{
    AUTO_FREE char *numbered = xasprintf("%s.%d", path, invocation->pid);
    return program_save(invocation->program, stack_report_read_all,
                        invocation_is_plural(invocation) ? numbered : path);
}

static struct error *show_program(struct invocation *invocation, void *context)
{
    const struct settings *settings = invocation->settings;
    struct stack_report *report = context;
    struct program *program = invocation->program;
    TRY(program_look(program, settings->tid, settings->hold ? HOLD_ALL : HOLD_NONE));
    struct snapshot_thread *first;
    TRY(program_find_thread(program, settings->tid, &first));
    if (settings->save_path)
        TRY(save(invocation, settings->save_path));
    report->names_processes = invocation_is_plural(invocation);
    struct error *error = stack_report_add(report, program, first, settings->tid);
    output_module_warnings(&invocation->output, program->modules);
    return error;
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    TRY(check_settings(invocation));
    CLEANUP(stack_report_free)
    struct stack_report report = {
        .output = &invocation->output,
        .style = settings->style,
        .layout = settings->folded  ? STACKS_FOLDED
                  : settings->group ? STACKS_GROUPED
                                    : STACKS_APART,
        .is_held = settings->hold,
    };
    TRY(invocation_each_program(invocation, show_program, &report));
    stack_report_finish(&report);
    return NULL;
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
    { "save", "FILE",
      "Also write a small core file, for --core or gdb. With several processes, FILE.PID.",
      option_set_text, FIELD(save_path) },
    { 0 },
};

static const struct command_example examples[] = {
    { "stack -p 812", "Show what every thread is doing." },
    { "stack --name nginx --group", "See where many threads and processes wait together." },
    { "stack 812 --save hang.core", "Keep the moment, to look at where the symbols are." },
    { "stack --core core.812 --locals", "Show the variables at a crash." },
    { 0 },
};

const struct command stack_command = {
    .name = "stack",
    .summary = "Show every thread's frames, and what it waits for.",
    .usage = "TARGET [--locals] [--thread TID] [--max-frames N] [--group | --folded] [--hold] "
             "[--save FILE]",
    .description = "A running process is stopped only while its registers and stacks are copied. "
                   "Whatever is read after it has resumed is marked live. A PID needs no -p.",
    .options = options,
    .examples = examples,
    .flags = COMMAND_INSPECTS | COMMAND_SHOWS_VALUES | COMMAND_TAKES_TARGET | COMMAND_TAKES_PID,
    .settings_size = sizeof(struct settings),
    .run = run,
};
