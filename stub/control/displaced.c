/* gdb's displaced steps.
 *
 * In non-stop mode gdb passes a breakpoint by copying its instruction to a scratch pad, pointing
 * the thread there for one step, and repairing the registers afterwards. If gdb vanishes in
 * between, the thread would run on in the pad, so run control does the repair. gdb may have
 * done some or all of it. */
#include "base/alloc.h"
#include "stub/control/internal.h"

struct displaced_step {
    struct regfile before, prepared;
    uint64_t origin;
    struct small_write pad;
    bool resumed;
    bool taken_over;
};

void displaced_forget(struct thread *thread)
{
    AUTO_FREE struct displaced_step *step = TAKE(thread->displaced);
    if (step) {
        regfile_free(&step->before);
        regfile_free(&step->prepared);
    }
}

void displaced_note_jump(struct thread *thread, const struct regfile *before, uint64_t origin)
{
    const struct process *process = thread->process;
    /* Where there is a link register, gdb rewrites branches in ways that only it can undo. */
    if (process->arch->link_register_name || !process->last_write.size ||
        thread_pc(thread) != process->last_write.address ||
        !space_find_site(process->space, origin))
        return;
    displaced_forget(thread);
    thread->displaced = NEW(struct displaced_step);
    *thread->displaced = (struct displaced_step){
        .before = regfile_copy(before),
        .prepared = regfile_copy(thread_registers(thread)),
        .origin = origin,
        .pad = process->last_write,
    };
}

void displaced_note_resume(struct thread *thread, enum intent intent)
{
    struct displaced_step *step = thread->displaced;
    if (step && !step->resumed && intent == INTENT_STEP)
        step->resumed = true;
    else if (step && !step->taken_over)
        displaced_forget(thread);
}

/* gdb borrows one to stand in for the PC in an operand. */
static void return_borrowed_registers(struct displaced_step *step, struct regfile *now)
{
    for (unsigned number = 0; number < now->layout->pc->number; number++) {
        const struct reg *reg = reg_by_number(now->layout, number);
        uint64_t before, prepared, present;
        if (regfile_get(&step->before, reg, &before) &&
            regfile_get(&step->prepared, reg, &prepared) && regfile_get(now, reg, &present) &&
            present == prepared && before != prepared)
            regfile_set(now, reg, before);
    }
}

void displaced_repair(struct thread *thread)
{
    struct displaced_step *step = thread->displaced;
    if (!step || !step->taken_over || !thread_registers(thread))
        return;
    uint64_t pc = thread_pc(thread);
    return_borrowed_registers(step, thread_registers(thread));
    thread_flush_registers(thread);
    if (pc - step->pad.address <= step->pad.size)
        thread_set_pc(thread, pc - step->pad.address + step->origin);
    else if (pc - step->origin > step->pad.size) /* A jump, call or return can be done again. */
        thread_restore_registers(thread, &step->before);
    restore_if_unchanged(thread->process->space->fd, step->pad.address, step->pad.written,
                         step->pad.replaced, step->pad.size);
    displaced_forget(thread);
}

void displaced_take_over(struct thread *thread)
{
    if (thread->displaced)
        thread->displaced->taken_over = true;
    displaced_repair(thread);
}
