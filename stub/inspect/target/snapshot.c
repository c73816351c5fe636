/* A snapshot of a process that nothing traces yet.
 *
 * A thread of its own does the tracing. It answers a request to end at once, however long the
 * command takes over a process that is held; and when it exits, the kernel lets go of any thread
 * that never stopped and so could not be detached from. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/control/control.h"
#include "stub/control/guard.h"
#include "stub/inspect/target/live.h"

#define PATIENCE_NS (250 * NS_PER_MS)

struct snapshot {
    pid_t pid;
    struct snapshot_options options;
    pthread_t thread;
    sigset_t old_mask;
    sem_t taken; /* Posted once the next three are set. */
    struct error *error;
    struct capture *capture;
    uint64_t pause_ns;

    /* The tracing thread's. */
    struct operation attach;
    struct loop_watch release; /* Becomes readable when a held process may go. */
    struct termination termination;
    uint64_t start_ns;
    bool attach_ended, released;
};

static void attach_done(struct operation *operation, struct process *process, struct error *error)
{
    struct snapshot *snapshot = CONTAINER_OF(operation, struct snapshot, attach);
    snapshot->attach_ended = true;
    snapshot->error = error;
    if (!process)
        return;
    snapshot->pid = process->pid;
    snapshot->capture = capture_take(process, snapshot->options.only_tid, snapshot->options.hold);
    if (!snapshot->options.hold)
        process_detach(process, NULL);
    snapshot->pause_ns = clock_ns(CLOCK_MONOTONIC) - snapshot->start_ns;
}

static void release_asked(struct loop_watch *watch, short revents UNUSED)
{
    CONTAINER_OF(watch, struct snapshot, release)->released = true;
}

static void run_until(struct snapshot *snapshot, struct loop *loop, const bool *done)
{
    while (!*done && !snapshot->termination.signal)
        loop_turn(loop);
}

static void *trace(void *context)
{
    struct snapshot *snapshot = context;
    struct loop *loop = loop_new();
    struct control *control = control_new(loop);
    control->patience_ns = PATIENCE_NS;
    guard_watch_termination(loop, &snapshot->termination);

    snapshot->start_ns = clock_ns(CLOCK_MONOTONIC);
    snapshot->error = control_attach(control, snapshot->pid, &snapshot->attach);
    if (!snapshot->error)
        run_until(snapshot, loop, &snapshot->attach_ended);
    bool holds = snapshot->capture && snapshot->options.hold;
    if (holds) {
        sem_post(&snapshot->taken);
        loop_add_watch(loop, &snapshot->release);
        run_until(snapshot, loop, &snapshot->released);
        loop_remove_watch(loop, &snapshot->release);
    }
    control_forget_operation(control, &snapshot->attach);
    control_free(control);
    loop_free(loop);
    guard_unwatch_termination();
    if (!holds)
        sem_post(&snapshot->taken);
    return NULL;
}

static void finish(void *context)
{
    struct snapshot *snapshot = context;
    eventfd_write(snapshot->release.fd, 1);
    pthread_join(snapshot->thread, NULL);
    pthread_sigmask(SIG_SETMASK, &snapshot->old_mask, NULL);
    close(snapshot->release.fd);
    sem_destroy(&snapshot->taken);
    free(snapshot);
}

/* Until it is finished, the tracing thread takes its loop's signals, and so no other may. */
static struct error *start(struct snapshot *snapshot)
{
    snapshot->release = (struct loop_watch){ .fd = eventfd(0, EFD_CLOEXEC),
                                             .events = POLLIN,
                                             .ready = release_asked };
    if (snapshot->release.fd < 0)
        return error_system(errno, "cannot create an event descriptor");
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, GUARD_WAKE_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &set, &snapshot->old_mask);
    sem_init(&snapshot->taken, 0, 0);
    int failure = pthread_create(&snapshot->thread, NULL, trace, snapshot);
    if (!failure)
        return NULL;
    close(snapshot->release.fd);
    pthread_sigmask(SIG_SETMASK, &snapshot->old_mask, NULL);
    return error_system(failure, "cannot start a thread");
}

struct error *target_snapshot(pid_t pid, const struct snapshot_options *options,
                              const struct file_search *search, struct target **target)
{
    TRY(guard_start(false));
    /* A heap of the thread's own would grow by a system call per copy, while the target waits. */
    mallopt(M_ARENA_MAX, 1);
    struct live_target *live = live_target_new(pid, search);
    AUTO_TARGET struct target *made = &live->target;
    live_target_open_files(live);
    TRY(target_snapshot_again(made, options));
    *target = TAKE(made);
    return NULL;
}

struct error *target_snapshot_again(struct target *target, const struct snapshot_options *options)
{
    struct live_target *live = CONTAINER_OF(target, struct live_target, target);
    AUTO_FREE struct snapshot *snapshot = NEW(struct snapshot);
    *snapshot =
        (struct snapshot){ .pid = target->pid, .options = *options, .attach.done = attach_done };
    TRY(start(snapshot));
    while (sem_wait(&snapshot->taken) != 0)
        continue;
    struct error *error = snapshot->error;
    struct capture *capture = snapshot->capture;
    target->pid = snapshot->pid;
    target->was_paused = true;
    target->pause_ns = snapshot->pause_ns;
    if (capture && options->hold) {
        target->held_since_ns = snapshot->start_ns;
        live->release = finish;
        live->release_context = TAKE(snapshot);
    } else {
        finish(TAKE(snapshot));
    }
    TRY(error);
    live_target_set_capture(live, capture);
    return NULL;
}
