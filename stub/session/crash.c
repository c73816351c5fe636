#include "stub/session/crash.h"

#include "arch/signal_cause.h"
#include "base/alloc.h"
#include "stub/linux/siginfo.h"
#include "stub/session/session.h"

#define CRASH_SIGNALS (FAULT_SIGNALS | SIGNAL_BIT(SIGABRT))
#define DUMPING_SIGNALS \
    (CRASH_SIGNALS | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGXCPU) | SIGNAL_BIT(SIGXFSZ))

enum {
    HANDLER_MAX_STOPS = 4000, /* One that has left by longjmp may give no sign of it. */
    HANDLER_MAX_FRAMES = 1000,
};

static struct handled_fault *fault_of(const struct crash_watch *watch, pid_t tid)
{
    struct handled_fault *fault;
    HASH_FIND_INT(watch->faults, &tid, fault);
    return fault;
}

static void forget(struct crash_watch *watch, struct handled_fault *fault)
{
    HASH_DEL(watch->faults, fault);
    free(fault);
}

/* The handler's system calls tell whether it returns or exits. If it aborts in turn, the first
 * fault is the one that matters. */
static void follow_handler(struct crash_watch *watch, struct thread *thread, const siginfo_t *info)
{
    struct handled_fault *fault = fault_of(watch, thread->tid);
    if (fault && thread->extra_events && !signal_is_fault(info))
        return;
    if (fault)
        forget(watch, fault);
    fault = NEW(struct handled_fault);
    *fault =
        (struct handled_fault){ thread->tid, thread->process->pid, *info, .pc = thread_pc(thread) };
    HASH_ADD_INT(watch->faults, tid, fault);
    thread->extra_events = EVENT_BIT(EVENT_SYSCALL_ENTRY);
}

static bool keep_suspect(struct crash_watch *watch, const struct thread *thread, siginfo_t fatal)
{
    const struct handled_fault *fault = fault_of(watch, thread->tid);
    struct suspect *suspect = NEW(struct suspect);
    *suspect = (struct suspect){ thread->process->pid, thread->tid, .fatal = fatal };
    if (fault)
        suspect->fault = *fault;
    DL_APPEND(watch->suspects, suspect);
    watch->suspect_count++;
    vigil_wake_worker(&watch->vigil);
    return true;
}

static bool on_signal(struct crash_watch *watch, struct thread *thread, int signal)
{
    siginfo_t info;
    struct procfs_status status;
    if (error_discard(thread_read_siginfo(thread, &info)) ||
        !procfs_read_status(thread->tid, &status) || status.ignored_signals & SIGNAL_BIT(signal))
        return false;
    if (!(status.caught_signals & SIGNAL_BIT(signal)))
        return keep_suspect(watch, thread, info);
    if (CRASH_SIGNALS & SIGNAL_BIT(signal))
        follow_handler(watch, thread, &info);
    return false;
}

static bool may_have_jumped_out(struct handled_fault *fault)
{
    uint64_t mask = 0;
    bool was_blocked = fault->was_blocked;
    ptrace_get_signal_mask(fault->tid, &mask);
    fault->was_blocked = mask & SIGNAL_BIT(fault->info.si_signo);
    return (was_blocked && !fault->was_blocked) || ++fault->stops == HANDLER_MAX_STOPS;
}

static bool on_syscall(struct crash_watch *watch, struct thread *thread, const struct event *event)
{
    struct handled_fault *fault = fault_of(watch, thread->tid);
    AUTO_FREE char *name = syscall_name(thread->process->arch, event->syscall);
    bool returns = strstr(name, "sigreturn") || !strcmp(name, "exit");
    if (fault && event->kind == EVENT_SYSCALL_ENTRY && !strcmp(name, "exit_group"))
        return keep_suspect(watch, thread, (siginfo_t){ 0 });
    if (!fault || returns || may_have_jumped_out(fault))
        thread->extra_events = 0;
    if (fault && returns)
        forget(watch, fault);
    return false;
}

static bool on_stopped(struct vigil *vigil, struct thread *thread, const struct event *event)
{
    struct crash_watch *watch = CONTAINER_OF(vigil, struct crash_watch, vigil);
    if (event->kind == EVENT_SIGNAL)
        return on_signal(watch, thread, event->signal);
    return (event->kind == EVENT_SYSCALL_ENTRY || event->kind == EVENT_SYSCALL_RETURN) &&
           on_syscall(watch, thread, event);
}

