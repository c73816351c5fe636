#include "stub/session/step.h"

#include "base/alloc.h"
#include "dwarf/unwind/unwind.h"
#include "stub/session/escapes.h"
#include "stub/session/step_code.h"
#include "stub/session/step_frames.h"
#include "stub/session/step_trap.h"

enum {
    /* No kernel's signal frame is smaller, so a lesser move of the stack pointer is no signal. */
    SIGNAL_FRAME_MIN_SIZE = 256,
    MAX_ESCAPES = 16,
    MAX_UNSEEN_INSTRUCTIONS = 16, /* Then the worker gets a look, even within one row. */
    LOOKS_BEFORE_RUNNING = 24,    /* A line that takes more of them is likely to be a loop. */
};

/* Shared with the loop, which lets the thread go through a row of the line table by itself. */
struct step_progress {
    uint64_t row_start, row_end;
    uint64_t sp, previous_sp;
    unsigned unseen;
};

struct step {
    struct program *program;
    pid_t tid;
    struct step_rules rules;
    struct hook instructions;
    bool ends_at_return, has_arrived;
    uint64_t returns_from;
    unsigned looks;

    uint64_t jump_sp; /* While in longjmp: the stack pointer that it started with. */

    struct step_trap call_return, signal_return;
    struct line_fence fence;
    struct step_trap escapes[MAX_ESCAPES]; /* Where a call can turn out never to return. */
    bool watches_escapes;
};

static bool on_call_return(struct hook *hook, struct hit *hit);
static bool on_signal_return(struct hook *hook, struct hit *hit);
static bool on_line_exit(struct hook *hook, struct hit *hit);
static bool on_longjmp(struct hook *hook, struct hit *hit);
static bool on_catch(struct hook *hook, struct hit *hit);

static const struct hook_ops call_return_ops = { .hit = on_call_return };
static const struct hook_ops signal_return_ops = { .hit = on_signal_return };
static const struct hook_ops line_exit_ops = { .hit = on_line_exit };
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
static enum step_move wait_for(struct step *step, struct step_trap *trap, struct frame *frame)
{
    const struct hook_ops *ops = trap == &step->call_return ? &call_return_ops : &signal_return_ops;
    if (!frame || error_discard(place_trap(step, trap, ops, where_place_of_frame(frame))))
        return ARRIVED;
    step_trap_aim(trap, frame);
    watch_escapes(step);
    return WAIT;
}

static void stop_waiting(struct step *step)
{
    hook_remove(&step->call_return.hook);
    hook_remove(&step->signal_return.hook);
    line_fence_remove(&step->fence);
}

/* Puts a trap on each way out of the line, if it can. */
static enum step_move run_line(struct step *step, struct frame *frame)
{
    AUTO_ARRAY UT_array exits = ARRAY_OF(uint64_t);
    bool is_known = line_find_exits(&step->rules, step->program->modules, frame->pc, &exits);
    const uint64_t *first = utarray_front(&exits);
    if (is_known && first && *first == frame->pc)
        return GO_ON;
    step->looks = 0;
    struct step_trap model = { { &line_exit_ops, step->program, .only_tid = step->tid },
                               .step = step };
    if (!is_known || error_discard(line_fence_put(&step->fence, model, frame, &exits)))
        return GO_ON;
    watch_escapes(step);
    return WAIT;
}

static enum step_move judge(struct step *step, struct hit *hit)
{
    AUTO_STACK struct stack *stack = program_stack(step->program, &hit->thread);
    struct frame *awaited = NULL;
    enum step_move move = rules_judge(&step->rules, stack, &awaited);
    if (move == GO_ON && step->rules.is_on_line && ++step->looks >= LOOKS_BEFORE_RUNNING)
        return run_line(step, stack_frame(stack, 0));
    return move == WAIT ? wait_for(step, &step->call_return, awaited) : move;
}

static struct step_trap *awaited_trap(struct step *step)
{
    if (hook_is_inserted(&step->call_return.hook))
        return &step->call_return;
    return hook_is_inserted(&step->signal_return.hook) ? &step->signal_return : step->fence.traps;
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
    stop_waiting(step);
    step->rules.stub_sp = step->returns_from = 0;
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
    return pc > progress->row_start && pc < progress->row_end &&
                   ++progress->unseen < MAX_UNSEEN_INSTRUCTIONS &&
                   !may_have_entered_handler(progress)
               ? HOOK_IGNORES
               : HOOK_WAITS;
}

