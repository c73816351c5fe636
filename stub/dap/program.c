#include "stub/dap/program.h"

#include "base/alloc.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/units.h"
#include "stub/dap/breakpoints.h"
#include "stub/dap/run.h"
#include "stub/dap/stack.h"

/* Reads the debug information of a process before it is attached, so that it never waits for that.
 * The job owns all that it uses, since its session may go first. */
struct preparation {
    struct job job;
    struct dap_server *server;
    struct dap_session *session; /* NULL once it has gone. */
    struct configuration *configuration;
    struct target *target;
};

static void close_target(struct dap_session *session)
{
    step_free(TAKE(session->step));
    stacks_forget(session);
    breakpoints_disarm(session);
    placer_stop(&session->placer);
    target_free(TAKE(session->target));
}

void program_close(struct dap_session *session)
{
    close_target(session);
    threads_forget(session);
    program_output_close(&session->output);
    session->state = STATE_NO_PROGRAM;
    session->pid = 0;
}

void program_abandon(struct dap_session *session)
{
    if (session->preparation)
        session->preparation->session = NULL;
    control_replace_operation(session->control, &session->operation, &session->server->orphaned);
    program_close(session);
}

void program_end(struct dap_session *session, bool kills,
                 void (*done)(struct operation *, struct process *, struct error *))
{
    struct process *process = dap_process(session);
    close_target(session);
    session->state = STATE_NO_PROGRAM;
    session->request.is_deferred = true;
    session->operation.done = done;
    if (!process) {
        control_discard_exit(session->control, session->pid);
        done(&session->operation, NULL, NULL);
        return;
    }
    AUTO_ERROR struct error *refusal = kills ? process_kill(process, &session->operation) : NULL;
    if (refusal)
        dap_say(session, "Detaching instead: %s", refusal->message);
    if (refusal || !kills)
        process_detach(process, &session->operation);
}

static void on_libraries_loaded(struct placer *placer)
{
    breakpoints_announce(CONTAINER_OF(placer, struct dap_session, placer));
}

static struct error *open_process(struct dap_session *session, struct process *process)
{
    TRY(session->target
            ? target_bind_process(session->target, process)
            : target_for_process(process, &session->configuration->search, &session->target));
    session->placer.loaded = on_libraries_loaded;
    placer_start(&session->placer, process, session->target);
    TRY(placer_update(&session->placer));
    breakpoints_arm(session);
    return NULL;
}

struct error *program_follow_exec(struct dap_session *session, struct process *process)
{
    close_target(session);
    return open_process(session, process);
}

static void announce_start(struct dap_session *session)
{
    struct modules *modules = session->target->modules;
    json_t *body = json_pack("{s:s, s:i, s:s}", "name", "", "systemProcessId", session->target->pid,
                             "startMethod",
                             session->configuration->kind == START_LAUNCH ? "launch" : "attach");
    if (modules_count(modules) > 0)
        json_set_text(body, "name", module_path(modules_at(modules, 0)));
    dap_send_event(session, "process", body);
    if (!session->is_configured)
        dap_send_event(session, "initialized", NULL);
    run_begin(session);
}

static void on_started(struct operation *operation, struct process *process, struct error *error)
{
    struct dap_session *session = CONTAINER_OF(operation, struct dap_session, operation);
    if (process) {
        session->pid = process->pid;
        error = open_process(session, process);
    }
    if (error)
        program_close(session);
    else
        announce_start(session);
    if (error && process)
        session->server->orphaned.done(&session->server->orphaned, process, NULL);
    dap_respond(session, error);
}

static struct error *launch(struct dap_session *session)
{
    int fds[3];
    struct launch launch = session->configuration->launch;
    launch.standard_fds = fds;
    struct error *error = program_output_open(session, fds)
                              ?: control_launch(session->control, &launch, &session->operation);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        cleanup_close(&fds[i]);
    if (error)
        program_close(session);
    return error;
}

static void read_debug_information(struct job *job)
{
    struct preparation *preparation = CONTAINER_OF(job, struct preparation, job);
    const struct configuration *configuration = preparation->configuration;
    preparation->target = target_before_attach(configuration->pid, &configuration->search);
    struct modules *modules = preparation->target->modules;
    for (size_t i = 0; i < modules_count(modules); i++) {
        struct module *module = modules_at(modules, i);
        struct line_table table;
        symbol_at(module, module_start(module));
        for (struct unit_cursor at = { .module = module }; unit_next(&at);)
            line_table_open(module, &at.die, &table);
    }
}

static void attach(struct dap_session *session)
{
    pid_t pid = session->configuration->pid;
    struct process *kept = control_find_process(session->control, pid);
    session->server->kept_pid = 0;
    session->configuration->stops_on_entry |= kept != NULL;
    struct error *error = kept ? NULL : control_attach(session->control, pid, &session->operation);
    if (kept || error)
        on_started(&session->operation, kept, error);
}

static void on_prepared(struct job *job)
{
    AUTO_FREE struct preparation *preparation = CONTAINER_OF(job, struct preparation, job);
    struct dap_session *session = preparation->session;
    preparation->server->job_count--;
    if (!session) {
        target_free(preparation->target);
        configuration_free(preparation->configuration);
        return;
    }
    session->preparation = NULL;
    session->configuration = preparation->configuration;
    session->target = preparation->target;
    attach(session);
}

static void prepare_attach(struct dap_session *session)
{
    session->preparation = NEW(struct preparation);
    *session->preparation = (struct preparation){
        .job = { .run = read_debug_information, .done = on_prepared },
        .server = session->server,
        .session = session,
        .configuration = TAKE(session->configuration),
    };
    session->server->job_count++;
    worker_submit(session->server->worker, &session->preparation->job);
}

static struct error *open_core(struct dap_session *session)
{
    const struct configuration *configuration = session->configuration;
    TRY(target_open_core(configuration->core, configuration->launch.program, &configuration->search,
                         &session->target));
    announce_start(session);
    return NULL;
}

/* A process that was kept stopped for this client goes on if the client wants another. */
static void release_kept_process(struct dap_session *session)
{
    pid_t pid = session->server->kept_pid;
    struct process *kept = pid ? control_find_process(session->control, pid) : NULL;
    control_discard_exit(session->control, pid);
    if (kept && session->configuration->pid != pid)
        process_detach(kept, NULL);
}

struct error *program_start(struct dap_session *session)
{
    enum start_kind kind = session->configuration->kind;
    release_kept_process(session);
    session->operation.done = on_started;
    session->request.is_deferred = true;
    if (kind == START_ATTACH) {
        prepare_attach(session);
        return NULL;
    }
    TRY(kind == START_LAUNCH ? launch(session) : open_core(session));
    if (kind == START_CORE)
        dap_respond(session, NULL);
    return NULL;
}
