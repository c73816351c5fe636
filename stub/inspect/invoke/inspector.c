#include "stub/inspect/invoke/inspector.h"

#include "base/alloc.h"
#include "base/arena.h"
#include "base/clock.h"
#include "stub/inspect/breakpoints/entry_log.h"
#include "stub/inspect/invoke/open.h"
#include "stub/inspect/target/live.h"

struct inspector {
    struct worker *worker;

    /* The worker thread's: the last command's target, and what it was made for. */
    struct live_target *live;
    uint64_t image_id;
    struct file_search search;
    struct arena search_text;
};

struct inspection {
    struct inspector *inspector;
    struct invocation *invocation;
    struct inspection_request request; /* Its process is of no use after the start. */
    struct snapshot_options options;
    pid_t pid;
    uint64_t image_id;

    struct pause pause;
    bool is_paused, was_stopped, is_submitted, is_abandoned;
    uint64_t start_ns, pause_ns;
    struct capture *capture;
    struct entry_log entry_log;
    struct job job;
    struct error *error;
};

struct inspector *inspector_new(struct worker *worker)
{
    struct inspector *inspector = NEW(struct inspector);
    inspector->worker = worker;
    return inspector;
}

static void drop_target(struct inspector *inspector)
{
    target_free(inspector->live ? &inspector->live->target : NULL);
    inspector->live = NULL;
    arena_free(&inspector->search_text);
}

void inspector_free(struct inspector *inspector)
{
    if (inspector)
        drop_target(inspector);
    free(inspector);
}

static bool same_search(const struct file_search *first, const struct file_search *second)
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

static struct file_search copy_search(struct arena *arena, const struct file_search *search)
{
    const char **dirs = (const char **)arena_alloc(arena, search->debug_dir_count * sizeof *dirs);
    for (size_t i = 0; i < search->debug_dir_count; i++)
        dirs[i] = arena_printf(arena, "%s", search->debug_dirs[i]);
    return (struct file_search){
        .sysroot = search->sysroot ? arena_printf(arena, "%s", search->sysroot) : NULL,
        .debug_dirs = dirs,
        .debug_dir_count = search->debug_dir_count,
    };
}

static struct live_target *target_for(struct inspection *inspection,
                                      const struct file_search *search)
{
    struct inspector *inspector = inspection->inspector;
    if (inspector->live && inspector->image_id == inspection->image_id &&
        same_search(&inspector->search, search))
        return inspector->live;
    drop_target(inspector);
    inspector->image_id = inspection->image_id;
    inspector->search = copy_search(&inspector->search_text, search);
    return inspector->live = live_target_new(inspection->pid, &inspector->search);
}

static struct error *run_command(struct inspection *inspection)
{
    if (!inspection->capture)
        return error_new(ERROR_NOT_FOUND, "process %d has exited", inspection->pid);
    struct file_search search;
    TRY(invocation_file_search(inspection->invocation, &search));
    struct live_target *live = target_for(inspection, &search);
    struct target *target = inspection->invocation->target = &live->target;
    live_target_set_capture(live, TAKE(inspection->capture));
    live->view.entry_records = &inspection->entry_log.records;
    target->default_tid = inspection->request.default_tid;
    target->was_paused = !inspection->was_stopped;
    target->pause_ns = inspection->pause_ns;
    target->held_since_ns = inspection->options.hold ? inspection->start_ns : 0;
    struct error *error = invocation_run(inspection->invocation);
    live_target_set_capture(live, NULL);
    return error;
}

static void run_job(struct job *job)
{
    struct inspection *inspection = CONTAINER_OF(job, struct inspection, job);
    inspection->error = run_command(inspection);
}

static void end_pause(struct inspection *inspection)
{
    if (inspection->is_paused)
        pause_end(&inspection->pause);
    inspection->is_paused = false;
}

static void free_inspection(struct inspection *inspection)
{
    capture_free(inspection->capture);
    entry_log_clear(&inspection->entry_log);
    error_free(inspection->error);
    invocation_free(inspection->invocation);
    free(inspection->invocation);
    free(inspection);
}

static void job_done(struct job *job)
{
    struct inspection *inspection = CONTAINER_OF(job, struct inspection, job);
    end_pause(inspection);
    if (job->cancelled)
        inspection->error = error_new(ERROR_NOT_FOUND, "dwstub is ending");
    if (!inspection->is_abandoned)
        inspection->request.done(inspection->request.context, inspection->invocation,
                                 TAKE(inspection->error));
    free_inspection(inspection);
}

static void paused(struct pause *pause)
{
    struct inspection *inspection = CONTAINER_OF(pause, struct inspection, pause);
    bool is_frozen = inspection->was_stopped || inspection->options.hold;
    if (pause->process) {
        inspection->image_id = pause->process->image_id;
        inspection->capture = capture_take(pause->process, inspection->options.only_tid, is_frozen);
    }
    entry_log_init(&inspection->entry_log);
    if (inspection->request.entry_log)
        entry_log_copy(&inspection->entry_log, inspection->request.entry_log);
    if (!is_frozen)
        end_pause(inspection);
    inspection->pause_ns = clock_ns(CLOCK_MONOTONIC) - inspection->start_ns;
    inspection->is_submitted = true;
    worker_submit(inspection->inspector->worker, &inspection->job);
}

static bool is_left_stopped(const struct process *process)
{
    FOR_EACH_THREAD(thread, process) {
        if (thread->resume.intent != INTENT_STOP)
            return false;
    }
    return true;
}

struct inspection *inspection_start(struct inspector *inspector, struct invocation *invocation,
                                    const struct inspection_request *request)
{
    const struct command *command = invocation->command;
    struct inspection *inspection = NEW(struct inspection);
    *inspection = (struct inspection){
        .inspector = inspector,
        .invocation = invocation,
        .request = *request,
        .pid = request->process->pid,
        .pause.ready = paused,
        .is_paused = true,
        .was_stopped = is_left_stopped(request->process),
        .start_ns = clock_ns(CLOCK_MONOTONIC),
        .job = { .run = run_job, .done = job_done },
    };
    if (command->choose_snapshot)
        command->choose_snapshot(invocation, &inspection->options);
    process_pause(request->process, &inspection->pause);
    return inspection;
}

void inspection_abandon(struct inspection *inspection)
{
    end_pause(inspection);
    inspection->is_abandoned = true;
    if (!inspection->is_submitted)
        free_inspection(inspection);
}
