#include "stub/inspect/step/step.h"

#include "base/alloc.h"
#include "dwarf/unwind/unwind.h"
#include "stub/inspect/breakpoints/admitted.h"
#include "stub/inspect/step/course.h"
#include "stub/inspect/step/places.h"

enum {
    /* No kernel's signal frame is smaller, so a lesser move of the stack pointer is no signal. */
    SIGNAL_FRAME_MIN_SIZE = 256,
    MAX_ESCAPES = 16,
};

struct step_trap {
    struct breakpoint breakpoint;
    struct step *step;
    uint64_t floor; /* The stack pointer of the frame that it waits for. */
};

struct step {
    struct target *target;
    struct control *control;
    pid_t tid;
    struct course course;
    struct step_observer observer;
    bool ends_at_return, has_arrived;

    uint64_t last_sp;
    uint64_t jump_sp; /* While in longjmp: the stack pointer that it started with. */

    struct step_trap call_return, signal_return;
    struct step_trap escapes[MAX_ESCAPES]; /* Where a call can turn out never to return. */
    bool watches_escapes;
};

/* Not target_stack_of: the thread pointer would cost a system call at each instruction. */
static struct stack *stack_of(const struct step *step, struct thread *thread)
{
    return stack_new(step->target->view, step->target->modules,
                     (struct view_thread){ thread->tid, .registers = thread_registers(thread) });
}

static bool on_call_return(struct breakpoint *breakpoint, struct thread *thread);
static bool on_signal_return(struct breakpoint *breakpoint, struct thread *thread);
static bool on_longjmp(struct breakpoint *breakpoint, struct thread *thread);
static bool on_catch(struct breakpoint *breakpoint, struct thread *thread);

static const struct breakpoint_ops call_return_ops = { .hit = on_call_return };
static const struct breakpoint_ops signal_return_ops = { .hit = on_signal_return };
static const struct breakpoint_ops escape_ops[] = {
    [ESCAPE_LONGJMP] = { .hit = on_longjmp },
    [ESCAPE_CATCH] = { .hit = on_catch },
};

static struct error *place_trap(struct step *step, struct step_trap *trap,
                                const struct breakpoint_ops *ops, struct where_place site)
{
    struct process *process = control_find_process(step->control, step->target->pid);
    breakpoint_remove(&trap->breakpoint);
    trap->step = step;
    trap->breakpoint = (struct breakpoint){ .ops = ops };
    return admitted_insert(process, step->target->modules, &site, &trap->breakpoint);
}

static void watch_escapes(struct step *step)
{
    if (step->watches_escapes)
        return;
    step->watches_escapes = true;
    struct found_escape found[MAX_ESCAPES];
    size_t count = escapes_find(step->target->modules, found, MAX_ESCAPES);
    for (size_t i = 0; i < count; i++) {
        const struct symbol *symbol = found[i].symbol;
        struct where_place entry = { modules_find(step->target->modules, symbol->address),
                                     symbol->address, .is_thumb = symbol->is_thumb };
        error_free(place_trap(step, &step->escapes[i], &escape_ops[found[i].kind], entry));
    }
}

/* Lets the thread run until it is back in `frame`. Where that cannot be, the step ends here. */
static enum verdict wait_for(struct step *step, struct step_trap *trap, const struct frame *frame)
{
    const struct breakpoint_ops *ops =
        trap == &step->call_return ? &call_return_ops : &signal_return_ops;
    if (!frame || error_discard(place_trap(step, trap, ops, where_place_of_frame(frame))))
        return ARRIVED;
    trap->floor = frame->stack_floor;
    watch_escapes(step);
    return WAIT;
}

static enum verdict judge(struct step *step, struct thread *thread)
{
    AUTO_STACK struct stack *stack = stack_of(step, thread);
    const struct frame *awaited = NULL;
    enum verdict verdict = course_judge(&step->course, stack, &awaited);
    return verdict == WAIT ? wait_for(step, &step->call_return, awaited) : verdict;
}

