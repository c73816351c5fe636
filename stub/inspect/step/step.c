#include "stub/inspect/step/step.h"

#include "base/alloc.h"
#include "dwarf/unwind/unwind.h"
#include "stub/inspect/step/places.h"

enum {
    /* No kernel's signal frame is smaller, so a lesser move of the stack pointer is no signal. */
    SIGNAL_FRAME_MIN_SIZE = 256,
    MAX_ESCAPES = 16,
};

enum verdict {
    GO_ON, /* By one more instruction. */
    WAIT,  /* For a trap. */
    ARRIVED,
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
    enum step_kind kind;
    struct step_observer observer;
    bool has_arrived;
    struct source_stop stop;

    /* The machine frame that is being stepped, and the line in it. */
    uint64_t cfa, function;
    struct stepped_line line;
    uint64_t row_start, row_end; /* Nothing can end the step past the start of this row. */
    uint64_t prologue_start, prologue_end; /* Set once it has entered a function. */
    bool ends_at_return;

    uint64_t last_sp;
    uint64_t stub_sp; /* While in a PLT stub: the stack pointer that the callee will start with. */
    bool is_binding;  /* The stub has gone to the loader for the callee's address. */
    uint64_t jump_sp; /* While in longjmp: the stack pointer that it started with. */

    struct step_trap call_return, signal_return;
    struct step_trap escapes[MAX_ESCAPES]; /* Where a call can turn out never to return. */
    bool watches_escapes;
};

static struct stack *stack_of(const struct step *step, struct thread *thread)
{
    return stack_new(step->target->view, step->target->modules,
                     (struct view_thread){ thread->tid, .registers = thread_registers(thread) });
}

static uint64_t cfa_of(const struct frame *frame)
{
    return frame->has_cfa ? frame->cfa : frame->stack_floor;
}

static void adopt_frame(struct step *step, struct frame *frame, struct source_position position)
{
    step->cfa = cfa_of(frame);
    step->function = machine_function_of(frame);
    step->row_start = step->row_end = 0;
    stepped_line_set(&step->line, frame->lookup_pc, frame->inline_depth, position);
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
                                const struct breakpoint_ops *ops, uint64_t address, bool is_thumb)
{
    struct process *process = control_find_process(step->control, step->target->pid);
    breakpoint_remove(&trap->breakpoint);
    trap->step = step;
    trap->breakpoint = (struct breakpoint){ .ops = ops,
                                            .type = BREAKPOINT_SOFTWARE,
                                            .address = address,
                                            .size = arch_trap_for(process->arch, is_thumb)->kind };
    return breakpoint_insert(process, &trap->breakpoint);
}

static void watch_escapes(struct step *step)
{
    if (step->watches_escapes)
        return;
    step->watches_escapes = true;
    struct found_escape found[MAX_ESCAPES];
    size_t count = escapes_find(step->target->modules, found, MAX_ESCAPES);
    for (size_t i = 0; i < count; i++)
        error_free(place_trap(step, &step->escapes[i], &escape_ops[found[i].kind],
                              found[i].symbol->address, found[i].symbol->is_thumb));
}

/* Lets the thread run until it is back in `frame`. Where that cannot be, the step ends here. */
static enum verdict wait_for(struct step *step, struct step_trap *trap, const struct frame *frame)
{
    const struct breakpoint_ops *ops =
        trap == &step->call_return ? &call_return_ops : &signal_return_ops;
    if (!frame || !modules_is_code(step->target->modules, frame->pc) ||
        error_discard(place_trap(step, trap, ops, frame->pc, frame->is_thumb)))
        return ARRIVED;
    trap->floor = frame->stack_floor;
    watch_escapes(step);
    return WAIT;
}

static enum verdict judge_own_frame(struct step *step, struct frame *frame)
{
    uint64_t pc = frame->pc;
    if (step->prologue_end) {
        step->stop = stepped_line_stop(&step->line, frame->module, pc);
        return pc >= step->prologue_start && pc < step->prologue_end ? GO_ON : ARRIVED;
    }
    struct line_row row;
    if (!frame->module || !line_at(frame->module, pc, &row) ||
        stepped_line_ends(&step->line, step->kind, frame->module, pc, &step->stop))
        return ARRIVED;
    step->row_start = row.address;
    step->row_end = row.end;
    return GO_ON;
}

