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
    bool is_rewritten; /* Only gdb knows how to finish it, but it can be done again. */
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

/* gdb writes ARM code one instruction, or half of one, at a time. */
void displaced_note_write(struct process *process, uint64_t address, const void *bytes, size_t size)
{
    struct small_write *last = &process->last_write;
    bool is_next_piece = address == last->address + last->size && size <= TRAP_MAX_SIZE &&
                         size <= sizeof last->written - last->size;
    if (!is_next_piece)
        *last = (struct small_write){ .address = address };
    if (size > sizeof last->written)
        return;
    memcpy(last->written + last->size, bytes, size);
    last->size += space_read(process->space, address, last->replaced + last->size, size);
}

/* Where there is a link register, gdb puts other instructions in place of those that use the PC. */
static bool is_rewritten(struct thread *thread, uint64_t origin, const struct small_write *pad)
{
    const struct arch *arch = thread->process->arch;
    if (!arch->link_register_name)
        return false;
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    struct code code = thread_code(thread, origin, bytes, sizeof bytes);
    return memcmp(bytes, pad->written, arch->measure(&code).size) != 0;
}

void displaced_note_jump(struct thread *thread, const struct regfile *before, uint64_t origin)
{
    const struct process *process = thread->process;
    if (!process->last_write.size || thread_pc(thread) != process->last_write.address ||
        !space_find_site(process->space, origin))
        return;
    displaced_forget(thread);
    thread->displaced = NEW(struct displaced_step);
    *thread->displaced = (struct displaced_step){
        .before = regfile_copy(before),
        .prepared = regfile_copy(thread_registers(thread)),
        .origin = origin,
        .pad = process->last_write,
        .is_rewritten = is_rewritten(thread, origin, &process->last_write),
    };
}

/* For 32-bit ARM gdb does not step, but ends the copy with a trap. */
static bool ends_in_trap(const struct small_write *pad, const struct arch *arch)
{
    for (const struct trap *trap = arch->traps; trap < arch->traps + arch->trap_count; trap++) {
        if (pad->size > trap->size &&
            memcmp(pad->written + pad->size - trap->size, trap->bytes, trap->size) == 0)
            return true;
    }
    return false;
}

void displaced_note_resume(struct thread *thread, enum intent intent)
{
    struct displaced_step *step = thread->displaced;
    if (step && !step->resumed &&
        (intent == INTENT_STEP || ends_in_trap(&step->pad, thread->process->arch)))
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
    bool in_pad = pc - step->pad.address <= step->pad.size;
    bool has_jumped = !in_pad && pc - step->origin > step->pad.size;
    if (step->is_rewritten || has_jumped) /* A jump, call or return can be done again. */
        thread_restore_registers(thread, &step->before);
    else if (in_pad)
        thread_set_pc(thread, pc - step->pad.address + step->origin);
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

bool displaced_claims_trap(const struct thread *thread, uint64_t address)
{
    const struct displaced_step *step = thread->displaced;
    return step && step->taken_over && address - step->pad.address < step->pad.size;
}
