#include "stub/session/step.h"

#include "base/alloc.h"
#include "dwarf/unwind/unwind.h"
#include "stub/session/escapes.h"
#include "stub/session/hook.h"
#include "stub/session/step_frames.h"
#include "stub/session/step_rules.h"

enum {
    /* No kernel's signal frame is smaller, so a lesser move of the stack pointer is no signal. */
    SIGNAL_FRAME_MIN_SIZE = 256,
    MAX_ESCAPES = 16,
};

struct step_trap {
    struct hook hook;
    struct step *step;
    uint64_t floor; /* The stack pointer of the frame that it waits for. */
};

/* Shared with the loop, which lets the thread go through a row of the line table by itself. */
struct step_progress {
    uint64_t row_start, row_end;
    uint64_t sp, previous_sp;
};

struct step {
    struct program *program;
    pid_t tid;
    struct step_rules rules;
    struct hook instructions;
    bool ends_at_return, has_arrived;

    uint64_t jump_sp; /* While in longjmp: the stack pointer that it started with. */

    struct step_trap call_return, signal_return;
    struct step_trap escapes[MAX_ESCAPES]; /* Where a call can turn out never to return. */
    bool watches_escapes;
};

static bool on_call_return(struct hook *hook, struct hit *hit);
static bool on_signal_return(struct hook *hook, struct hit *hit);
static bool on_longjmp(struct hook *hook, struct hit *hit);
static bool on_catch(struct hook *hook, struct hit *hit);

static const struct hook_ops call_return_ops = { .hit = on_call_return };
static const struct hook_ops signal_return_ops = { .hit = on_signal_return };
static const struct hook_ops escape_ops[] = {
    [ESCAPE_LONGJMP] = { .hit = on_longjmp },
    [ESCAPE_CATCH] = { .hit = on_catch },
};

static struct error *place_trap(struct step *step, struct step_trap *trap,
                                const struct hook_ops *ops, struct where_place place)
{
    hook_remove(&trap->hook);
    *trap = (struct step_trap){ { ops, step->program, .only_tid = step->tid }, .step = step };
    return hook_insert(&trap->hook, &place);
}

static void watch_escapes(struct step *step)
{
    if (step->watches_escapes)
        return;
    step->watches_escapes = true;
    AUTO_ARRAY UT_array found = ARRAY_OF(struct found_escape);
    escapes_find(step->program->modules, &found);
    struct step_trap *trap = step->escapes;
    ARRAY_EACH(const struct found_escape, escape, &found) {
        if (escape->kind != ESCAPE_THROW && trap < step->escapes + MAX_ESCAPES)
            error_free(place_trap(step, trap++, &escape_ops[escape->kind], escape->entry));
    }
}

/* Lets the thread run until it is back in `frame`. Where that cannot be, the step ends here. */
static enum step_move wait_for(struct step *step, struct step_trap *trap, const struct frame *frame)
{
    const struct hook_ops *ops = trap == &step->call_return ? &call_return_ops : &signal_return_ops;
    if (!frame || error_discard(place_trap(step, trap, ops, where_place_of_frame(frame))))
        return ARRIVED;
    trap->floor = frame->stack_floor;
    watch_escapes(step);
    return WAIT;
}

static enum step_move judge(struct step *step, struct hit *hit)
{
    AUTO_STACK struct stack *stack = program_stack(step->program, &hit->thread);
    const struct frame *awaited = NULL;
    enum step_move move = rules_judge(&step->rules, stack, &awaited);
    return move == WAIT ? wait_for(step, &step->call_return, awaited) : move;
}

static struct step_trap *awaited_trap(struct step *step)
{
    if (hook_is_inserted(&step->call_return.hook))
        return &step->call_return;
    return hook_is_inserted(&step->signal_return.hook) ? &step->signal_return : NULL;
}

/* longjmp lands just after the call of setjmp. */
static enum step_move follow_longjmp(struct step *step, struct hit *hit)
{
    AUTO_STACK struct stack *stack = program_stack(step->program, &hit->thread);
    if (hit->sp < step->jump_sp || !is_return_address(stack, hit->pc))
        return GO_ON;
    step->jump_sp = 0;
    const struct step_trap *awaited = awaited_trap(step);
    if (awaited && hit->sp < awaited->floor)
        return WAIT;
    hook_remove(&step->call_return.hook);
    hook_remove(&step->signal_return.hook);
    step->rules.stub_sp = 0;
    return step->ends_at_return ? ARRIVED : judge(step, hit);
}

static bool may_have_entered_handler(const struct step_progress *progress)
{
    return MAX(progress->sp, progress->previous_sp) - MIN(progress->sp, progress->previous_sp) >=
           SIGNAL_FRAME_MIN_SIZE;
}

static enum hook_wait filter_instruction(void *shared, struct thread *thread)
{
    struct step_progress *progress = shared;
    uint64_t pc = thread_pc(thread);
    progress->previous_sp = progress->sp;
    progress->sp = thread_sp(thread);
    return pc > progress->row_start && pc < progress->row_end && !may_have_entered_handler(progress)
               ? HOOK_IGNORES
               : HOOK_WAITS;
}

static enum step_move after_instruction(struct step *step, struct hit *hit)
{
    const struct step_progress *progress = step->instructions.shared;
    if (may_have_entered_handler(progress)) {
        AUTO_STACK struct stack *stack = program_stack(step->program, &hit->thread);
        const struct frame *interrupted = frame_under_handler(stack);
        if (interrupted && interrupted->stack_floor == progress->previous_sp)
            return wait_for(step, &step->signal_return, interrupted);
    }
    if (step->jump_sp)
        return follow_longjmp(step, hit);
    if (rules_go_on(&step->rules, step->program->view, step->program->modules, hit->pc, hit->sp))
        return GO_ON;
    return judge(step, hit);
}