static void drop_suspect(struct crash_watch *watch, struct suspect *suspect)
{
    DL_DELETE(watch->suspects, suspect);
    watch->suspect_count--;
    free(suspect);
}

static void on_ended(struct vigil *vigil, pid_t pid)
{
    struct crash_watch *watch = CONTAINER_OF(vigil, struct crash_watch, vigil);
    struct handled_fault *fault, *next_fault;
    HASH_ITER(hh, watch->faults, fault, next_fault) {
        if (fault->pid == pid)
            forget(watch, fault);
    }
    struct suspect *suspect, *next;
    DL_FOREACH_SAFE(watch->suspects, suspect, next) {
        if (suspect->pid == pid)
            drop_suspect(watch, suspect);
    }
}

void crash_watch_init(struct crash_watch *watch, struct session *session, bool follows_children)
{
    static const struct vigil_ops ops = { .ended = on_ended, .stopped = on_stopped };
    *watch = (struct crash_watch){
        .vigil = { session, &ops, DUMPING_SIGNALS, .follows_children = follows_children },
    };
}

struct inquiry {
    struct crash_watch *watch;
    struct suspect suspect;
};

/* The process is ending, so no system call of its is worth sparing. */
static struct error *begin_inquiry(struct bridge *bridge, void *argument)
{
    struct inquiry *inquiry = argument;
    struct suspect *first = inquiry->watch->suspects;
    if (!first)
        return error_new(ERROR_NOT_FOUND, "the process has been killed");
    inquiry->suspect = *first;
    drop_suspect(inquiry->watch, first);
    bridge->control->spares_sleepers = false;
    return NULL;
}

static struct error *end_inquiry(struct bridge *bridge, void *argument UNUSED)
{
    bridge->control->spares_sleepers = true;
    return NULL;
}

static struct error *acquit(struct bridge *bridge UNUSED, void *argument)
{
    const struct inquiry *inquiry = argument;
    vigil_resume(&inquiry->watch->vigil, inquiry->suspect.tid);
    return NULL;
}

static bool is_in_handler(struct program *program, struct snapshot_thread *thread,
                          const struct handled_fault *fault)
{
    AUTO_STACK struct stack *stack = program_stack(program, thread);
    const struct frame *frame;
    for (size_t i = 1; fault->tid && i < HANDLER_MAX_FRAMES && (frame = stack_frame(stack, i));
         i++) {
        if (frame->interrupted && frame->pc == fault->pc)
            return true;
    }
    return false;
}

/* A handler that raises a signal again hides the cause, so the one that it handles is given. */
static struct snapshot_thread *examine(struct program *program, const struct suspect *suspect)
{
    struct snapshot_thread *thread;
    if (error_discard(program_look(program, 0, HOLD_ALL)) ||
        error_discard(program_find_thread(program, suspect->tid, &thread)))
        return NULL;
    const siginfo_t *info = &suspect->fatal;
    if (!signal_is_fault(info) && is_in_handler(program, thread, &suspect->fault))
        info = &suspect->fault.info;
    if (!info->si_signo)
        return NULL;
    thread->signal = info->si_signo;
    thread->signal_info = xmalloc(SIGNAL_INFO_SIZE);
    siginfo_to_target(info, program->view->arch->address_size, thread->signal_info);
    return thread;
}

struct program *crash_watch_take(struct crash_watch *watch, struct snapshot_thread **thread)
{
    struct session *session = watch->vigil.session;
    struct inquiry inquiry = { .watch = watch };
    while (watch->suspect_count &&
           !error_discard(bridge_call(session->bridge, begin_inquiry, &inquiry))) {
        struct program *program = NULL;
        error_free(program_open_traced(session, inquiry.suspect.pid, PROGRAM_RUNNING, &program));
        *thread = program ? examine(program, &inquiry.suspect) : NULL;
        error_free(bridge_call(session->bridge, end_inquiry, NULL));
        if (*thread)
            return program;
        session_close_program(program);
        error_free(bridge_call(session->bridge, acquit, &inquiry));
    }
    return NULL;
}
