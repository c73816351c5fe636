#include "stub/session/hook.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/session/jumps.h"
#include "stub/session/leak_checker.h"
#include "stub/session/presence.h"
#include "stub/session/records.h"
#include "stub/session/semaphore.h"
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
    struct buffer conditions;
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
};

static void leave_hook(struct loop_hook *hook)
{
    if (--hook->users > 0)
        return;
    if (hook->ops->release)
        hook->ops->release(hook->shared);
    buffer_free(&hook->conditions);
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

static void give_verdict(struct hit *hit)
{
    struct posted_hit *posted = CONTAINER_OF(hit, struct posted_hit, hit);
    posted->task.run = take_verdict;
    loop_post(posted->hook->bridge->loop, &posted->task);
}

static void judge(struct loop_task *task)
{
    struct posted_hit *posted = CONTAINER_OF(task, struct posted_hit, task);
    if (posted->hook->hook) /* The thread may have passed jumps on its way here. */
        records_drain(posted->hook->hook->program);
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
    if (!hit_is_overdue(&posted->hit)) {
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
    struct thread_agent agent = thread_agent_for(thread);
    if (!programs_may_hold(&hook->conditions, &agent.target))
        return false;
    enum hook_wait wait = hook->ops->filter ? hook->ops->filter(hook->shared, thread) : HOOK_WAITS;
    if (wait <= HOOK_STOPS || !thread_pc(thread) || thread->tid == hook->bridge->borrowed.tid)
        return wait == HOOK_STOPS;
    struct posted_hit *posted = NEW(struct posted_hit);
    *posted = (struct posted_hit){
        .hit = { snapshot_thread_of(thread), thread_pc(thread), thread_sp(thread),
                 .time_ns = clock_ns(CLOCK_MONOTONIC), .release = give_verdict },
        .task.run = judge,
        .hook = hook,
        .ticket = thread_await_verdict(thread),
        .patience.expired = check_patience,
        .wait = wait,
    };
    hook->users++;
    if (wait != HOOK_WAITS) {
        posted->hit.busy_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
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
    jump_remove(TAKE(hook->jump));
    semaphore_lower(TAKE(hook->semaphore));
    if (!on_loop)
        return;
    hook->program->trap_count--;
    on_loop->hook = NULL;
    loop_post(on_loop->bridge->loop, &on_loop->removal);
}

static bool add_conditions(const struct breakpoint *breakpoint, struct buffer *programs)
{
    const struct buffer *own = &CONTAINER_OF(breakpoint, struct loop_hook, breakpoint)->conditions;
    buffer_add(programs, own->data, own->size);
    return own->size;
}

struct insertion {
    struct hook *hook;
    struct debug_slot range;
    const struct buffer *conditions; /* May be NULL. */
    uint8_t code[CHECKED_SIZE];
    size_t code_size;
};

static struct error *await_leak_check(struct process *process, void *argument UNUSED)
{
    process_await_leak_check(process);
    return NULL;
}

static struct error *insert(struct insertion *insertion, process_function *function)
{
    static const struct breakpoint_ops ops = { .hit = on_breakpoint,
                                               .add_conditions = add_conditions };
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
    hook->program->trap_count++;
    if (insertion->conditions)
        buffer_add(&hook->on_loop->conditions, insertion->conditions->data,
                   insertion->conditions->size);
    struct error *error =
        presence_trace(hook->program) ?: program_call(hook->program, function, insertion);
    if (error)
        hook_remove(hook);
    else if (hook->program->trap_count == 1 && hook->program->session->means == HOOKS_BY_EITHER)
        error_free(program_call(hook->program, await_leak_check, NULL));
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

static struct error *insert_trap(struct hook *hook, const struct where_place *place,
                                 const struct trap *trap, const struct buffer *conditions)
{
    struct view *view = hook->program->view;
    struct insertion insertion = { hook,
                                   { BREAKPOINT_SOFTWARE, place->address, trap->kind },
                                   .conditions = conditions };
    insertion.code_size = view->read(view, place->address, insertion.code, CHECKED_SIZE);
    TRY(insert(&insertion, insert_breakpoint));
    return semaphore_raise(hook->program, place, &hook->semaphore);
}

/* Takes over the reason why no jump will do. NULL if a trap may. */
static struct error *refuse_trap(const struct program *program, struct error *reason)
{
    AUTO_ERROR struct error *cause = reason;
    if (!cause || cause->kind == ERROR_CANCELLED)
        return TAKE(cause);
    if (program->session->means != HOOKS_BY_JUMPS)
        return NULL;
    return error_new(ERROR_UNSUPPORTED,
                     "%s; or give --allow-traps, though a trap ends the process if dwstub is "
                     "killed outright",
                     cause->message);
}

struct error *hook_check(struct program *program, const struct where_place *place)
{
    const struct trap *trap;
    TRY(where_admit(program->modules, place, &trap));
    return program->jumps && program->session->means == HOOKS_BY_JUMPS
               ? refuse_trap(program, jumps_check(program->jumps, place))
               : NULL;
}

struct error *hook_insert_with(struct hook *hook, const struct where_place *place,
                               const struct hook_code *code)
{
    struct program *program = hook->program;
    const struct trap *trap;
    TRY(where_admit(program->modules, place, &trap));
    TRY(semaphore_check(place));
    hook_remove(hook);
    if (program->jumps)
        TRY(refuse_trap(program, jump_add(program->jumps, hook, place, code)));
    return hook->jump ? NULL : insert_trap(hook, place, trap, &code->conditions);
}

static struct error *swap_conditions(struct bridge *bridge UNUSED, void *argument)
{
    const struct insertion *insertion = argument;
    struct buffer *conditions = &insertion->hook->on_loop->conditions;
    breakpoint_note_change(&insertion->hook->on_loop->breakpoint);
    buffer_truncate(conditions, 0);
    buffer_add(conditions, insertion->conditions->data, insertion->conditions->size);
    return NULL;
}

void hook_set_code(struct hook *hook, const struct hook_code *code)
{
    if (hook->jump)
        jump_set_code(hook->jump, code);
    else if (hook->on_loop && (code->conditions.size || hook->on_loop->conditions.size))
        error_free(bridge_call(hook->program->session->bridge, swap_conditions,
                               &(struct insertion){ hook, .conditions = &code->conditions }));
}

/* What its shared memory held starts anew, so this counts as a loss. */
static struct error *fall_back_on_trap(struct jump *jump)
{
    struct hook *hook = jump->hook;
    struct where_place place = jump->place;
    AUTO_BUFFER struct buffer conditions = { 0 };
    const struct trap *trap;
    buffer_add(&conditions, jump->order.conditions.data, jump->order.conditions.size);
    if (jump->is_written)
        hook->program->lost_at_ns = clock_ns(CLOCK_MONOTONIC);
    hook_remove(hook);
    TRY(where_admit(hook->program->modules, &place, &trap));
    return insert_trap(hook, &place, trap, &conditions);
}

struct error *hooks_commit(struct program *program)
{
    for (;;) {
        AUTO_ARRAY UT_array left_out = ARRAY_OF(struct jump *);
        struct error *error = program->jumps ? jumps_commit(program->jumps, &left_out) : NULL;
        if (!utarray_len(&left_out))
            return error;
        TRY(refuse_trap(program, error));
        ARRAY_EACH(struct jump *, jump, &left_out)
            TRY(fall_back_on_trap(*jump));
    }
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
