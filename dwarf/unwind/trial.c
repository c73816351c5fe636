#include "dwarf/unwind/trial.h"

#include "dwarf/module/descriptor.h"
#include "dwarf/module/symbols.h"
#include "dwarf/unwind/cfi.h"
#include "dwarf/unwind/reach.h"
#include "dwarf/unwind/references.h"

enum {
    MAX_TRIAL_STEPS = 1 << 22, /* For one stack. */
    MAX_TRIAL_DEPTH = 3,       /* Of trials inside trials, for other registers. */
    CLONE_TAIL_SIZE = 32,
    THREAD_START_FRAMES = 2, /* The C library's, outside a thread's first function, */
    MAIN_START_FRAMES = 3,   /* and outside main. */
};

static const char no_fit[] = "no caller fits the stack; use --hold";
static const char many_fit[] = "more than one caller fits the stack; use --hold";

/* As the call left it: with its Thumb bit. */
static uint64_t return_address_of(const struct unwind_step *step)
{
    return step->pc | step->to_thumb;
}

/* makecontext and its like have a function return to the start of another. */
static bool returns_to_entry(const struct stack *stack, const struct unwind_step *step)
{
    const struct walked_function *function = walk_function(stack->modules, step->pc);
    return function && function->start == step->pc;
}

static enum reach reach_of_step(const struct frame *callee, const struct unwind_step *step)
{
    struct stack *stack = callee->stack;
    if (step->from_signal || signal_trampoline_at(stack->view, step->pc))
        return REACH_PERHAPS;
    if (!is_return_address(stack, return_address_of(step)))
        return REACH_NEVER;
    uint64_t target = direct_call_target(stack->modules, return_address_of(step));
    return target ? reach_from(stack->modules, target, frame_code(callee)) : REACH_PERHAPS;
}

bool step_fits(const struct frame *callee, const struct unwind_step *step)
{
    return reach_of_step(callee, step) != REACH_NEVER || returns_to_entry(callee->stack, step);
}

static bool has_right_size(struct frame *callee, const struct unwind_step *step)
{
    const struct walked_call *call = walked_call_at(frame_code(callee), callee->pc);
    uint64_t sp;
    return !call || call->size_kind != SIZE_FIXED || !step->has_cfa || step->from_signal ||
           !frame_get_sp(callee, &sp) || step->cfa == sp + (uint64_t)call->frame_size;
}

/* What lies beyond a guess. */
struct chain {
    enum {
        CHAIN_BROKEN,
        CHAIN_OPEN, /* It fits as far as it can be followed. */
        CHAIN_COMPLETE,
    } outcome;
    enum reach first_reach;
    size_t caller_count;
    bool is_recursive;
    struct frame last;
};

/* A zero in the slot of a return address ends a stack on ARM, and unused memory is full of them. */
static bool has_saved_return_address(const struct frame *frame)
{
    const struct cfi_row *row = frame_cfi_row(frame);
    const struct cfi_rule *rule = row ? cfi_row_rule(row, row->return_register) : NULL;
    return rule && rule->kind == RULE_OFFSET;
}

static void judge_end(struct chain *chain, const struct stack_end *end)
{
    if (chain->caller_count == 0)
        return;
    if (end->reason == END_OUTERMOST && !has_saved_return_address(&chain->last))
        chain->outcome = CHAIN_COMPLETE;
    else if (end->reason == END_NO_UNWIND_INFO || end->detail == many_fit)
        chain->outcome = CHAIN_OPEN;
}

/* The guessed frame is held to more than those beyond it, which only have to be possible. */
static bool first_step_fits(struct chain *chain, const struct unwind_step *step)
{
    chain->first_reach = reach_of_step(&chain->last, step);
    if (chain->first_reach != REACH_PERHAPS)
        return chain->first_reach == REACH_DIRECTLY;
    const struct walked_function *function = frame_code(&chain->last);
    return !function || function_may_be_pointed_to(function);
}

static struct chain follow_chain(struct frame first)
{
    struct stack *stack = first.stack;
    struct chain chain = { .last = first };
    struct unwind_step steps[2]; /* A frame's registers stay in the step that found it. */
    struct register_slots registers;
    for (; stack->trial_steps < MAX_TRIAL_STEPS; stack->trial_steps++, chain.caller_count++) {
        struct unwind_step *step = &steps[chain.caller_count % 2];
        if (!unwind_step(&chain.last, step)) {
            judge_end(&chain, &step->end);
            break;
        }
        if (!(chain.caller_count ? step_fits(&chain.last, step) : first_step_fits(&chain, step)) ||
            !has_right_size(&chain.last, step))
            break;
        if (!step->from_signal && reach_of_step(&chain.last, step) == REACH_NEVER) {
            chain.outcome = CHAIN_OPEN; /* A coroutine began here. */
            break;
        }
        registers = (struct register_slots){ step->slots, step->slot_count };
        chain.last = step_caller(step, &chain.last, &registers);
        chain.is_recursive |= frame_code(&chain.last) == frame_code(&first);
    }
    chain.last.registers = NULL;
    return chain;
}