static enum step_move after_instruction(struct step *step, struct hit *hit)
{
    const struct step_progress *progress = step->instructions.shared;
    if (may_have_entered_handler(progress)) {
        AUTO_STACK struct stack *stack = program_stack(step->program, &hit->thread);
        struct frame *interrupted = frame_under_handler(stack);
        if (interrupted && interrupted->stack_floor == progress->previous_sp)
            return wait_for(step, &step->signal_return, interrupted);
    }
    if (step->jump_sp)
        return follow_longjmp(step, hit);
    if (rules_go_on(&step->rules, step->program->view, step->program->modules, hit->pc, hit->sp) &&
        progress->unseen < MAX_UNSEEN_INSTRUCTIONS)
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
    stop_waiting(step);
    struct module *module = modules_find(step->program->modules, hit->pc);
    if (step->ends_at_return && module)
        step->rules.stop = stepped_line_stop(&step->rules.line, module, hit->pc);
    return make_move(step, hit, step->ends_at_return ? ARRIVED : judge(step, hit));
}

static bool on_line_exit(struct hook *hook, struct hit *hit)
{
    struct step *step = step_of(hook);
    if (!step)
        return false;
    AUTO_STACK struct stack *stack = program_stack(step->program, &hit->thread);
    const struct frame *frame = stack_frame(stack, 0);
    if (frame && frame_cfa_bound(frame) < step->rules.cfa)
        return false; /* An inner call of a recursion. */
    stop_waiting(step);
    return make_move(step, hit, judge(step, hit));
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

/* Rust's runtime is some calls deep by now, so the stack pointer does not tell what is left. */
static bool on_catch(struct hook *hook, struct hit *hit)
{
    struct step *step = step_of(hook);
    const struct step_trap *awaited = step ? awaited_trap(step) : NULL;
    if (!awaited)
        return false;
    AUTO_STACK struct stack *stack = program_stack(step->program, &hit->thread);
    struct frame *catcher = frame_returns_to(stack_frame(stack, 0));
    struct frame *survivor = step_trap_find_frame(awaited, catcher);
    if (!catcher || (survivor && survivor->pc == awaited->pc))
        return false;
    catcher = own_frame_from(&step->rules.wish.foreign, survivor ?: catcher) ?: catcher;
    stop_waiting(step);
    step->returns_from = 0;
    if (step->ends_at_return)
        rules_adopt_frame(&step->rules, catcher, catcher->position);
    return make_move(step, hit, wait_for(step, &step->call_return, catcher));
}

static struct error *begin_step_out(struct step *step, struct frame *frame)
{
    struct frame *direct = frame_returns_to(frame), *caller = direct;
    if (direct && frame_is_foreign(&step->rules.wish.foreign, direct))
        caller = own_frame_from(&step->rules.wish.foreign, direct) ?: direct;
    if (wait_for(step, &step->call_return, caller) != WAIT)
        return error_new(ERROR_NOT_FOUND, "cannot step out: no caller of this frame is known");
    rules_adopt_frame(&step->rules, caller, caller->position);
    step->ends_at_return = true;
    step->returns_from = frame_host(caller) == frame_host(direct) ? frame->lookup_pc : 0;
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
    if (step->rules.wish.kind == STEP_OUT && frame->kind != FRAME_INLINE)
        return begin_step_out(step, frame);

    struct frame *own = own_frame_from(&step->rules.wish.foreign, frame);
    if (step->rules.wish.kind <= STEP_OVER && (!own || frame_host(own) != frame_host(frame))) {
        if (wait_for(step, &step->call_return, own) == WAIT)
            return NULL;
        step->rules.wish.kind = STEP_OVER_INSTRUCTION;
    }
    uint64_t sp = 0;
    regfile_get(&thread->registers, thread->registers.layout->sp, &sp);
    go_by_instructions(step, sp);
    return NULL;
}

struct error *step_start(struct program *program, struct snapshot_thread *thread,
                         struct step_wish wish, struct source_stop from, struct step **result)
{
    static const struct hook_ops ops = { on_instruction, filter_instruction,
                                         .shared_size = sizeof(struct step_progress) };
    struct step *step = NEW(struct step);
    *step = (struct step){ .program = program,
                           .tid = thread->tid,
                           .rules.wish = wish,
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

uint64_t step_returned_from(const struct step *step)
{
    return step && step->has_arrived ? step->returns_from : 0;
}

void step_free(struct step *step)
{
    if (!step)
        return;
    hook_remove(&step->instructions);
    stop_waiting(step);
    for (size_t i = 0; i < MAX_ESCAPES; i++)
        hook_remove(&step->escapes[i].hook);
    free(step->rules.line.file);
    free(step);
}