static struct step_trap *awaited_trap(struct step *step)
{
    if (breakpoint_is_inserted(&step->call_return.breakpoint))
        return &step->call_return;
    return breakpoint_is_inserted(&step->signal_return.breakpoint) ? &step->signal_return : NULL;
}

/* longjmp lands just after the call of setjmp. */
static enum verdict follow_longjmp(struct step *step, struct thread *thread, uint64_t sp)
{
    AUTO_STACK struct stack *stack = stack_of(step, thread);
    if (sp < step->jump_sp || !is_return_address(stack, thread_pc(thread)))
        return GO_ON;
    step->jump_sp = 0;
    const struct step_trap *awaited = awaited_trap(step);
    if (awaited && sp < awaited->floor)
        return WAIT;
    breakpoint_remove(&step->call_return.breakpoint);
    breakpoint_remove(&step->signal_return.breakpoint);
    step->course.stub_sp = 0;
    return step->ends_at_return ? ARRIVED : judge(step, thread);
}

static enum verdict after_instruction(struct step *step, struct thread *thread)
{
    uint64_t pc = thread_pc(thread), sp = thread_sp(thread), last_sp = step->last_sp;
    step->last_sp = sp;
    if (MAX(sp, last_sp) - MIN(sp, last_sp) >= SIGNAL_FRAME_MIN_SIZE) {
        AUTO_STACK struct stack *stack = stack_of(step, thread);
        const struct frame *interrupted = frame_under_handler(stack);
        if (interrupted && interrupted->stack_floor == last_sp)
            return wait_for(step, &step->signal_return, interrupted);
    }
    if (step->jump_sp)
        return follow_longjmp(step, thread, sp);
    if (course_goes_on(&step->course, step->target->view, step->target->modules, pc, sp))
        return GO_ON;
    return judge(step, thread);
}

/* As a stepping thread, it is reported before any other, and hits the breakpoints where it is. */
static void arrive(struct step *step, struct thread *thread)
{
    step->has_arrived = true;
    error_free(thread_resume(thread, (struct resume){ .intent = INTENT_STEP }));
}

static bool on_instruction(struct step_observer *observer, struct thread *thread)
{
    struct step *step = CONTAINER_OF(observer, struct step, observer);
    enum verdict verdict = after_instruction(step, thread);
    if (verdict == ARRIVED)
        arrive(step, thread);
    return verdict == GO_ON;
}

static void on_observation_over(struct step_observer *observer UNUSED)
{
}

static void go_by_instructions(struct step *step, struct thread *thread)
{
    step->last_sp = thread_sp(thread);
    thread_observe_steps(thread, &step->observer);
}

/* NULL if it is another thread that has hit the trap. */
static struct step *step_at(struct breakpoint *breakpoint, const struct thread *thread)
{
    struct step *step = CONTAINER_OF(breakpoint, struct step_trap, breakpoint)->step;
    return thread->tid == step->tid && !step->has_arrived ? step : NULL;
}

static bool on_call_return(struct breakpoint *breakpoint, struct thread *thread)
{
    struct step *step = step_at(breakpoint, thread);
    if (!step || thread_sp(thread) < step->call_return.floor)
        return false; /* In a recursion, an inner call returns to the same address. */
    breakpoint_remove(&step->signal_return.breakpoint);
    struct module *module = modules_find(step->target->modules, thread_pc(thread));
    if (step->ends_at_return && module)
        step->course.stop = stepped_line_stop(&step->course.line, module, thread_pc(thread));

    enum verdict verdict = step->ends_at_return ? ARRIVED : judge(step, thread);
    if (verdict == ARRIVED) {
        arrive(step, thread); /* The trap stays, or its event would be dropped. */
    } else if (verdict == GO_ON) {
        breakpoint_remove(breakpoint);
        go_by_instructions(step, thread);
    }
    return verdict == ARRIVED;
}