/* Whether the guess has the C library call the function through the pointer that it was given. */
static bool begins_thread(const struct chain *chain)
{
    size_t limit = is_in_entry_function(&chain->last) ? MAIN_START_FRAMES : THREAD_START_FRAMES;
    return chain->first_reach == REACH_PERHAPS && chain->caller_count <= limit;
}

/* Whether the last frame is the thread's outermost. On ARM no table says so of the code in clone,
 * which makes its one call straight after the system call. */
static bool reaches_outermost(const struct chain *chain)
{
    struct view *view = chain->last.stack->view;
    uint8_t bytes[CLONE_TAIL_SIZE];
    if (chain->outcome == CHAIN_COMPLETE)
        return true;
    if (!view->arch->has_thumb_bit ||
        !view_read(view, chain->last.pc - sizeof bytes, bytes, sizeof bytes))
        return false;
    const struct trap *trap = arch_trap_for(view->arch, chain->last.is_thumb);
    for (size_t at = 0; at < sizeof bytes; at += trap->size) {
        if (view->arch->is_syscall(&(struct code){ 0, bytes + at, sizeof bytes - at, trap }))
            return true;
    }
    return false;
}

/* main, or what the thread was created to run. 0 if that is not known. */
static uint64_t first_function(const struct frame *outermost)
{
    const struct stack *stack = outermost->stack;
    if (!is_in_entry_function(outermost))
        return descriptor_start_routine(stack->modules, &stack->thread);
    const struct symbol *symbol = symbol_named(outermost->module, "main");
    return symbol ? symbol->address : 0;
}

static struct tally *tally_for(struct guesses *guesses, const struct frame *frame,
                               const struct chain *chain)
{
    if (!begins_thread(chain))
        return &guesses->likely;
    uint64_t first = first_function(&chain->last);
    if (!first || (chain->caller_count < THREAD_START_FRAMES && reaches_outermost(chain)))
        return &guesses->unlikely;
    enum reach reach = reach_from(frame->stack->modules, first, frame_code(frame));
    if (reach == REACH_NEVER && chain->outcome == CHAIN_COMPLETE)
        return NULL;
    return reach == REACH_DIRECTLY ? &guesses->likely : &guesses->unlikely;
}

void guesses_try(struct guesses *guesses, struct frame frame, uint64_t value, bool has_evidence)
{
    struct stack *stack = frame.stack;
    struct chain chain = { .outcome = CHAIN_BROKEN };
    if (++stack->trial_depth <= MAX_TRIAL_DEPTH)
        chain = follow_chain(frame);
    guesses->is_unfinished |=
        stack->trial_depth-- > MAX_TRIAL_DEPTH || ++stack->trial_steps >= MAX_TRIAL_STEPS;
    struct tally *tally = chain.outcome == CHAIN_BROKEN ? NULL : tally_for(guesses, &frame, &chain);
    if (!tally)
        return;
    if (tally->count++ == 0) {
        tally->value = value;
        guesses->first_has_evidence |= has_evidence && tally == &guesses->likely;
    }
    guesses->evidence_count += has_evidence;
    guesses->is_recursive |= tally == &guesses->likely && chain.is_recursive;
    if (chain.outcome == CHAIN_COMPLETE)
        guesses->stack_top = MAX(guesses->stack_top, chain.last.stack_floor);
}

bool guesses_cannot_settle(const struct guesses *guesses)
{
    bool is_contested =
        guesses->likely.count > 1 || (guesses->is_recursive && guesses->unlikely.count > 0);
    return guesses->is_unfinished ||
           (is_contested && !(guesses->first_has_evidence && guesses->evidence_count == 1));
}

uint64_t guesses_winner(const struct guesses *guesses)
{
    if (guesses_cannot_settle(guesses))
        return 0;
    return guesses->likely.count || guesses->unlikely.count != 1 ? guesses->likely.value
                                                                 : guesses->unlikely.value;
}

bool guesses_end_stack(const struct guesses *guesses, const struct frame *frame,
                       struct unwind_step *step)
{
    bool any_fits = guesses->is_unfinished || guesses->likely.count || guesses->unlikely.count;
    step_end(step, END_LEFT_ASLEEP, frame->pc, any_fits ? many_fit : no_fit);
    return false;
}
