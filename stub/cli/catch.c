/* `dwstub catch`. */
#include "stub/cli/stack_report.h"
#include "stub/cli/watching.h"
#include "stub/session/crash.h"
#include "stub/session/save.h"
#include "stub/session/session.h"

struct settings {
    struct backtrace_style style;
    const char *save_path;
};

/* The report comes even if the file cannot be written. Whoever would restart the process waits
 * meanwhile, so nothing is downloaded. */
static struct error *report_crash(struct invocation *invocation, struct program *program,
                                  struct snapshot_thread *crashed)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(stack_report_free)
    struct stack_report report = {
        .output = &invocation->output,
        .style = settings->style,
        .names_processes = process_choice_is_plural(&invocation->processes),
        .is_held = true,
    };
    TRY(stack_report_add(&report, program, crashed, false));
    output_module_warnings(&invocation->output, program->modules);
    struct error *cancelled = slow_work_check();
    if (cancelled)
        buffer_truncate(&invocation->output.text, 0);
    TRY(cancelled);
    return settings->save_path ? program_save(program, stack_report_read_all, settings->save_path)
                               : NULL;
}

static struct error *await_crash(struct invocation *invocation, struct crash_watch *watch)
{
    struct worker *worker = invocation->session->bridge->worker;
    worker->work.local_only = true;
    for (; watching_goes_on(&watch->vigil); worker_turn(worker)) {
        struct snapshot_thread *crashed;
        invocation->program = crash_watch_take(watch, &crashed);
        if (invocation->program) {
            invocation->exit_status = EXIT_SUCCESS;
            return report_crash(invocation, invocation->program, crashed);
        }
    }
    invocation->exit_status = EXIT_FAILURE;
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    if (settings->save_path)
        TRY(save_check_path(settings->save_path));
    TRY(invocation_open_session(invocation));
    struct crash_watch watch;
    crash_watch_init(&watch, invocation->session, invocation->processes.children);
    struct error *error =
        watching_begin(invocation, &watch.vigil, "Watching") ?: await_crash(invocation, &watch);
    session_close_program(TAKE(invocation->program));
    vigil_end(&watch.vigil);
    return watching_finish(invocation, &watch.vigil, error);
}

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct option_row options[] = {
    { "locals", NULL, "Show each frame's arguments and local variables.", option_set_true,
      FIELD(style.locals) },
    { "max-frames", "N", "Show at most N frames of each stack.", option_set_count,
      FIELD(style.max_frames) },
    { "save", "FILE", "Also write a small core file, for --core or gdb.", option_set_text,
      FIELD(save_path) },
    { 0 },
};

static const struct command_example examples[] = {
    { "catch -p 812 --locals", "Wait for a crash, and show the variables at it." },
    { "catch --name nginx --children --save crash.core", "Keep the first crash of any worker." },
    { "catch -- ./app input.txt", "Run a program, and show its stacks if it crashes." },
    { 0 },
};

const struct command catch_command = {
    .name = "catch",
    .summary = "Wait for a crash, and show every thread at it.",
    .usage = "(PROCESSES | -- PROG [ARGS...]) [--locals] [--max-frames N] [--save FILE]",
    .description =
        "After the report, the signal does what it would have done. A fault that the "
        "program handles and survives is no crash.\n"
        "The exit status is 0 after a crash, and 1 without one. With PROG, it is PROG's.",
    .options = options,
    .examples = examples,
    .flags = COMMAND_INSPECTS | COMMAND_SHOWS_VALUES | COMMAND_WATCHES | COMMAND_ENDS_ITSELF,
    .max_operands = ANY_NUMBER,
    .program_operand = 1,
    .settings_size = sizeof(struct settings),
    .run = run,
};
