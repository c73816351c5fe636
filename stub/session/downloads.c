#include "stub/session/downloads.h"

#include "base/alloc.h"
#include "stub/session/libraries.h"

/* Goes to the downloader, and back to the worker. */
struct fetch {
    struct loop_task task;
    struct loop *home;
    struct download *download;
    struct session *session; /* NULL once it has been given up. */
    bool is_back;
};

static void come_back(struct loop_task *task)
{
    struct fetch *fetch = CONTAINER_OF(task, struct fetch, task);
    fetch->is_back = true;
    if (fetch->session)
        downloads_advance(&fetch->session->download_timer);
    else
        free(fetch);
}

static void fetch_file(struct loop_task *task)
{
    struct fetch *fetch = CONTAINER_OF(task, struct fetch, task);
    download_fetch(fetch->download, NULL);
    task->run = come_back;
    loop_post(fetch->home, task);
}

static void start_next(struct session *session)
{
    struct download *download = debug_files_take_download(session->files);
    if (!download)
        return;
    session->downloader = session->downloader ?: worker_new();
    if (error_discard(worker_start(session->downloader))) {
        debug_files_finish_download(session->files, download);
        return;
    }
    session->fetch = NEW(struct fetch);
    *session->fetch = (struct fetch){
        { .run = fetch_file }, session->bridge->worker->loop, download, .session = session
    };
    loop_post(session->downloader->loop, &session->fetch->task);
}

/* A new file replaces its module, which the frames of a stopped program may point into. */
static bool has_stopped_program(const struct session *session)
{
    const struct program *program;
    DL_SEARCH_SCALAR(session->programs, program, state, PROGRAM_STOPPED);
    return program;
}

static void use_download(struct session *session)
{
    AUTO_FREE struct fetch *fetch = TAKE(session->fetch);
    if (!debug_files_finish_download(session->files, fetch->download))
        return;
    session_begin_work(session, true);
    for (struct program *program = session->programs; program; program = program->next) {
        if (hook_is_inserted(&program->loader) || program->known_modules)
            error_free(program_arm(program));
    }
}

void downloads_advance(struct loop_timer *timer)
{
    struct session *session = CONTAINER_OF(timer, struct session, download_timer);
    if (session->fetch && session->fetch->is_back && !has_stopped_program(session))
        use_download(session);
    if (!session->fetch && session->files)
        start_next(session);
}

void downloads_stop(struct session *session)
{
    loop_stop_timer(session->bridge->worker->loop, &session->download_timer);
    if (session->downloader)
        worker_cancel(session->downloader);
    worker_free(TAKE(session->downloader));
    struct fetch *fetch = TAKE(session->fetch);
    if (!fetch)
        return;
    debug_files_finish_download(session->files, fetch->download);
    fetch->session = NULL;
    if (fetch->is_back)
        free(fetch);
}
