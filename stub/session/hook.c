#include "stub/session/hook.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/snapshot/take.h"

enum {
    CHECKED_SIZE = 4, /* Of the code at a place, again just before its trap is written. */
};

/* The loop's half of a hook. It lasts until the last of its hits has had a verdict. */
struct loop_hook {
    struct hook *hook; /* The worker's; NULL once it has been removed. */

    const struct hook_ops *ops;
    struct bridge *bridge;
    pid_t pid, only_tid;
    struct breakpoint breakpoint;
    struct step_observer observer;
    struct loop_task removal;
    unsigned users;
    max_align_t shared[];
};

/* Goes to the worker as a question, and back to the loop as the verdict. */
struct posted_hit {
    struct hit hit;
    struct loop_task task;
    struct loop_hook *hook;
    uint64_t ticket;
    bool stops;
    struct loop_timer patience;
    enum hook_wait wait;
    uint64_t busy_ns; /* The processor time that dwstub had used when the hit came. */
};

static void leave_hook(struct loop_hook *hook)
{
    if (--hook->users > 0)
        return;
    if (hook->ops->release)
        hook->ops->release(hook->shared);
    free(hook);
}

static void release_thread(const struct posted_hit *posted, bool stops, bool ends_step)
{
    const struct breakpoint *breakpoint = &posted->hook->breakpoint;
    struct thread *thread =
        control_find_waiting(posted->hook->bridge->control, posted->hit.thread.tid, posted->ticket);
    if (!thread)
        return;
    if (!posted->hit.has_run_on && posted->hit.has_jumped)
        thread_restore_registers(thread, &posted->hit.thread.registers);
    if (ends_step)
        thread_report_step(thread);
    thread_give_verdict(thread, stops && breakpoint_is_inserted(breakpoint) ? breakpoint : NULL);
}

static void take_verdict(struct loop_task *task)
{
    AUTO_FREE struct posted_hit *posted = CONTAINER_OF(task, struct posted_hit, task);
    loop_stop_timer(posted->hook->bridge->loop, &posted->patience);
    if (!posted->hit.has_run_on)
        release_thread(posted, posted->stops, posted->hit.ends_step);
    regfile_free(&posted->hit.thread.registers);
    leave_hook(posted->hook);
}

void hook_release(struct hit *hit)
{
    struct posted_hit *posted = CONTAINER_OF(hit, struct posted_hit, hit);
    posted->task.run = take_verdict;
    loop_post(posted->hook->bridge->loop, &posted->task);
}

static void judge(struct loop_task *task)
{
    struct posted_hit *posted = CONTAINER_OF(task, struct posted_hit, task);
    struct hook *hook = posted->hook->hook;
    if (hook && !slow_work_cancelled()) {
        session_begin_work(hook->program->session, !hook->program->has_just_launched);
        program_adopt_thread(hook->program, &posted->hit.thread);
        posted->stops = hook->ops->hit(hook, &posted->hit);
    }
    if (!posted->hit.is_kept)
        hook_release(&posted->hit);
}

static void check_patience(struct loop_timer *timer)
{
    struct posted_hit *posted = CONTAINER_OF(timer, struct posted_hit, patience);
    if (clock_ns(CLOCK_PROCESS_CPUTIME_ID) - posted->busy_ns < HOOK_HASTE_WORK_MS * NS_PER_MS &&
        clock_ns(CLOCK_MONOTONIC) - posted->hit.time_ns < HOOK_HASTE_WAIT_MS * NS_PER_MS) {
        loop_start_timer(posted->hook->bridge->loop, timer, NS_PER_MS);
        return;
    }
    posted->hit.has_run_on = posted->wait == HOOK_WAITS_BRIEFLY;
    posted->hit.haste.cancelled = true;
    if (posted->hit.has_run_on)
        release_thread(posted, false, false);
}

/* Whether the thread is to stop without a verdict. */
static bool post_hit(struct loop_hook *hook, struct thread *thread)
{
    if (thread->process->pid != hook->pid || (hook->only_tid && thread->tid != hook->only_tid))
        return false;
    enum hook_wait wait = hook->ops->filter ? hook->ops->filter(hook->shared, thread) : HOOK_WAITS;
    if (wait <= HOOK_STOPS || !thread_pc(thread) || thread->tid == hook->bridge->borrowed.tid)
        return wait == HOOK_STOPS;
    struct posted_hit *posted = NEW(struct posted_hit);
    *posted = (struct posted_hit){
        .hit = { snapshot_thread_of(thread), thread_pc(thread), thread_sp(thread),
                 .time_ns = clock_ns(CLOCK_MONOTONIC) },
        .task.run = judge,
        .hook = hook,
        .ticket = thread_await_verdict(thread),
        .patience.expired = check_patience,
        .wait = wait,
    };
    hook->users++;
    if (wait != HOOK_WAITS) {
        posted->busy_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        loop_start_timer(hook->bridge->loop, &posted->patience, NS_PER_MS);
    }
    loop_post(hook->bridge->worker->loop, &posted->task);
    return false;
}

