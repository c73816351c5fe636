/* Function calls that a client makes in the program.
 *
 * A client calls a function by rewriting a thread's registers, with a return address at which it
 * has a breakpoint. Only the client can put the registers back, so if it vanished the thread would
 * return into nowhere. Run control therefore keeps the registers from before each call. If the
 * client is lost, the call runs to its end and they are restored; a detach, which cannot wait,
 * cuts the call short. */
#include <errno.h>

#include "base/alloc.h"
#include "stub/control/internal.h"

struct call {
    struct regfile before;
    uint64_t pc_before, sp_before;
    bool started;          /* Until then, the client has only changed some registers. */
    bool taken_over;       /* Its client is gone. */
    bool leaves_syscall;   /* See calls_leave_syscall. */
    struct breakpoint end; /* At the return address; inserted once it is taken over. */
    struct call *next;     /* The call that this one interrupts. */
};

static uint64_t stack_pointer(struct thread *thread)
{
    uint64_t sp = 0;
    thread_read_named_register(thread, thread->process->arch->sp_name, &sp);
    return sp;
}

static void pop(struct thread *thread)
{
    struct call *call = thread->calls;
    thread->calls = call->next;
    breakpoint_remove(&call->end);
    regfile_free(&call->before);
    free(call);
}

/* The client has put the registers back itself, or the function has left by longjmp. */
static void pop_finished(struct thread *thread)
{
    while (thread->calls &&
           (!thread->calls->started ||
            (thread->state == THREAD_STOPPED && stack_pointer(thread) >= thread->calls->sp_before)))
        pop(thread);
}

void calls_note_write(struct thread *thread)
{
    if (thread->calls && !thread->calls->started)
        return;
    pop_finished(thread);
    struct regfile *registers = thread_registers(thread);
    for (unsigned regset = 0; regset < registers->layout->regset_count; regset++)
        regfile_image(registers, regset);
    struct call *call = NEW(struct call);
    call->before = regfile_copy(registers);
    call->pc_before = thread_pc(thread);
    call->sp_before = stack_pointer(thread);
    LL_PREPEND(thread->calls, call);
}

void calls_note_jump(struct thread *thread)
{
    const struct call *call = thread->calls;
    if (stack_pointer(thread) == call->sp_before)
        displaced_note_jump(thread, &call->before, call->pc_before);
}

static const struct site *site_at_return(struct thread *thread)
{
    const struct arch *arch = thread->process->arch;
    uint64_t address = 0;
    if (arch->link_register_name)
        thread_read_named_register(thread, arch->link_register_name, &address);
    else
        process_read_memory(thread->process, stack_pointer(thread), &address, arch->address_size);
    const struct site *site = space_find_site(
        thread->process->space, arch->has_thumb_bit ? address & ~UINT64_C(1) : address);
    return site && site->owners ? site : NULL;
}

static void undo(struct thread *thread)
{
    thread_restore_registers(thread, &thread->calls->before);
    thread->voted = false;
    pop(thread);
}

static bool is_returning(struct thread *thread)
{
    return thread_is_in_call(thread) && thread_pc(thread) == thread->calls->end.address;
}

static bool on_return(struct breakpoint *breakpoint, struct thread *thread)
{
    if (thread->calls && breakpoint == &thread->calls->end)
        undo(thread);
    return false;
}

void calls_note_resume(struct thread *thread)
{
    static const struct breakpoint_ops ops = { .hit = on_return };
    struct call *call = thread->calls;
    bool moved = call && !call->started && thread_pc(thread) != call->pc_before &&
                 stack_pointer(thread) < call->sp_before;
    const struct site *site = moved ? site_at_return(thread) : NULL;
    if (site) {
        call->started = true;
        call->end = (struct breakpoint){ &ops, BREAKPOINT_SOFTWARE, site->address,
                                         .size = site->trap->kind };
    }
    pop_finished(thread);
}

void calls_take_over(struct thread *thread)
{
    pop_finished(thread);
    if (is_returning(thread)) {
        /* The signal that it stopped with, if any, only meant that it had returned. */
        thread->last_event = (struct event){ 0 };
        if (thread->pending.kind == EVENT_SIGNAL)
            thread->pending.kind = EVENT_STOPPED;
        undo(thread);
    }
    for (struct call *call = thread->calls; call; call = call->next) {
        if (!call->taken_over)
            error_free(breakpoint_insert(thread->process, &call->end));
        call->taken_over = true;
    }
}

bool calls_claim_fault(struct thread *thread)
{
    if (!is_returning(thread) || !thread->calls->taken_over)
        return false;
    undo(thread);
    return true;
}

/* While a thread is stopped in a system call, ARM's kernel knows that call by the PC alone. Given
 * the old registers, with a PC at the same instruction, it would resume the function's call in
 * place of the thread's. So the function's fails, and one step takes it out of the kernel. */
bool calls_leave_syscall(struct thread *thread)
{
    const struct arch *arch = thread->process->arch;
    struct regfile *registers = thread_registers(thread);
    if (!arch->rewinds_syscalls_early || !registers || !thread_is_in_call(thread))
        return false;
    struct call *outermost = thread->calls;
    while (outermost->next)
        outermost = outermost->next;
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    struct code code = thread_code(thread, outermost->pc_before, bytes, sizeof bytes);
    if (!arch->is_syscall(&code))
        return false;

    if (thread_pc(thread) == code.address) {
        regfile_set(registers, reg_by_name(registers->layout, arch->syscall_result_name),
                    (uint64_t)-EINTR);
        thread_set_pc(thread, code.address + arch->measure(&code).size);
        outermost->leaves_syscall = true;
    } else if (!outermost->leaves_syscall || thread->in_signal_stop) {
        return false; /* Otherwise an interrupt has overtaken the step. */
    }
    signals_mask(thread);
    schedule_forced_step(thread);
    return true;
}

void calls_cut_short(struct thread *thread)
{
    pop_finished(thread);
    while (thread->calls)
        undo(thread);
}

void calls_free(struct thread *thread)
{
    while (thread->calls)
        pop(thread);
}

bool thread_is_in_call(const struct thread *thread)
{
    return thread->calls && thread->calls->started;
}
