#include "stub/io/worker.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/containers.h"
#include "base/crash.h"
#include "base/log.h"

struct worker {
    struct loop *loop;
    struct loop_watch wakeup; /* An eventfd, signalled when a job has finished. */
    struct loop_timer fallback;
    pthread_t thread;
    bool started;
    char crash_stack[CRASH_STACK_SIZE];

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    struct job *waiting, *finished;
    bool stopping;
};

static struct job *pop(struct job **list)
{
    struct job *job = *list;
    if (job)
        DL_DELETE(*list, job);
    return job;
}

static void *run_jobs(void *argument)
{
    struct worker *worker = argument;
    crash_prepare_thread(worker->crash_stack);
    pthread_mutex_lock(&worker->lock);
    while (!worker->stopping) {
        struct job *job = pop(&worker->waiting);
        if (!job) {
            pthread_cond_wait(&worker->changed, &worker->lock);
            continue;
        }
        pthread_mutex_unlock(&worker->lock);
        job->run(job);
        pthread_mutex_lock(&worker->lock);
        DL_APPEND(worker->finished, job);
        eventfd_write(worker->wakeup.fd, 1);
    }
    pthread_mutex_unlock(&worker->lock);
    return NULL;
}

static void complete_finished(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    struct job *finished = TAKE(worker->finished);
    pthread_mutex_unlock(&worker->lock);
    for (struct job *job; (job = pop(&finished));)
        job->done(job);
}

static void on_wakeup(struct loop_watch *watch, short revents UNUSED)
{
    eventfd_t count;
    eventfd_read(watch->fd, &count);
    complete_finished(CONTAINER_OF(watch, struct worker, wakeup));
}

/* Where no thread can be had, as in a container at its limit of tasks, slow beats never. */
static void run_on_loop(struct loop_timer *timer)
{
    struct worker *worker = CONTAINER_OF(timer, struct worker, fallback);
    struct job *job = pop(&worker->waiting);
    if (worker->waiting)
        loop_start_timer(worker->loop, timer, 0);
    job->run(job);
    job->done(job);
}

static struct error *start_thread(struct worker *worker)
{
    AUTO_CLOSE int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return error_system(errno, "cannot start a thread");
    worker->wakeup = (struct loop_watch){ .fd = fd, .events = POLLIN, .ready = on_wakeup };

    /* It is born with every signal blocked, and unblocks those of a crash itself. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int errnum = pthread_create(&worker->thread, NULL, run_jobs, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (errnum)
        return error_system(errnum, "cannot start a thread");

    take_fd(&fd);
    loop_add_watch(worker->loop, &worker->wakeup);
    worker->started = true;
    return NULL;
}

struct worker *worker_new(struct loop *loop)
{
    struct worker *worker = NEW(struct worker);
    worker->loop = loop;
    worker->fallback.expired = run_on_loop;
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->changed, NULL);
    return worker;
}

void worker_submit(struct worker *worker, struct job *job)
{
    if (!worker->started && !worker->waiting) {
        AUTO_ERROR struct error *error = start_thread(worker);
        if (error) {
            log_warning("%s; slow work will hold up the target", error->message);
            loop_start_timer(worker->loop, &worker->fallback, 0);
        }
    }
    job->cancelled = false;
    pthread_mutex_lock(&worker->lock);
    DL_APPEND(worker->waiting, job);
    pthread_cond_signal(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
}

static void stop_thread(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    pthread_cond_signal(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    pthread_join(worker->thread, NULL);
    loop_remove_watch(worker->loop, &worker->wakeup);
    close(worker->wakeup.fd);
}

void worker_free(struct worker *worker)
{
    if (!worker)
        return;
    if (worker->started)
        stop_thread(worker);
    loop_stop_timer(worker->loop, &worker->fallback);
    complete_finished(worker);
    for (struct job *job; (job = pop(&worker->waiting));) {
        job->cancelled = true;
        job->done(job);
    }
    pthread_cond_destroy(&worker->changed);
    pthread_mutex_destroy(&worker->lock);
    free(worker);
}
