#include "stub/io/worker.h"

#include "base/alloc.h"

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
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int errnum = pthread_create(&worker->thread, NULL, run_thread, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (errnum)
        return error_system(errnum, "cannot start a thread");
    worker->home = WORKER_ON_OWN_THREAD;
    return NULL;
}

void worker_adopt(struct worker *worker)
{
    worker->home = WORKER_ON_CALLER;
    slow_work_begin(&worker->work);
}

/* The flag is cleared before the count is looked at, so that a newer cancellation is not lost. */
static void end_cancellation(struct loop_task *task)
{
    AUTO_FREE struct cancellation *cancellation = CONTAINER_OF(task, struct cancellation, task);
    struct worker *worker = cancellation->worker;
    worker->work.cancelled = false;
    if (--worker->cancellations > 0)
        worker->work.cancelled = true;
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
    free(worker);
}
