#include "stub/session/call_run.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/signals.h"
#include "dwarf/module/symbols.h"
#include "dwarf/process/tls.h"
#include "stub/session/code.h"
#include "stub/session/hook.h"
#include "stub/session/run.h"
#include "stub/session/waits.h"
#include "stub/snapshot/take.h"

enum {
    MAX_POLL_US = 5000,
    MAX_TRAPS = 16,
    MAX_GRACES = 50, /* Further moments in which a call that is overdue may leave a library. */
};

/* A call is stopped where it would end the program. */
static const struct {
    const char *function, *outcome;
} dead_ends[] = {
    { "_ZSt9terminatev", "threw an exception" },
    { "rust_begin_unwind", "panicked" },
    { "abort", "called abort" },
};

struct call_trap {
    struct hook hook;
    uint64_t address;
    const char *outcome; /* NULL at the return. */
};

struct running_call {
    struct program *program;
    pid_t tid;
    const UT_array *registers;
    bool is_left_to_finish;
    struct module *home; /* The function's. */
    struct call_trap traps[MAX_TRAPS];
    size_t trap_count;

    /* The thread's, from before. */
    struct event last_event;
    struct arrival arrival;

    /* Its latest stop. */
    struct event event;
    uint64_t pc;
    struct regfile *returned;
};

/* An unwinder looks at the byte before a return address. In the program's entry function, that
 * tells it that the stack ends, so no exception is caught by the frames that the call interrupts.
 */
struct error *call_return_address(struct program *program, uint64_t *address)
{
    struct instruction first;
    instruction_read(program->modules, view_auxv_value(program->view, AT_ENTRY), &first);
    *address = first.code.address + first.shape.size;
    return first.shape.size ? NULL
                            : error_new(ERROR_NOT_FOUND, "the program's entry point is unknown");
}

static enum hook_wait stop_thread(void *shared UNUSED, struct thread *thread UNUSED)
{
    return HOOK_STOPS;
}

static struct error *add_trap(struct running_call *call, uint64_t address, const char *outcome)
{
    static const struct hook_ops ops = { .filter = stop_thread };
    struct call_trap *trap = &call->traps[call->trap_count++];
    *trap = (struct call_trap){ { &ops, call->program, .only_tid = call->tid }, address, outcome };
    struct where_place place = where_place_reached(call->program->modules, address, false);
    return hook_insert(&trap->hook, &place);
}

static struct error *add_traps(struct running_call *call)
{
    struct modules *modules = call->program->modules;
    uint64_t return_address;
    TRY(call_return_address(call->program, &return_address));
    TRY(add_trap(call, return_address, NULL));
    for (size_t i = 0; i < modules_count(modules); i++) {
        for (size_t j = 0; j < COUNT_OF(dead_ends) && call->trap_count < MAX_TRAPS; j++) {
            const struct symbol *symbol =
                where_runtime_function(modules, modules_at(modules, i), dead_ends[j].function);
            if (symbol) /* Without the trap, it ends by SIGABRT. */
                error_free(add_trap(call, symbol->address, dead_ends[j].outcome));
        }
    }
    return NULL;
}

static struct error *find_thread(struct process *process, pid_t tid, struct thread **thread)
{
    *thread = control_find_thread(process->control, tid);
    return *thread ? NULL : error_new(ERROR_NOT_FOUND, "the thread has exited");
}

static struct error *begin(struct process *process, void *argument)
{
    struct running_call *call = argument;
    struct thread *thread;
    TRY(find_thread(process, call->tid, &thread));
    if (thread->pending.kind || thread->awaited.count)
        return error_new(ERROR_UNSUPPORTED,
                         "thread %d has a stop of its own to report; choose another", call->tid);
    call->last_event = thread->last_event;
    call->arrival = thread->arrival;
    process_expect_call(process);
    ARRAY_EACH(const struct register_value, one, call->registers) {
        uint8_t bytes[REG_MAX_SIZE] = { 0 };
        memcpy(bytes, &one->value, sizeof one->value);
        TRY(thread_write_registers(thread, one->reg->number, 1, bytes));
    }
    struct bridge *bridge = call->program->session->bridge;
    bridge->borrowed.tid = call->tid;
    bridge->borrowed.event = (struct event){ 0 };
    return thread_resume(thread, (struct resume){ .intent = INTENT_CONTINUE });
}

