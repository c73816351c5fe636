#include "stub/dap/debuggee.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "stub/dap/breakpoints.h"
#include "stub/dap/forks.h"
#include "stub/dap/memory.h"
#include "stub/dap/progress.h"
#include "stub/dap/run.h"
#include "stub/dap/sources.h"
#include "stub/dap/stack.h"

struct output_request {
    struct link *link;
    int fds[3];
};

static struct error *open_output(struct bridge *bridge UNUSED, void *argument)
{
    struct output_request *request = argument;
    return program_output_open(request->link, request->fds);
}

static struct error *flush_output(struct bridge *bridge UNUSED, void *output)
{
    program_output_flush(output);
    return NULL;
}

static struct error *close_output(struct bridge *bridge UNUSED, void *output)
{
    program_output_close(output);
    return NULL;
}

void debuggee_flush_output(struct editor *editor)
{
    error_free(bridge_call(editor->session->bridge, flush_output, &editor->link->output));
}

static void leave_program(struct editor *editor)
{
    step_free(TAKE(editor->step));
    stacks_forget(editor);
    breakpoints_disarm(editor);
    editor->rehearsal.done = REHEARSE_NOTHING;
}

void debuggee_close(struct editor *editor)
{
    leave_program(editor);
    session_close_program(TAKE(editor->program));
    threads_forget(editor);
    sources_forget(editor);
    modules_announce(editor);
    terminal_set_program(editor->terminal, 0);
    error_free(bridge_call(editor->session->bridge,
                           editor->awaits_children ? flush_output : close_output,
                           &editor->link->output));
    editor->state = STATE_NO_PROGRAM;
    if (editor->link->is_for_child)
        forks_check_end(editor->server);
}

static struct error *end_process(struct editor *editor, pid_t pid, bool kills)
{
    if (kills && editor->configuration->only_runs) /* It is no longer traced, but still a child. */
        kill(pid, SIGKILL);
    AUTO_ERROR struct error *refusal = kills ? session_kill(editor->session, pid) : NULL;
    if (refusal && refusal->kind != ERROR_CANCELLED)
        dap_say(editor, "Detaching instead: %s", refusal->message);
    return refusal || !kills ? session_detach(editor->session, pid) : NULL;
}

struct error *debuggee_end(struct editor *editor, bool kills)
{
    if (!editor->link->is_for_child)
        forks_end(editor->server, kills);
    leave_program(editor);
    struct error *error =
        editor_has_process(editor) ? end_process(editor, editor->program->pid, kills) : NULL;
    debuggee_close(editor);
    return error;
}

/* A launched program ends with its editor, which had its output. */
void debuggee_abandon(struct editor *editor, bool may_keep)
{
    bool was_launched = editor->configuration && editor->configuration->kind == START_LAUNCH;
    leave_program(editor);
    if (!editor->link->is_for_child) {
        forks_end(editor->server, was_launched);
        session_reset_client(editor->session);
    }
    if (may_keep && editor_has_process(editor) && !was_launched && editor->state != STATE_RUNNING) {
        editor->server->kept_pid = editor->program->pid;
        debuggee_close(editor);
    }
    error_free(debuggee_end(editor, was_launched));
}

struct error *debuggee_follow_exec(struct editor *editor)
{
    leave_program(editor);
    struct program *program;
    TRY(session_bind(editor->session, editor->program->pid, PROGRAM_STOPPED, &program));
    editor->program = program;
    TRY(program_load(program));
    return breakpoints_arm(editor);
}

static void announce_start(struct editor *editor)
{
    struct modules *modules = editor->program->modules;
    json_t *body =
        json_pack("{s:s, s:i, s:s}", "name", "", "systemProcessId", editor->program->pid,
                  "startMethod", editor->configuration->kind == START_LAUNCH ? "launch" : "attach");
    if (modules_count(modules) > 0)
        json_set_text(body, "name", module_path(modules_at(modules, 0)));
    dap_send_event(editor, "process", body);
    if (!editor->is_configured)
        dap_send_event(editor, "initialized", NULL);
}

