/* A snapshot of a process that nothing traces yet.
 *
 * A thread of its own does the tracing. It answers a request to end at once, however long the
 * command takes over a process that is held; and when it exits, the kernel lets go of the threads
 * that never stopped and so could not be detached from. It stays only while it escorts a thread. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/control/control.h"
#include "stub/guard/guard.h"
#include "stub/inspect/target/live.h"

#define PATIENCE_NS (250 * NS_PER_MS)

struct request {
    pid_t pid;
    struct snapshot_options options;

    /* The answer. */
    struct error *error;
    struct capture *capture;
    uint64_t start_ns, pause_ns;
};

enum tracer_state {
    TRACER_ABSENT,
    TRACER_SERVING,
    TRACER_LEAVING, /* It takes no more requests, and has yet to be joined. */
};

static struct tracer {
    pthread_t thread;
    struct afterwork afterwork;
    struct loop_watch bell; /* An eventfd: there is a request, or a held process may go. */
    sem_t answered;

    pthread_mutex_t lock; /* Guards the next three. */
    enum tracer_state state;
    struct request *request;
    bool is_holding;

    /* The tracing thread's. */
    pid_t tid;
    struct control *control;
    struct termination termination;
    struct operation operation;
    bool is_operating;
    struct error *outcome;
} tracer = { .lock = PTHREAD_MUTEX_INITIALIZER };

#define LOCKED(expression)                  \
    ({                                      \
        pthread_mutex_lock(&tracer.lock);   \
        __auto_type value_ = (expression);  \
        pthread_mutex_unlock(&tracer.lock); \
        value_;                             \
    })

static void hear_bell(struct loop_watch *watch, short revents UNUSED)
{
    eventfd_t count;
    eventfd_read(watch->fd, &count);
}

/* False once dwstub is to end. */
static bool turn(void)
{
    if (!tracer.termination.signal)
        loop_turn(tracer.control->loop);
    return !tracer.termination.signal;
}

static void operation_done(struct operation *operation UNUSED, struct process *process UNUSED,
                           struct error *error)
{
    tracer.is_operating = false;
    tracer.outcome = error;
}

static struct error *await_operation(void)
{
    for (tracer.is_operating = true; tracer.is_operating && turn();)
        continue;
    return TAKE(tracer.outcome);
}

static bool has_escorted_threads(const struct process *process)
{
    FOR_EACH_THREAD(thread, process) {
        if (thread->state == THREAD_ESCORTED)
            return true;
    }
    return false;
}

/* A thread that was left asleep can wake, and even exec, before all are copied. */
static struct capture *capture_process(const struct request *request)
{
    struct capture *capture = NULL;
    uint64_t image_id = 0;
    do {
        struct process *process = control_find_process(tracer.control, request->pid);
        if (!process)
            break;
        if (!process_is_settled(process))
            continue;
        if (process->image_id == image_id) {
            capture_resume(capture, process);
        } else {
            enum hold hold = request->options.hold;
            bool is_frozen =
                hold == HOLD_AWAKE || (hold == HOLD_ALL && !has_escorted_threads(process));
            capture_free(capture);
            capture = capture_take(process, request->options.only_tid, is_frozen);
            image_id = process->image_id;
        }
        if (utarray_len(&capture->awaited) == 0)
            return capture;
    } while (turn());
    capture_free(capture);
    return NULL;
}

static struct error *take(struct request *request)
{
    tracer.control->spares_sleepers = request->options.hold != HOLD_ALL;
    TRY(control_attach(tracer.control, request->pid, &tracer.operation));
    TRY(await_operation());
    if (!tracer.termination.signal)
        request->capture = capture_process(request);
    return request->capture ? NULL
                            : error_new(ERROR_NOT_FOUND, "process %d has exited", request->pid);
}

static void serve(struct request *request)
{
    pid_t pid = request->pid;
    request->start_ns = clock_ns(CLOCK_MONOTONIC);
    request->error = take(request);
    if (tracer.termination.signal)
        return;
    bool holds = LOCKED(tracer.is_holding = request->capture && request->options.hold);
    if (holds) {
        sem_post(&tracer.answered);
        while (LOCKED(tracer.is_holding) && turn())
            continue;
    }
    struct process *process = control_find_process(tracer.control, pid);
    if (process)
        process_detach(process, &tracer.operation);
    if (!holds) {
        request->pause_ns = clock_ns(CLOCK_MONOTONIC) - request->start_ns;
        sem_post(&tracer.answered);
    }
    if (process)
        error_free(await_operation());
}

/* NULL when the thread is to exit. */
static struct request *await_request(void)
{
    do {
        bool is_needed = control_is_escorting(tracer.control);
        pthread_mutex_lock(&tracer.lock);
        struct request *request = TAKE(tracer.request);
        if (!request && !is_needed)
            tracer.state = TRACER_LEAVING;
        pthread_mutex_unlock(&tracer.lock);
        if (request || !is_needed)
            return request;
    } while (turn());
    return NULL;
}

