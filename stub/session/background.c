#include "stub/session/background.h"

#include "base/alloc.h"
#include "stub/session/probe.h"

/* Goes to a background thread, and back to the worker. */
struct reading {
    struct loop_task task;
    struct loop *home;
    struct session *session; /* NULL once it has been given up. */
    bool is_back;
    struct reading *prev, *next;

    struct download *download; /* Or else the rest. */

    pid_t pid;
    struct debug_files *files; /* Its own, since a store is for one thread. */
    UT_array wheres;           /* struct where */
    UT_array modules;          /* uint64_t: where each starts */
    char *first_path;
    struct hit *hit; /* NULL for a rehearsal. */
};

static void come_back(struct loop_task *task)
{
    struct reading *reading = CONTAINER_OF(task, struct reading, task);
    reading->is_back = true;
    if (reading->session)
        background_advance(&reading->session->background_timer);
    else
        free(reading);
}

/* What is found is dropped: the files' indexes are what takes the time. */
static void search(const struct reading *reading)
{
    struct session own = { .files = reading->files };
    struct program *program = program_open_untraced(&own, reading->pid);
    ARRAY_EACH(const uint64_t, start, &reading->modules) {
        struct module *module = modules_find(program->modules, *start);
        ARRAY_EACH(const struct where, where, &reading->wheres) {
            AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place);
            if (module)
                error_free(where_resolve_in(where, program->modules, module, &places));
        }
    }
    program_free(program);
}

static void read_files(struct loop_task *task)
{
    struct reading *reading = CONTAINER_OF(task, struct reading, task);
    if (reading->download)
        download_fetch(reading->download, NULL);
    else
        search(reading);
    task->run = come_back;
    loop_post(reading->home, task);
}

/* Without a thread it comes back undone, and the worker has to do without or do it itself. */
static void start(struct session *session, struct worker **thread, struct reading reading)
{
    struct reading *copy = xmemdup(&reading, sizeof reading, sizeof reading);
    copy->session = session;
    copy->home = session->bridge->worker->loop;
    DL_APPEND(session->readings, copy);
    if (!*thread) {
        *thread = worker_new();
        (*thread)->work.local_only = !reading.download;
    }
    bool has_thread = !error_discard(worker_start(*thread));
    copy->task.run = has_thread ? read_files : come_back;
    if (!has_thread && copy->download)
        copy->download->is_answered = true;
    loop_post(has_thread ? (*thread)->loop : copy->home, &copy->task);
}

static struct reading new_search(const struct program *program, struct hit *hit)
{
    struct file_search places = *debug_files_search(program->session->files);
    places.progress = NULL;
    return (struct reading){ .pid = program->pid,
                             .files = debug_files_new(&places),
                             .wheres = ARRAY_OF(struct where),
                             .modules = ARRAY_OF(uint64_t),
                             .hit = hit };
}

void background_rehearse(struct program *program, const struct where *where)
{
    struct reading reading = new_search(program, NULL);
    struct where copy = where_copy(where);
    utarray_push_back(&reading.wheres, &copy);
    for (size_t i = 0; i < modules_count(program->modules); i++)
        utarray_push_back(&reading.modules,
                          &(uint64_t){ module_start(modules_at(program->modules, i)) });
    start(program->session, &program->session->searcher, reading);
}

static bool is_rehearsal(const struct reading *reading)
{
    return !reading->download && !reading->hit;
}

bool background_is_rehearsing(const struct session *session)
{
    const struct reading *reading = session->readings;
    while (reading && !is_rehearsal(reading))
        reading = reading->next;
    return reading;
}