static bool on_breakpoint(struct breakpoint *breakpoint, struct thread *thread)
{
    return post_hit(CONTAINER_OF(breakpoint, struct loop_hook, breakpoint), thread);
}

static bool on_instruction(struct step_observer *observer, struct thread *thread)
{
    post_hit(CONTAINER_OF(observer, struct loop_hook, observer), thread);
    return true;
}

static void take_out(struct loop_task *task)
{
    struct loop_hook *hook = CONTAINER_OF(task, struct loop_hook, removal);
    struct thread *thread = control_find_thread(hook->bridge->control, hook->only_tid);
    if (thread && thread->observer == &hook->observer)
        thread_observe_steps(thread, NULL);
    breakpoint_remove(&hook->breakpoint);
    leave_hook(hook);
}

void hook_remove(struct hook *hook)
{
    struct loop_hook *on_loop = TAKE(hook->on_loop);
    hook->shared = NULL;
    if (!on_loop)
        return;
    on_loop->hook = NULL;
    loop_post(on_loop->bridge->loop, &on_loop->removal);
}

struct insertion {
    struct hook *hook;
    struct debug_slot range;
    uint8_t code[CHECKED_SIZE];
    size_t code_size;
};

static struct error *insert(struct insertion *insertion, process_function *function)
{
    static const struct breakpoint_ops ops = { .hit = on_breakpoint };
    struct hook *hook = insertion->hook;
    const struct debug_slot *range = &insertion->range;
    hook_remove(hook);
    hook->on_loop = xcalloc(1, sizeof *hook->on_loop + hook->ops->shared_size);
    *hook->on_loop = (struct loop_hook){
        .hook = hook,
        .ops = hook->ops,
        .bridge = hook->program->session->bridge,
        .pid = hook->program->pid,
        .only_tid = hook->only_tid,
        .breakpoint = { &ops, range->type, range->address, .size = range->size },
        .observer.stepped = on_instruction,
        .removal.run = take_out,
        .users = 1,
    };
    hook->shared = hook->on_loop->shared;
    struct error *error = program_call(hook->program, function, insertion);
    if (error)
        hook_remove(hook);
    return error;
}

/* The program has run on since the place was admitted, and may have unloaded it. */
static struct error *insert_breakpoint(struct process *process, void *argument)
{
    const struct insertion *insertion = argument;
    struct breakpoint *breakpoint = &insertion->hook->on_loop->breakpoint;
    uint8_t code[CHECKED_SIZE];
    size_t size = insertion->code_size;
    if (process_read_memory(process, breakpoint->address, code, size) != size ||
        memcmp(code, insertion->code, size) != 0)
        return error_new(ERROR_NOT_FOUND, "the code at 0x%jx has just been unloaded or changed",
                         (uintmax_t)breakpoint->address);
    TRY(breakpoint_insert(process, breakpoint));
    if (breakpoint->site)
        memory_reader_hide(insertion->hook->program->snapshot.memory, breakpoint);
    return NULL;
}

struct error *hook_insert(struct hook *hook, const struct where_place *place)
{
    struct view *view = hook->program->view;
    const struct trap *trap;
    TRY(where_admit(hook->program->modules, place, &trap));
    struct insertion insertion = { hook,
                                   .range = { BREAKPOINT_SOFTWARE, place->address, trap->kind } };
    insertion.code_size = view->read(view, place->address, insertion.code, CHECKED_SIZE);
    return insert(&insertion, insert_breakpoint);
}

struct error *hook_watch(struct hook *hook, struct debug_slot range)
{
    return insert(&(struct insertion){ hook, .range = range }, insert_breakpoint);
}

static struct error *observe(struct process *process, void *argument)
{
    struct loop_hook *hook = ((struct insertion *)argument)->hook->on_loop;
    struct thread *thread = control_find_thread(process->control, hook->only_tid);
    if (!thread)
        return error_new(ERROR_NOT_FOUND, "there is no thread %d", hook->only_tid);
    thread_observe_steps(thread, &hook->observer);
    return NULL;
}

struct error *hook_follow_steps(struct hook *hook)
{
    return insert(&(struct insertion){ .hook = hook }, observe);
}