static void *trace(void *context UNUSED)
{
    struct loop *loop = loop_new();
    tracer.tid = gettid();
    tracer.control = control_new(loop);
    tracer.control->patience_ns = PATIENCE_NS;
    tracer.control->only_looks = true;
    guard_watch_termination(loop, &tracer.termination);
    loop_add_watch(loop, &tracer.bell);
    for (struct request *request; !tracer.termination.signal && (request = await_request());)
        serve(request);
    control_forget_operation(tracer.control, &tracer.operation);
    if (tracer.termination.signal)
        guard_leave_afterwork(NULL); /* That is to wait for this very thread. */
    control_free(tracer.control);
    loop_free(loop);
    if (tracer.termination.signal)
        guard_finish(W_EXITCODE(0, tracer.termination.signal));
    guard_unwatch_termination();
    return NULL;
}

/* A thread can be joined a moment before the kernel lets go of its tracees. */
static bool join(struct afterwork *afterwork UNUSED, uint64_t duration_ns)
{
    uint64_t end_ns = clock_ns(CLOCK_REALTIME) + duration_ns;
    struct timespec end = { (time_t)(end_ns / NS_PER_S), (long)(end_ns % NS_PER_S) };
    if (pthread_timedjoin_np(tracer.thread, NULL, &end) != 0)
        return false;
    while (thread_belongs_to(getpid(), tracer.tid))
        sched_yield();
    close(tracer.bell.fd);
    sem_destroy(&tracer.answered);
    tracer.state = TRACER_ABSENT;
    guard_leave_afterwork(NULL);
    return true;
}

/* The tracing thread takes its loop's signals, and so no other may. */
static struct error *start(struct request *request)
{
    tracer.bell = (struct loop_watch){ .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                       .events = POLLIN,
                                       .ready = hear_bell };
    if (tracer.bell.fd < 0)
        return error_system(errno, "cannot create an event descriptor");
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, GUARD_WAKE_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    sem_init(&tracer.answered, 0, 0);
    tracer.operation.done = operation_done;
    tracer.afterwork.run = join;
    tracer.request = request;
    tracer.state = TRACER_SERVING;
    guard_leave_afterwork(&tracer.afterwork);
    int failure = pthread_create(&tracer.thread, NULL, trace, NULL);
    if (!failure)
        return NULL;
    guard_leave_afterwork(NULL);
    close(tracer.bell.fd);
    tracer.state = TRACER_ABSENT;
    return error_system(failure, "cannot start a thread");
}

static struct error *submit(struct request *request)
{
    pthread_mutex_lock(&tracer.lock);
    enum tracer_state state = tracer.state;
    tracer.is_holding = false;
    if (state == TRACER_SERVING)
        tracer.request = request;
    pthread_mutex_unlock(&tracer.lock);
    if (state == TRACER_SERVING) {
        eventfd_write(tracer.bell.fd, 1);
        return NULL;
    }
    while (state == TRACER_LEAVING && !join(NULL, NS_PER_S))
        continue;
    return start(request);
}

static void end_hold(void *context UNUSED)
{
    if (LOCKED(tracer.is_holding)) {
        LOCKED(tracer.is_holding = false);
        eventfd_write(tracer.bell.fd, 1);
    }
}

struct error *target_snapshot(pid_t pid, const struct snapshot_options *options,
                              const struct file_search *search, struct target **target)
{
    TRY(guard_start(false));
    /* A heap of the thread's own would grow by a system call per copy, while the target waits. */
    mallopt(M_ARENA_MAX, 1);
    struct live_target *live = live_target_new(pid, search);
    AUTO_TARGET struct target *made = &live->target;
    live->release = end_hold;
    live_target_open_files(live);
    TRY(target_snapshot_again(made, options));
    *target = TAKE(made);
    return NULL;
}

struct error *target_snapshot_again(struct target *target, const struct snapshot_options *options)
{
    struct request request = { .pid = target->pid, .options = *options };
    TRY(submit(&request));
    while (sem_wait(&tracer.answered) != 0)
        continue;
    TRY(request.error);
    target->was_paused = true;
    target->pause_ns = request.pause_ns;
    target->held_since_ns = options->hold ? request.start_ns : 0;
    live_target_set_capture(CONTAINER_OF(target, struct live_target, target), request.capture);
    return NULL;
}

bool target_forget_memory(struct target *target)
{
    struct capture *capture = CONTAINER_OF(target, struct live_target, target)->capture;
    if (capture->has_sleepers)
        capture_forget_pages(capture);
    return capture->has_sleepers;
}