/* For a thread that is stopped, with this stack pointer. */
static void go_by_instructions(struct step *step, uint64_t sp)
{
    if (!hook_is_inserted(&step->instructions) &&
        error_discard(hook_follow_steps(&step->instructions)))
        return; /* The thread has gone. */
    struct step_progress *progress = step->instructions.shared;
    bool is_in_row = !step->jump_sp && !step->rules.stub_sp;
    *progress = (struct step_progress){ step->rules.row_start, is_in_row ? step->rules.row_end : 0,
                                        .sp = sp };
}

static bool make_move(struct step *step, struct hit *hit, enum step_move move)
{
    if (move == GO_ON)
        go_by_instructions(step, hit->sp);
    else
        hook_remove(&step->instructions);
    hit->ends_step = step->has_arrived = move == ARRIVED;
    return false;
}

static bool on_instruction(struct hook *hook, struct hit *hit)
{
    struct step *step = CONTAINER_OF(hook, struct step, instructions);
    return make_move(step, hit, after_instruction(step, hit));
}

/* NULL once it has arrived. */
static struct step *step_of(struct hook *hook)
{
    struct step *step = CONTAINER_OF(hook, struct step_trap, hook)->step;
    return step->has_arrived ? NULL : step;
}

static bool on_call_return(struct hook *hook, struct hit *hit)
{
    struct step *step = step_of(hook);
    if (!step || hit->sp < step->call_return.floor)
        return false; /* In a recursion, an inner call returns to the same address. */
    hook_remove(&step->call_return.hook);
    hook_remove(&step->signal_return.hook);
    struct module *module = modules_find(step->program->modules, hit->pc);
    if (step->ends_at_return && module)
        step->rules.stop = stepped_line_stop(&step->rules.line, module, hit->pc);
    return make_move(step, hit, step->ends_at_return ? ARRIVED : judge(step, hit));
}

static bool on_signal_return(struct hook *hook, struct hit *hit)
{
    struct step *step = step_of(hook);
    if (step && hit->sp == step->signal_return.floor) {
        hook_remove(hook);
        go_by_instructions(step, hit->sp);
    }
    return false;
}

static bool on_longjmp(struct hook *hook, struct hit *hit)
{
    struct step *step = step_of(hook);
    if (step && awaited_trap(step) && !step->jump_sp) {
        step->jump_sp = hit->sp;
        go_by_instructions(step, hit->sp);
    }
    return false;
}

static bool on_catch(struct hook *hook, struct hit *hit)
{
    struct step *step = step_of(hook);
    const struct step_trap *awaited = step ? awaited_trap(step) : NULL;
    if (!awaited)
        return false;
    AUTO_STACK struct stack *stack = program_stack(step->program, &hit->thread);
    struct frame *catcher = frame_returns_to(stack_frame(stack, 0));
    if (catcher && catcher->stack_floor >= awaited->floor) {
        if (step->ends_at_return)
            rules_adopt_frame(&step->rules, catcher, catcher->position);
        wait_for(step, &step->call_return, catcher);
    }
    return false;
}

static struct error *begin_step_out(struct step *step, struct frame *frame)
{
    struct frame *caller = frame_returns_to(frame);
    if (wait_for(step, &step->call_return, caller) != WAIT)
        return error_new(ERROR_NOT_FOUND, "cannot step out: no caller of this frame is known");
    rules_adopt_frame(&step->rules, caller, caller->position);
    step->ends_at_return = true;
    return NULL;
}

static struct error *begin(struct step *step, struct snapshot_thread *thread,
                           struct source_stop from)
{
    AUTO_STACK struct stack *stack = program_stack(step->program, thread);
    struct frame *frame = stack_frame(stack, from.hidden_frames);
    if (!frame)
        return error_new(ERROR_UNSUPPORTED, "thread %d is asleep in the kernel, and cannot step",
                         thread->tid);
    rules_adopt_frame(&step->rules, frame, from.position.line ? from.position : frame->position);
    if (step->rules.kind == STEP_OUT && frame->kind != FRAME_INLINE)
        return begin_step_out(step, frame);

    if (step->rules.kind <= STEP_OVER && !frame_has_lines(frame)) {
        if (wait_for(step, &step->call_return, caller_with_lines(frame)) == WAIT)
            return NULL;
        step->rules.kind = STEP_OVER_INSTRUCTION;
    }
    uint64_t sp = 0;
    regfile_get(&thread->registers, thread->registers.layout->sp, &sp);
    go_by_instructions(step, sp);
    return NULL;
}

struct error *step_start(struct program *program, struct snapshot_thread *thread,
                         enum step_kind kind, struct source_stop from, struct step **result)
{
    static const struct hook_ops ops = { on_instruction, filter_instruction,
                                         .shared_size = sizeof(struct step_progress) };
    struct step *step = NEW(struct step);
    *step = (struct step){ .program = program,
                           .tid = thread->tid,
                           .rules.kind = kind,
                           .instructions = { &ops, program, .only_tid = thread->tid } };
    struct error *error = begin(step, thread, from);
    if (error)
        step_free(TAKE(step));
    *result = step;
    return error;
}

pid_t step_arrival(const struct step *step, struct source_stop *stop)
{
    if (!step || !step->has_arrived)
        return 0;
    *stop = step->rules.stop;
    return step->tid;
}

void step_free(struct step *step)
{
    if (!step)
        return;
    hook_remove(&step->instructions);
    hook_remove(&step->call_return.hook);
    hook_remove(&step->signal_return.hook);
    for (size_t i = 0; i < MAX_ESCAPES; i++)
        hook_remove(&step->escapes[i].hook);
    free(step->rules.line.file);
    free(step);
}
