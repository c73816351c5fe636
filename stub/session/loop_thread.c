#include "stub/session/loop_thread.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "stub/guard/guard.h"
#include "stub/linux/procfs.h"

#define PATIENCE_NS (250 * NS_PER_MS)

/* There can be only one control in a process, and so only one of these. */
static struct {
    struct bridge bridge;
    enum on_termination on_termination;
    pthread_t thread;
    bool has_thread;
    struct afterwork afterwork;

    /* The thread's own. */
    pid_t tid;
    struct termination termination;
    struct loop_signal press;
    struct loop_task quiet, leave;
    enum {
        COURSE_STAYS,
        COURSE_LEAVES,
        COURSE_MAY_HAND_OVER, /* The worker waits to hear. */
        COURSE_HANDS_OVER,    /* The next thread takes over its control. */
    } course;
} own;

static void terminate(void)
{
    int signal = own.termination.signal;
    if (own.on_termination == TERMINATION_CLOSES) {
        if (!own.bridge.is_closed)
            bridge_close(&own.bridge);
        return;
    }
    own.bridge.is_closed = true;
    guard_leave_afterwork(NULL); /* That is to wait for this very thread. */
    control_free(own.bridge.control);
    guard_finish(W_EXITCODE(0, signal));
    guard_die_of(signal);
}

static void turn(void)
{
    loop_turn(own.bridge.loop);
    if (own.termination.signal)
        terminate();
}

static void on_pressed(struct loop_signal *signal UNUSED)
{
    own.bridge.control->is_pressed = true;
    control_review_escorts(own.bridge.control);
}

static void open_control(void)
{
    struct control *control = own.bridge.control = control_new(own.bridge.loop);
    control->patience_ns = PATIENCE_NS;
    control->spares_sleepers = control->is_unattended = true;
    guard_watch_termination(own.bridge.loop, &own.termination);
    own.press = (struct loop_signal){ .number = GUARD_PRESS_SIGNAL, .received = on_pressed };
    loop_add_signal(own.bridge.loop, &own.press);
}

static void close_control(void)
{
    struct control *control = own.bridge.control;
    control_end_processes(control);
    while (control_is_escorting(control))
        turn();
    control_free(control);
    loop_remove_signal(own.bridge.loop, &own.termination.wake);
    loop_remove_signal(own.bridge.loop, &own.press);
    if (own.on_termination == TERMINATION_KILLS)
        guard_unwatch_termination();
}

struct renewal {
    bool hands_over, traces_nothing;
};

/* Only between turns. The rest of a turn could collect a forgotten sleeper's stop, and its signal
 * would be lost with that. */
static void hand_over_if_needed(struct bridge *bridge)
{
    struct renewal *renewal = bridge->argument;
    renewal->hands_over = control_abandon_sleepers(bridge->control);
    renewal->traces_nothing = !bridge->control->processes;
    bridge->control->is_pressed &= !renewal->traces_nothing;
    guard_show_escorting(!renewal->traces_nothing);
    own.course = renewal->hands_over ? COURSE_HANDS_OVER : COURSE_STAYS;
    bridge_finish(bridge, NULL);
}

static void *run(void *argument UNUSED)
{
    static char crash_stack[CRASH_STACK_SIZE];
    crash_prepare_thread(crash_stack);
    slow_work_forbid();
    journal_get()->tracer = own.tid = gettid();
    if (own.course != COURSE_HANDS_OVER)
        open_control();
    for (own.course = COURSE_STAYS; own.course == COURSE_STAYS;) {
        turn();
        if (own.course == COURSE_MAY_HAND_OVER)
            hand_over_if_needed(&own.bridge);
    }
    if (own.course == COURSE_LEAVES)
        close_control();
    return NULL;
}

/* The thread takes its loop's signals, and so no other may. */
static struct error *start(void)
{
    if (own.has_thread)
        return NULL;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, GUARD_WAKE_SIGNAL);
    sigaddset(&set, GUARD_PRESS_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    int errnum = pthread_create(&own.thread, NULL, run, NULL);
    own.has_thread = errnum == 0;
    return errnum ? error_system(errnum, "cannot start a thread") : NULL;
}

/* A thread can be joined a moment before the kernel lets go of its tracees. */
static bool join(struct afterwork *afterwork UNUSED, uint64_t duration_ns)
{
    uint64_t end_ns = clock_ns(CLOCK_REALTIME) + duration_ns;
    struct timespec end = { (time_t)(end_ns / NS_PER_S), (long)(end_ns % NS_PER_S) };
    if (own.has_thread && pthread_timedjoin_np(own.thread, NULL, &end) != 0)
        return false;
    while (own.has_thread && thread_belongs_to(getpid(), own.tid))
        sched_yield();
    own.has_thread = false;
    return true;
}

static struct error *leave_if_idle(struct bridge *bridge, void *leaves)
{
    *(bool *)leaves = !control_is_escorting(bridge->control);
    own.course = *(bool *)leaves ? COURSE_LEAVES : COURSE_STAYS;
    return NULL;
}

void loop_thread_rest(void)
{
    bool leaves = false;
    if (own.has_thread)
        error_free(bridge_call(&own.bridge, leave_if_idle, &leaves));
    while (leaves && !join(NULL, NS_PER_S))
        continue;
}

static void stay(struct bridge *bridge UNUSED)
{
    own.course = COURSE_STAYS;
}

static struct error *propose_handing_over(struct bridge *bridge, void *renewal UNUSED)
{
    bridge_defer(bridge, NULL);
    bridge->abandon = stay;
    own.course = COURSE_MAY_HAND_OVER;
    return NULL;
}

bool loop_thread_release_sleepers(void)
{
    struct renewal renewal = { 0 };
    error_free(bridge_call(&own.bridge, propose_handing_over, &renewal));
    while (renewal.hands_over && !join(NULL, NS_PER_S))
        continue;
    return !error_discard(start()) && renewal.traces_nothing;
}

/* After this the loop has nothing more to tell the worker. */
static void stop_telling(struct loop_task *task UNUSED)
{
    own.bridge.control->client = NULL;
    own.bridge.is_closed = true;
    sem_post(&own.bridge.finished);
}

static void leave(struct loop_task *task UNUSED)
{
    own.course = COURSE_LEAVES;
}

struct bridge *loop_thread_open(enum on_termination on_termination)
{
    own.on_termination = on_termination;
    own.afterwork.run = join;
    own.quiet.run = stop_telling;
    own.leave.run = leave;
    bridge_init(&own.bridge, loop_new());
    own.bridge.start_loop = start;
    worker_adopt(own.bridge.worker);
    return &own.bridge;
}

void loop_thread_close(void)
{
    if (own.has_thread) {
        loop_post(own.bridge.loop, &own.quiet);
        while (sem_wait(&own.bridge.finished) != 0)
            continue;
    }
    worker_free(TAKE(own.bridge.worker));
    if (own.has_thread) {
        guard_leave_afterwork(&own.afterwork);
        loop_post(own.bridge.loop, &own.leave);
    }
}