static enum verdict judge_callee(struct step *step, struct frame *frame)
{
    bool may_enter = step->kind == STEP_IN && !step->prologue_end;
    if (may_enter && is_in_plt(frame->module, frame->pc)) {
        step->stub_sp = frame->stack_floor;
        step->is_binding = false;
        return GO_ON;
    }
    if (!may_enter || !frame_has_lines(frame))
        return wait_for(step, &step->call_return, frame_returns_to(frame));

    struct frame *host = frame_host(frame);
    adopt_frame(step, host, host->position);
    step->prologue_start = frame->pc;
    step->prologue_end = frame_body_start(host);
    return judge_own_frame(step, frame);
}

static enum verdict judge_caller(struct step *step, struct frame *frame)
{
    step->prologue_end = 0;
    if (!frame_has_lines(frame)) {
        adopt_frame(step, frame, frame->position);
        return wait_for(step, &step->call_return, caller_with_lines(frame));
    }

    /* Any statement that begins here is new. If none does, the call's line is to be finished. */
    size_t count;
    const struct function_scope *call = scopes_at(frame->module, frame->pc - 1, &count);
    adopt_frame(step, frame, frame->position);
    stepped_line_set(&step->line, frame->pc - 1, (unsigned)count - 1,
                     (struct source_position){ 0 });
    if (step->kind == STEP_OUT) {
        step->stop = stepped_line_stop(&step->line, frame->module, frame->pc);
        return ARRIVED;
    }
    enum verdict verdict = judge_own_frame(step, frame);
    if (!step->line.line)
        stepped_line_set(&step->line, frame->pc - 1, (unsigned)count - 1, call->position);
    return verdict;
}

static enum verdict judge(struct step *step, struct thread *thread)
{
    AUTO_STACK struct stack *stack = stack_of(step, thread);
    struct frame *frame = stack_frame(stack, 0);
    step->stop = (struct source_stop){ 0 };
    if (!frame || step->kind == STEP_IN_INSTRUCTION)
        return ARRIVED;
    uint64_t cfa = cfa_of(frame);
    if (step->kind == STEP_OVER_INSTRUCTION) {
        bool has_called = cfa < step->cfa && machine_frame_is_new(frame, step->cfa);
        return has_called ? wait_for(step, &step->call_return, frame_returns_to(frame)) : ARRIVED;
    }
    if (frame->kind == FRAME_SIGNAL) { /* A handler has returned, perhaps to another stack. */
        step->cfa = 0;
        return GO_ON;
    }
    if (cfa > step->cfa)
        return judge_caller(step, frame);
    if (cfa < step->cfa || machine_function_of(frame) != step->function)
        return judge_callee(step, frame);
    return judge_own_frame(step, frame);
}

static bool is_still_in_stub(struct step *step, uint64_t pc, uint64_t sp)
{
    struct modules *modules = step->target->modules;
    struct module *module = modules_find(modules, pc);
    step->is_binding |= sp < step->stub_sp;
    return sp < step->stub_sp || is_in_plt(module, pc) ||
           (step->is_binding && module &&
            module == modules_find(modules, view_auxv_value(step->target->view, AT_BASE)));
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
    step->stub_sp = 0;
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
    if (step->stub_sp && is_still_in_stub(step, pc, sp))
        return GO_ON;
    step->stub_sp = 0;
    return pc > step->row_start && pc < step->row_end ? GO_ON : judge(step, thread);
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
        step->stop = stepped_line_stop(&step->line, module, thread_pc(thread));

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
            adopt_frame(step, catcher, catcher->position);
        wait_for(step, &step->call_return, catcher);
    }
    return false;
}

static struct error *begin_step_out(struct step *step, struct frame *frame)
{
    struct frame *caller = frame_returns_to(frame);
    if (wait_for(step, &step->call_return, caller) != WAIT)
        return error_new(ERROR_NOT_FOUND, "cannot step out: no caller of this frame is known");
    adopt_frame(step, caller, caller->position);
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
    adopt_frame(step, frame, from.position.line ? from.position : frame->position);
    if (step->kind == STEP_OUT && frame->kind != FRAME_INLINE)
        return begin_step_out(step, frame);

    if (step->kind <= STEP_OVER && !frame_has_lines(frame)) {
        if (wait_for(step, &step->call_return, caller_with_lines(frame)) == WAIT)
            return NULL;
        step->kind = STEP_OVER_INSTRUCTION;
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
                           .kind = kind,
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
    *stop = step->stop;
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
    free(step->line.file);
    free(step);
}
