#include "stub/session/session.h"

#include "base/alloc.h"
#include "dwarf/file/debug_file.h"
#include "stub/session/busy_sites.h"

struct server_session {
    struct session session;
    struct bridge bridge;
    struct loop_task ending;
    bool has_ended;
};

static void init(struct session *session, struct bridge *bridge)
{
    *session = (struct session){ .bridge = bridge, .background_timer.expired = background_advance };
}

struct session *session_new(enum on_termination on_termination)
{
    struct session *session = NEW(struct session);
    init(session, loop_thread_open(on_termination));
    return session;
}

struct session *session_new_for_server(struct control *control)
{
    struct server_session *server = NEW(struct server_session);
    bridge_init(&server->bridge, control->loop);
    server->bridge.control = control;
    init(&server->session, &server->bridge);
    server->session.site_watcher.is_busy = busy_site_plan;
    control->site_watcher = &server->session.site_watcher;
    return &server->session;
}

struct error *session_post(struct session *session, struct loop_task *task)
{
    TRY(worker_start(session->bridge->worker));
    loop_post(session->bridge->worker->loop, task);
    return NULL;
}

void session_close_program(struct program *program)
{
    if (!program)
        return;
    program_let_go(program);
    hook_remove(&program->loader);
    probes_leave(program);
    presence_free(program);
    program_free(program);
}

void session_clear(struct session *session)
{
    for (struct probe *probe; (probe = session->probes);) {
        probe_remove(probe);
        if (probe->ops->release)
            probe->ops->release(probe);
    }
    while (session->programs)
        session_close_program(session->programs);
}

static void close_files(struct session *session)
{
    background_stop(session);
    while (session->programs)
        session_close_program(session->programs);
    debug_files_release(TAKE(session->files));
}

void session_free(struct session *session)
{
    if (!session)
        return;
    session_clear(session);
    close_files(session);
    natvis_set_free(&session->natvis);
    loop_thread_close();
    free(session);
}

static struct error *do_nothing(struct bridge *bridge UNUSED, void *argument UNUSED)
{
    return NULL;
}

/* The call makes sure that the loop has got as far as cancelling. */
void session_outlast_cancellation(struct session *session)
{
    struct worker *worker = session->bridge->worker;
    error_free(bridge_call(session->bridge, do_nothing, NULL));
    while (worker->cancellations > 0)
        worker_turn(worker);
    error_free(slow_work_end());
    slow_work_begin(&worker->work);
}

static void note_end(struct loop_task *task)
{
    CONTAINER_OF(task, struct server_session, ending)->has_ended = true;
}

static void end_on_worker(struct loop_task *task)
{
    struct session *session = &CONTAINER_OF(task, struct server_session, ending)->session;
    session_clear(session);
    close_files(session);
    natvis_set_free(&session->natvis);
    task->run = note_end;
    loop_post(session->bridge->loop, task);
}

void session_end_for_server(struct session *session)
{
    if (!session)
        return;
    AUTO_FREE struct server_session *server = CONTAINER_OF(session, struct server_session, session);
    struct bridge *bridge = session->bridge;
    bridge->control->client = NULL;
    bridge->control->site_watcher = NULL;
    bridge_close(bridge);
    server->ending.run = end_on_worker;
    loop_post(bridge->worker->loop, &server->ending);
    while (bridge->worker->home != WORKER_WITHOUT_THREAD && !server->has_ended)
        loop_turn(bridge->loop);
    worker_free(bridge->worker);
}

static bool is_same_search(const struct file_search *first, const struct file_search *second)
{
    if (first->debug_dir_count != second->debug_dir_count ||
        strcmp(first->sysroot ?: "", second->sysroot ?: "") != 0)
        return false;
    for (size_t i = 0; i < first->debug_dir_count; i++) {
        if (strcmp(first->debug_dirs[i], second->debug_dirs[i]) != 0)
            return false;
    }
    return true;
}

void session_set_search(struct session *session, const struct file_search *search)
{
    if (session->files && (!search || is_same_search(debug_files_search(session->files), search)))
        return;
    close_files(session);
    session->files = debug_files_new(search ?: &(struct file_search){ 0 });
    session->files->natvis = &session->natvis;
}

static struct error *check_current(struct process *process UNUSED, void *argument UNUSED)
{
    return NULL;
}

struct error *session_bind(struct session *session, pid_t pid, enum program_state state,
                           struct program **bound)
{
    struct program *program, *next;
    DL_SEARCH_SCALAR(session->programs, *bound, pid, pid);
    if (*bound && !error_discard(program_call(*bound, check_current, NULL)))
        return NULL;
    TRY(program_open_traced(session, pid, state, bound));
    DL_FOREACH_SAFE(session->programs, program, next) {
        if (program != *bound && program->pid == pid) {
            (*bound)->is_new = true;
            (*bound)->is_child = program->is_child;
            (*bound)->was_attached = program->was_attached;
        }
        /* One whose events come here stays until its exit has been told. */
        if (program != *bound && (program->pid == pid || !session->ops) &&
            error_discard(program_call(program, check_current, NULL)))
            session_close_program(program);
    }
    return NULL;
}