void background_search(struct program *program, struct hit *hit)
{
    struct session *session = program->session;
    struct reading reading = new_search(program, hit);
    for (const struct probe *probe = session->probes; probe; probe = probe->next) {
        struct where copy = where_copy(&probe->where);
        if (copy.text)
            utarray_push_back(&reading.wheres, &copy);
    }
    probes_skip_new_modules(program, &reading.modules);
    const uint64_t *first = utarray_front(&reading.modules);
    reading.first_path = xstrdup(first ? module_path(modules_find(program->modules, *first)) : "");
    hit->is_kept = true;
    start(session, &session->searcher, reading);
}

static void report_missed(const struct session *session, const char *path)
{
    AUTO_FREE char *what =
        xasprintf("any hits in %s were not seen: it had not been searched yet", path);
    for (struct probe *probe = session->probes; probe; probe = probe->next) {
        if (probe->where.text && probe->ops->missed)
            probe->ops->missed(probe, what);
    }
}

void background_report_unsearched(const struct session *session)
{
    for (const struct reading *reading = session->readings; reading; reading = reading->next) {
        if (reading->hit && reading->hit->has_run_on)
            report_missed(session, reading->first_path);
    }
}

static void end_reading(struct session *session, struct reading *reading)
{
    DL_DELETE(session->readings, reading);
    if (reading->hit)
        hook_release(reading->hit);
    debug_files_release(reading->files);
    ARRAY_EACH(struct where, where, &reading->wheres)
        where_free(where);
    array_free(&reading->wheres);
    array_free(&reading->modules);
    free(reading->first_path);
    reading->session = NULL;
    if (reading->is_back)
        free(reading);
}

/* False if the program, or one of the modules, has gone meanwhile. */
static bool use_search(struct session *session, const struct reading *reading)
{
    struct program *program;
    DL_SEARCH_SCALAR(session->programs, program, pid, reading->pid);
    bool is_all_there = program && !error_discard(program_update(program));
    ARRAY_EACH(const uint64_t, start, &reading->modules) {
        struct module *module = program ? modules_find(program->modules, *start) : NULL;
        is_all_there &= module != NULL;
        if (module)
            module_outdate(module);
    }
    debug_files_adopt(session->files, reading->files);
    return is_all_there;
}

static void use_reading(struct session *session, struct reading *reading)
{
    session_begin_work(session, true);
    bool has_news =
        !reading->download || debug_files_finish_download(session->files, reading->download);
    bool is_in_time = reading->download || use_search(session, reading);
    for (struct program *program = session->programs; has_news && program;
         program = program->next) {
        if (program->known_modules && !error_discard(program_update(program)))
            probes_tell_failure(program, probes_arm(program, reading->hit));
        else
            is_in_time &= program->pid != reading->pid;
    }
    if (!is_in_time && reading->hit->has_run_on)
        report_missed(session, reading->first_path);
    end_reading(session, reading);
}

/* The frames of a stopped program may point into a module that would be replaced. */
static bool has_stopped_program(const struct session *session)
{
    const struct program *program;
    DL_SEARCH_SCALAR(session->programs, program, state, PROGRAM_STOPPED);
    return program;
}

void background_advance(struct loop_timer *timer)
{
    struct session *session = CONTAINER_OF(timer, struct session, background_timer);
    struct reading *reading, *next;
    DL_FOREACH_SAFE(session->readings, reading, next) {
        if (reading->is_back && is_rehearsal(reading))
            end_reading(session, reading);
        else if (reading->is_back && !has_stopped_program(session))
            use_reading(session, reading);
    }
    for (struct download *download; (download = debug_files_take_download(session->files));)
        start(session, &session->downloader, (struct reading){ .download = download });
}

static void stop_thread(struct worker *thread)
{
    if (thread)
        worker_cancel(thread);
    worker_free(thread);
}

void background_stop(struct session *session)
{
    loop_stop_timer(session->bridge->worker->loop, &session->background_timer);
    stop_thread(TAKE(session->downloader));
    stop_thread(TAKE(session->searcher));
    while (session->readings) {
        if (session->readings->download)
            debug_files_finish_download(session->files, session->readings->download);
        end_reading(session, session->readings);
    }
}