static struct error *look(struct process *process, void *argument)
{
    struct running_call *call = argument;
    struct thread *thread;
    TRY(find_thread(process, call->tid, &thread));
    call->event = call->program->session->bridge->borrowed.event;
    call->pc = thread_pc(thread);
    if (!call->event.kind && thread->resume.intent == INTENT_STOP)
        call->event.kind = EVENT_STOPPED; /* For the event of a thread that the call has started. */
    return NULL;
}

static struct error *interrupt(struct process *process, void *argument)
{
    struct thread *thread;
    TRY(find_thread(process, ((struct running_call *)argument)->tid, &thread));
    thread_request_stop(thread);
    return NULL;
}

static struct error *go_on(struct process *process, void *argument)
{
    struct running_call *call = argument;
    struct thread *thread;
    TRY(find_thread(process, call->tid, &thread));
    call->program->session->bridge->borrowed.event = (struct event){ 0 };
    return thread_resume(thread,
                         (struct resume){ INTENT_CONTINUE, .signal = event_signal(&call->event) });
}

static struct error *give_back(struct process *process, void *argument)
{
    struct running_call *call = argument;
    struct thread *thread;
    TRY(find_thread(process, call->tid, &thread));
    struct regfile *registers = thread_registers(thread);
    if (!registers || call->is_left_to_finish) {
        calls_take_over(thread);
        return error_new(ERROR_UNSUPPORTED,
                         "the function has not returned, and may hold a lock; it "
                         "will finish when the program goes on");
    }
    for (unsigned regset = 0; regset < registers->layout->regset_count; regset++)
        regfile_image(registers, regset);
    *call->returned = regfile_copy(registers);
    if (!thread_undo_call(thread))
        return error_new(ERROR_INVALID, "the function jumped out of the call, so the thread has "
                                        "moved on from where it was");
    thread->last_event = call->last_event;
    thread->arrival = call->arrival;
    return NULL;
}

static struct error *forget_thread(struct bridge *bridge, void *argument UNUSED)
{
    bridge->borrowed.tid = 0;
    return NULL;
}

/* The worker cannot take events from inside a request, so it asks, less and less often. */
static struct error *await_stop(struct running_call *call, uint64_t deadline_ns)
{
    for (useconds_t pause = 20;; pause = MIN(2 * pause, MAX_POLL_US)) {
        usleep(pause);
        TRY(program_call(call->program, look, call));
        if (call->event.kind)
            return NULL;
        if (clock_ns(CLOCK_MONOTONIC) > deadline_ns || slow_work_cancelled())
            TRY(program_call(call->program, interrupt, call));
    }
}

/* To abandon it inside malloc, say, would leave a lock held. */
static struct error *run_to_end(struct running_call *call)
{
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + CALL_MAX_SECONDS * NS_PER_S;
    for (unsigned graces = 0;;) {
        TRY(await_stop(call, deadline_ns));
        int signal = event_signal(&call->event);
        bool is_overdue = clock_ns(CLOCK_MONOTONIC) > deadline_ns;
        call->is_left_to_finish = slow_work_cancelled(); /* The editor is leaving. */
        if (call->event.kind == EVENT_BREAKPOINT || call->is_left_to_finish ||
            (signal && (signal == SIGABRT || FAULT_SIGNALS & SIGNAL_BIT(signal))) ||
            (!signal && is_overdue &&
             (modules_find(call->program->modules, call->pc) == call->home ||
              graces++ == MAX_GRACES)))
            return NULL;
        TRY(program_call(call->program, go_on, call));
    }
}