static bool on_signal_return(struct breakpoint *breakpoint, struct thread *thread)
{
    struct step *step = step_at(breakpoint, thread);
    if (step && thread_sp(thread) == step->signal_return.floor) {
        breakpoint_remove(breakpoint);
        go_by_instructions(step, thread);
    }
    return false;
}

static bool on_longjmp(struct breakpoint *breakpoint, struct thread *thread)
{
    struct step *step = step_at(breakpoint, thread);
    if (step && awaited_trap(step) && !step->jump_sp) {
        step->jump_sp = thread_sp(thread);
        go_by_instructions(step, thread);
    }
    return false;
}

static bool on_catch(struct breakpoint *breakpoint, struct thread *thread)
{
    struct step *step = step_at(breakpoint, thread);
    const struct step_trap *awaited = step ? awaited_trap(step) : NULL;
    if (!awaited)
        return false;
    AUTO_STACK struct stack *stack = stack_of(step, thread);
    struct frame *catcher = frame_returns_to(stack_frame(stack, 0));
    if (catcher && catcher->stack_floor >= awaited->floor) {
        if (step->ends_at_return)
            course_adopt_frame(&step->course, catcher, catcher->position);
        wait_for(step, &step->call_return, catcher);
    }
    return false;
}

static struct error *begin_step_out(struct step *step, struct frame *frame)
{
    struct frame *caller = frame_returns_to(frame);
    if (wait_for(step, &step->call_return, caller) != WAIT)
        return error_new(ERROR_NOT_FOUND, "cannot step out: no caller of this frame is known");
    course_adopt_frame(&step->course, caller, caller->position);
    step->ends_at_return = true;
    return NULL;
}

static struct error *begin(struct step *step, struct thread *thread, struct source_stop from)
{
    AUTO_STACK struct stack *stack = stack_of(step, thread);
    struct frame *frame = stack_frame(stack, from.hidden_frames);
    if (!frame)
        return error_new(ERROR_UNSUPPORTED, "thread %d is asleep in the kernel, and cannot step",
                         thread->tid);
    course_adopt_frame(&step->course, frame, from.position.line ? from.position : frame->position);
    if (step->course.kind == STEP_OUT && frame->kind != FRAME_INLINE)
        return begin_step_out(step, frame);

    if (step->course.kind <= STEP_OVER && !frame_has_lines(frame)) {
        if (wait_for(step, &step->call_return, caller_with_lines(frame)) == WAIT)
            return NULL;
        step->course.kind = STEP_OVER_INSTRUCTION;
    }
    go_by_instructions(step, thread);
    return NULL;
}

struct error *step_start(struct target *target, struct thread *thread, enum step_kind kind,
                         struct source_stop from, struct step **result)
{
    struct step *step = NEW(struct step);
    *step = (struct step){ .target = target,
                           .control = thread->process->control,
                           .tid = thread->tid,
                           .course.kind = kind,
                           .observer = { on_instruction, on_observation_over } };
    struct error *error = begin(step, thread, from);
    if (error)
        step_free(TAKE(step));
    *result = step;
    return error;
}

bool step_has_ended(const struct step *step, const struct event *event, struct source_stop *stop)
{
    if (!step || !step->has_arrived || event->tid != step->tid ||
        (event->kind != EVENT_STEPPED && event->kind != EVENT_BREAKPOINT))
        return false;
    *stop = step->course.stop;
    return true;
}

void step_free(struct step *step)
{
    if (!step)
        return;
    struct thread *thread = control_find_thread(step->control, step->tid);
    if (thread)
        thread_observe_steps(thread, NULL);
    breakpoint_remove(&step->call_return.breakpoint);
    breakpoint_remove(&step->signal_return.breakpoint);
    for (size_t i = 0; i < MAX_ESCAPES; i++)
        breakpoint_remove(&step->escapes[i].breakpoint);
    free(step->course.line.file);
    free(step);
}
