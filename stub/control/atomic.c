#include "stub/control/atomic.h"

#include "base/alloc.h"
#include "stub/control/breakpoint.h"
#include "stub/control/registers.h"
#include "stub/control/space.h"
#include "stub/control/vote.h"

struct atomic_step {
    uint64_t start;
    struct breakpoint exits[ATOMIC_SEQUENCE_MAX_EXITS]; /* The first is where the sequence ends. */
    size_t count;
    bool is_retry; /* The traps inside the sequence are lifted. */
};

/* The next try of a sequence in which a thread has trapped. */
struct atomic_retry {
    struct breakpoint at_load;
    bool in_hardware; /* A debug register caused the trap. */
};

static bool never_stop(struct breakpoint *breakpoint UNUSED, struct thread *thread UNUSED)
{
    return false;
}

static void set_inner_traps(const struct atomic_step *step, struct space *space,
                            void (*set)(struct site *))
{
    for (uint64_t address = step->start + 1; address < step->exits[0].address; address++) {
        struct site *site = space_find_site(space, address);
        if (site && site->owners)
            set(site);
    }
}

bool atomic_step_begin(struct thread *thread)
{
    static const struct breakpoint_ops exit_ops = { .hit = never_stop };
    struct process *process = thread->process;
    if (!process->arch->atomic_sequence_exits || !thread_registers(thread))
        return false;
    uint8_t bytes[ATOMIC_SEQUENCE_MAX_SIZE];
    struct code code = thread_code(thread, thread_pc(thread), bytes, sizeof bytes);
    uint64_t exits[ATOMIC_SEQUENCE_MAX_EXITS];
    size_t count = process->arch->atomic_sequence_exits(&code, exits);
    if (count == 0)
        return false;

    struct atomic_step *step = thread->atomic_step = NEW(struct atomic_step);
    for (step->start = code.address; step->count < count; step->count++) {
        struct breakpoint *exit = &step->exits[step->count];
        *exit = (struct breakpoint){ &exit_ops, BREAKPOINT_SOFTWARE, exits[step->count],
                                     .size = code.trap->kind };
        if (error_discard(breakpoint_insert(process, exit))) {
            atomic_step_end(thread);
            return false;
        }
    }
    /* Only in a step-over are the other threads held, which would miss the lifted traps. */
    step->is_retry = thread->pass.way == PASS_STEP_OVER && thread->atomic_retry &&
                     thread->atomic_retry->at_load.address == step->start;
    if (step->is_retry)
        set_inner_traps(step, process->space, site_disarm);
    return true;
}

bool atomic_step_finish(struct thread *thread, uint64_t pc)
{
    const struct atomic_step *step = thread->atomic_step;
    bool finished = false;
    for (size_t i = 0; step && i < step->count; i++)
        finished |= step->exits[i].address == pc;
    if (finished && step->is_retry)
        atomic_forget_retry(thread);
    return finished;
}

void atomic_step_end(struct thread *thread)
{
    AUTO_FREE struct atomic_step *step = TAKE(thread->atomic_step);
    if (step && step->is_retry)
        set_inner_traps(step, thread->process->space, site_arm);
    for (size_t i = 0; step && i < step->count; i++)
        breakpoint_remove(&step->exits[i]);
}

/* If the thread is in the middle of a sequence, aims `at_load` at its load-exclusive. */
static bool find_load(struct thread *thread, struct breakpoint *at_load)
{
    uint8_t bytes[2 * ATOMIC_SEQUENCE_MAX_SIZE];
    uint64_t pc = thread_pc(thread);
    size_t before = ATOMIC_SEQUENCE_MAX_SIZE;
    struct code around = thread_code(thread, pc - before, bytes, sizeof bytes);
    if (around.size < before) { /* Nothing is mapped below the PC's page. */
        before = MIN(before, pc % (uint64_t)getpagesize());
        around = thread_code(thread, pc - before, bytes, sizeof bytes);
    }
    const struct trap *trap = around.trap;
    for (size_t back = trap->size; back <= before && before < around.size; back += trap->size) {
        size_t size = MIN(around.size - before + back, (size_t)ATOMIC_SEQUENCE_MAX_SIZE);
        struct code code = { pc - back, bytes + before - back, size, trap };
        uint64_t exits[ATOMIC_SEQUENCE_MAX_EXITS];
        if (thread->process->arch->atomic_sequence_exits(&code, exits)) {
            at_load->address = code.address;
            at_load->size = trap->kind;
            return pc < exits[0];
        }
    }
    return false;
}

/* The pass of this breakpoint is the step through the sequence. */
static bool on_retry(struct breakpoint *breakpoint, struct thread *thread)
{
    const struct atomic_retry *retry = thread->atomic_retry;
    if (retry && breakpoint == &retry->at_load && retry->in_hardware)
        votes_note(thread, breakpoint->address, VOTED_IN_HARDWARE);
    return false;
}

bool atomic_expect_retry(struct thread *thread, bool in_hardware)
{
    static const struct breakpoint_ops ops = { .hit = on_retry };
    struct breakpoint at_load = { &ops, .type = BREAKPOINT_SOFTWARE };
    if (!thread->process->arch->atomic_sequence_exits || !thread_registers(thread) ||
        !find_load(thread, &at_load))
        return false;
    in_hardware |= thread->atomic_retry && thread->atomic_retry->in_hardware;
    atomic_forget_retry(thread);
    struct atomic_retry *retry = thread->atomic_retry = NEW(struct atomic_retry);
    *retry = (struct atomic_retry){ at_load, in_hardware };
    if (error_discard(breakpoint_insert(thread->process, &retry->at_load)))
        atomic_forget_retry(thread);
    return thread->atomic_retry;
}

void atomic_forget_retry(struct thread *thread)
{
    AUTO_FREE struct atomic_retry *retry = TAKE(thread->atomic_retry);
    if (retry)
        breakpoint_remove(&retry->at_load);
}
