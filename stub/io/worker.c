#include "stub/io/worker.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/thread.h"

struct cancellation {
    struct loop_task task;
    struct worker *worker;
};

static void stop(struct loop_task *task)
{
    CONTAINER_OF(task, struct worker, stop)->has_stopped = true;
}

struct worker *worker_new(void)
{
    struct worker *worker = NEW(struct worker);
    worker->loop = loop_new();
    worker->stop.run = stop;
    pthread_mutex_init(&worker->piece_lock, NULL);
    return worker;
}

/* Caches forget all that cancelled work has put in them, so each piece of it is kept small. */
static void begin_anew(struct worker *worker)
{
    error_free(slow_work_end());
    slow_work_begin(&worker->work);
}

void worker_turn(struct worker *worker)
{
    begin_anew(worker);
    loop_turn(worker->loop);
}

static void run_until_stopped(struct worker *worker)
{
    while (!worker->has_stopped)
        worker_turn(worker);
    error_free(slow_work_end());
}

static void *run_thread(void *argument)
{
    struct worker *worker = argument;
    crash_prepare_thread(worker->crash_stack);
    slow_work_begin(&worker->work);
    run_until_stopped(worker);
    return NULL;
}

struct error *worker_start(struct worker *worker)
{
    if (worker->home != WORKER_WITHOUT_THREAD)
        return NULL;
    if (!start_thread(&worker->thread, run_thread, worker))
        return error_system(EAGAIN, "cannot start a thread");
    worker->home = WORKER_ON_OWN_THREAD;
    return NULL;
}

void worker_adopt(struct worker *worker)
{
    worker->home = WORKER_ON_CALLER;
    slow_work_begin(&worker->work);
}

/* The flag is cleared before the count is looked at, so that a newer cancellation is not lost. */
static void clear_flag(struct worker *worker)
{
    worker->work.cancelled = false;
    if (worker->cancellations > 0)
        worker->work.cancelled = true;
}

static void end_cancellation(struct loop_task *task)
{
    AUTO_FREE struct cancellation *cancellation = CONTAINER_OF(task, struct cancellation, task);
    struct worker *worker = cancellation->worker;
    worker->cancellations--;
    clear_flag(worker);
    begin_anew(worker);
}

void worker_cancel(struct worker *worker)
{
    if (worker->home == WORKER_WITHOUT_THREAD)
        return;
    struct cancellation *cancellation = NEW(struct cancellation);
    *cancellation = (struct cancellation){ { .run = end_cancellation }, worker };
    worker->cancellations++;
    worker->work.cancelled = true;
    loop_post(worker->loop, &cancellation->task);
}

static void set_piece(struct worker *worker, const struct worker_piece *piece)
{
    pthread_mutex_lock(&worker->piece_lock);
    worker->piece = piece;
    if (!piece)
        clear_flag(worker);
    else if (piece->is_cancelled)
        worker->work.cancelled = true;
    pthread_mutex_unlock(&worker->piece_lock);
}

void worker_begin_piece(struct worker *worker, const struct worker_piece *piece)
{
    begin_anew(worker);
    set_piece(worker, piece);
}

struct error *worker_end_piece(struct worker *worker)
{
    if (!worker->piece)
        return NULL;
    set_piece(worker, NULL);
    struct error *error = slow_work_end();
    slow_work_begin(&worker->work);
    return error;
}

void worker_cancel_piece(struct worker *worker, struct worker_piece *piece)
{
    pthread_mutex_lock(&worker->piece_lock);
    piece->is_cancelled = true;
    if (worker->piece == piece)
        worker->work.cancelled = true;
    pthread_mutex_unlock(&worker->piece_lock);
}

void worker_free(struct worker *worker)
{
    if (!worker)
        return;
    loop_post(worker->loop, &worker->stop);
    if (worker->home == WORKER_ON_OWN_THREAD)
        pthread_join(worker->thread, NULL);
    else if (worker->home == WORKER_ON_CALLER)
        run_until_stopped(worker);
    loop_free(worker->loop);
    pthread_mutex_destroy(&worker->piece_lock);
    free(worker);
}
