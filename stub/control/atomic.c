/* Stepping a load-exclusive sequence whole. A trap inside one makes its store fail, so a thread
 * that is single-stepped through it goes round for ever. */
#include "base/alloc.h"
#include "stub/control/internal.h"

struct atomic_step {
    struct breakpoint exits[ATOMIC_SEQUENCE_MAX_EXITS];
    size_t count;
};

static bool never_stop(struct breakpoint *breakpoint UNUSED, struct thread *thread UNUSED)
{
    return false;
}

static const struct breakpoint_ops exit_ops = { .hit = never_stop };

bool atomic_step_begin(struct thread *thread)
{
    struct process *process = thread->process;
    const struct arch *arch = process->arch;
    if (!arch->atomic_sequence_exits || !thread_registers(thread))
        return false;
    uint8_t bytes[ATOMIC_SEQUENCE_MAX_SIZE];
    struct code code = { .address = thread_pc(thread), .bytes = bytes };
    code.size = space_read(process->space, code.address, bytes, sizeof bytes);
    code.trap = arch->trap_at_pc ? arch->trap_at_pc(thread_registers(thread)) : arch->traps;
    uint64_t exits[ATOMIC_SEQUENCE_MAX_EXITS];
    size_t count = arch->atomic_sequence_exits(&code, exits);
    if (count == 0)
        return false;

    struct atomic_step *step = thread->atomic_step = NEW(struct atomic_step);
    for (; step->count < count; step->count++) {
        struct breakpoint *exit = &step->exits[step->count];
        *exit = (struct breakpoint){ &exit_ops, BREAKPOINT_SOFTWARE, exits[step->count],
                                     .size = code.trap->kind };
        if (error_discard(breakpoint_insert(process, exit))) {
            atomic_step_end(thread);
            return false;
        }
    }
    return true;
}

bool atomic_step_ends_at(const struct thread *thread, uint64_t pc)
{
    for (size_t i = 0; thread->atomic_step && i < thread->atomic_step->count; i++) {
        if (thread->atomic_step->exits[i].address == pc)
            return true;
    }
    return false;
}

void atomic_step_end(struct thread *thread)
{
    AUTO_FREE struct atomic_step *step = TAKE(thread->atomic_step);
    for (size_t i = 0; step && i < step->count; i++)
        breakpoint_remove(&step->exits[i]);
}