static struct error *open_input(const struct configuration *configuration, int *fd)
{
    const char *path = configuration->input_path, *directory = configuration->launch.directory;
    AUTO_FREE char *whole =
        *path == '/' || !directory ? xstrdup(path) : xasprintf("%s/%s", directory, path);
    cleanup_close(fd);
    *fd = open(whole, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY); /* A FIFO would wait. */
    if (*fd < 0 || fcntl(*fd, F_SETFL, 0) != 0)
        return error_system(errno, "'stdin' names %s", whole);
    return NULL;
}

static struct error *open_streams(struct editor *editor, struct output_request *request)
{
    const struct configuration *configuration = editor->configuration;
    if (configuration->terminal_kind && editor_supports(editor, "supportsRunInTerminalRequest")) {
        TRY(terminal_borrow(editor));
        terminal_copy_fds(editor->terminal, request->fds);
    } else {
        if (configuration->terminal_kind)
            dap_say(editor, "warning: this editor opens no terminals, so the program writes here");
        TRY(bridge_call(editor->session->bridge, open_output, request));
    }
    return configuration->input_path ? open_input(configuration, &request->fds[STDIN_FILENO])
                                     : NULL;
}

static struct error *launch(struct editor *editor)
{
    struct output_request output = { editor->link, { -1, -1, -1 } };
    struct launch launch = editor->configuration->launch;
    launch.standard_fds = output.fds;
    struct error *error =
        open_streams(editor, &output) ?: session_launch(editor->session, &launch, &editor->program);
    for (size_t i = 0; i < COUNT_OF(output.fds); i++)
        cleanup_close(&output.fds[i]);
    if (!error)
        terminal_set_program(editor->terminal, editor->program->pid);
    return error;
}

static struct error *open_program(struct editor *editor)
{
    const struct configuration *configuration = editor->configuration;
    struct session *session = editor->session;
    if (editor->link->is_for_child)
        TRY(forks_claim(editor));
    else if (configuration->kind == START_CORE)
        TRY(program_open_core(session, configuration->core, configuration->launch.program,
                              &editor->program));
    else if (configuration->kind == START_LAUNCH)
        TRY(launch(editor));
    else
        TRY(session_attach(session, configuration->pid, &editor->program));
    run_take_program(editor);
    if (!editor_has_process(editor))
        return NULL;
    TRY(program_load(editor->program));
    return configuration->only_runs ? NULL : breakpoints_arm(editor);
}

/* A process that was kept stopped for this editor goes on if the editor wants another. */
static void claim_kept_process(struct editor *editor)
{
    pid_t pid = editor->server->kept_pid;
    editor->server->kept_pid = 0;
    if (pid && pid == editor->configuration->pid)
        editor->configuration->stops_on_entry = true;
    else if (pid)
        error_free(session_detach(editor->session, pid));
}

static struct error *add_natvis_files(struct editor *editor)
{
    ARRAY_EACH(const char *, path, &editor->configuration->natvis_files) {
        AUTO_FREE char *warning = NULL;
        TRY(error_wrap(natvis_add_file(&editor->session->natvis, *path, &warning),
                       "in 'visualizerFile'"));
        if (warning)
            dap_say(editor, "warning: %s", warning);
    }
    return NULL;
}

struct error *debuggee_start(struct editor *editor)
{
    TRY(add_natvis_files(editor));
    if (!editor->link->is_for_child) {
        claim_kept_process(editor);
        editor->configuration->search.progress = progress_follow(editor);
        session_set_search(editor->session, &editor->configuration->search);
    }
    struct error *error = open_program(editor);
    if (error) {
        error_free(debuggee_end(editor, editor->configuration->kind == START_LAUNCH));
        return error;
    }
    announce_start(editor);
    run_begin(editor);
    return NULL;
}