static struct error *judge_end(const struct running_call *call)
{
    AUTO_FREE char *outcome = xasprintf("did not return within %d seconds", CALL_MAX_SECONDS);
    const char *what = outcome;
    if (call->event.kind == EVENT_SIGNAL) {
        AUTO_FREE char *name = signal_name(call->event.signal);
        free(outcome);
        what = outcome = xasprintf("crashed with %s", name);
    }
    for (size_t i = 0; i < call->trap_count && call->event.kind == EVENT_BREAKPOINT; i++) {
        if (call->traps[i].address == call->pc)
            what = call->traps[i].outcome;
    }
    return what ? error_new(ERROR_INVALID,
                            "the function %s. The thread is back where it was, but what the "
                            "function has changed in memory stays changed",
                            what)
                : NULL;
}

static struct error *copy_thread(struct process *process, void *argument)
{
    struct snapshot *moment = argument;
    struct thread *thread;
    TRY(find_thread(process, moment->live_tid, &thread));
    snapshot_bind(moment, process);
    snapshot_add_stopped(moment, thread, false);
    return NULL;
}

/* Whether an overdue function only waits: for time, for input, or for a lock that another of the
 * stopped threads holds. With a lock of an unknown owner, that may be the interrupted code. */
static bool is_only_waiting(const struct running_call *call)
{
    struct program *program = call->program;
    CLEANUP(snapshot_free) struct snapshot moment = snapshot_empty(call->tid);
    if (call->event.kind != EVENT_STOPPED ||
        error_discard(program_call(program, copy_thread, &moment)))
        return false;
    struct snapshot_thread *thread = ARRAY_AT(struct snapshot_thread, &moment.threads, 0);
    if (!activity_is_in_futex(&thread->activity, moment.arch))
        return thread->activity.is_in_call;
    snapshot_forget_pages(&program->snapshot);
    AUTO_STACK struct stack *stack = program_stack(program, thread);
    struct wait wait = wait_of(program, thread, stack);
    return wait.has_timeout ||
           (wait.owner != call->tid && snapshot_find_thread(&program->snapshot, wait.owner));
}

/* 0 where the C library has no symbol for it. */
static uint64_t find_errno(struct program *program, pid_t tid)
{
    const struct snapshot_thread *thread = snapshot_find_thread(&program->snapshot, tid);
    uint64_t address;
    for (size_t i = 0; thread && i < modules_count(program->modules); i++) {
        struct module *module = modules_at(program->modules, i);
        const struct symbol *symbol = (i == 0 ? symbol_named : symbol_exported)(module, "errno");
        if (symbol && symbol->type == STT_TLS &&
            !error_discard(tls_address(program->view, thread->thread_pointer, module_bias(module),
                                       symbol->address, &address)))
            return address;
    }
    return 0;
}

static struct error *run(struct running_call *call)
{
    int32_t own_errno;
    uint64_t errno_address = find_errno(call->program, call->tid);
    bool has_errno = errno_address &&
                     view_read(call->program->view, errno_address, &own_errno, sizeof own_errno);
    TRY(add_traps(call));
    TRY(program_call(call->program, begin, call));
    TRY(run_to_end(call));
    call->is_left_to_finish = call->is_left_to_finish || is_only_waiting(call);
    TRY(program_call(call->program, give_back, call));
    if (has_errno)
        TRY(program_write(call->program, errno_address, &own_errno, sizeof own_errno));
    return judge_end(call);
}

struct error *call_run(struct program *program, pid_t tid, const UT_array *registers,
                       struct regfile *returned)
{
    struct running_call call = { program, tid, registers, .returned = returned };
    ARRAY_EACH(const struct register_value, one, registers) {
        if (one->reg == program->snapshot.layout->pc)
            call.home = modules_find(program->modules, one->value);
    }
    struct error *error = run(&call);
    for (size_t i = 0; i < call.trap_count; i++)
        hook_remove(&call.traps[i].hook);
    error_free(bridge_call(program->session->bridge, forget_thread, NULL));
    snapshot_forget_pages(&program->snapshot);
    return error;
}
