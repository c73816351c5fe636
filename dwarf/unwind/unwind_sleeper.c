/* Unwinding a thread that was left asleep. Of the registers that it withholds, two can be needed:
 * a frame pointer that no inner frame has saved, and a link register that holds a leaf's return
 * address. Each is worked out first, and then the usual methods take the step. */
#include "arch/syscalls.h"
#include "dwarf/module/symbols.h"
#include "dwarf/unwind/references.h"
#include "dwarf/unwind/trial.h"

enum {
    MAX_SEARCHED_SIZE = 16 << 20,
    MAX_INSPECTED_WORDS = 32,
    MAX_ALLOCATION_PADDING = 64,
};

/* A register that an inner frame without tables has lost must be worked out just the same. */
static bool withholds(struct frame *frame, unsigned dwarf)
{
    struct frame_register contents;
    frame_read_register(frame, dwarf, &contents);
    return contents.state == REGISTER_WITHHELD || contents.state == REGISTER_NOT_SAVED;
}

/* The rule for a function without tables that keeps a frame record. */
static bool record_cfa_rule(struct frame *frame, struct cfa_rule *rule)
{
    unsigned fp = (unsigned)frame_layout(frame)->fp->dwarf;
    const struct walked_function *function = withholds(frame, fp) ? frame_code(frame) : NULL;
    const struct walked_call *call = walked_call_at(function, frame->pc);
    if (!function || !call || !function->record_depth || call->frame_size < function->record_depth)
        return false;
    *rule = (struct cfa_rule){ .base = fp, .offset = function->record_depth };
    return true;
}

static bool needs_withheld_base(struct frame *frame, struct cfa_rule *rule)
{
    return (cfi_cfa_rule(frame, rule) || exidx_cfa_rule(frame, rule) ||
            record_cfa_rule(frame, rule)) &&
           withholds(frame, rule->base);
}

/* The code may have been misread, so the result must still fit. A leaf's is checked later, by the
 * search for its caller. */
static bool accept_base(struct frame *frame, struct recovered_register base)
{
    struct frame tried = *frame;
    struct unwind_step step;
    tried.recovered_base = base;
    bool fits = unwind_by_methods(&tried, &step)
                    ? step_fits(&tried, &step)
                    : step.end.reason == END_LEFT_ASLEEP || step.end.reason == END_OUTERMOST;
    if (fits)
        frame->recovered_base = base;
    return fits;
}

/* A function often keeps the address of what it has allocated, which begins at the stack pointer.
 * The remains of a frame, and other functions' frames, have no reason to hold that address. */
static bool points_to_allocation(const struct frame *frame, uint64_t base, uint64_t lowest)
{
    struct view *view = frame->stack->view;
    uint64_t word = view->arch->address_size, words[MAX_INSPECTED_WORDS];
    /* The fixed part of the frame lies below a frame record on x86, and elsewhere perhaps above. */
    uint64_t below = MIN(lowest - frame->stack_floor, MAX_INSPECTED_WORDS * word);
    size_t count = below ? (size_t)(below / word) : MAX_INSPECTED_WORDS / 2;
    if (!view_read_words(view, base - below, words, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (words[i] - frame->stack_floor < MAX_ALLOCATION_PADDING)
            return true;
    }
    return false;
}

/* Tries each word from `lowest` to the top of the stack. */
static void search_stack(struct frame frame, unsigned dwarf, uint64_t lowest,
                         struct guesses *guesses)
{
    const struct region *region = modules_region_at(frame.stack->modules, frame.stack_floor);
    uint64_t end = region ? region->end : lowest, word = frame.stack->view->arch->address_size;
    for (uint64_t base = lowest; base < end && !guesses_cannot_settle(guesses); base += word) {
        frame.recovered_base = (struct recovered_register){ (uint16_t)dwarf, base };
        guesses_try(guesses, frame, base, points_to_allocation(&frame, base, lowest));
        if (guesses->stack_top > base)
            end = MIN(end, guesses->stack_top);
        guesses->is_unfinished |= base - lowest > MAX_SEARCHED_SIZE;
    }
}

/* On false, step->end says why. */
static bool recover_base(struct frame *frame, const struct cfa_rule *rule, enum unwound_by *method,
                         struct unwind_step *step)
{
    const struct walked_call *call = walked_call_at(frame_code(frame), frame->pc);
    bool is_sized = call && !rule->is_indirect;
    struct recovered_register base = { (uint16_t)rule->base, frame->stack_floor };
    if (is_sized && call->frame_size > rule->offset)
        base.value += (uint64_t)(call->frame_size - rule->offset);

    struct guesses guesses = { 0 };
    if (is_sized && (call->size_kind == SIZE_FIXED || call->size_kind == SIZE_PRESUMED)) {
        *method = UNWOUND_BY_FRAME_SIZE;
        return accept_base(frame, base) || guesses_end_stack(&guesses, frame, step);
    }
    *method = UNWOUND_BY_STACK_SEARCH;
    search_stack(*frame, base.dwarf, base.value, &guesses);
    base.value = guesses_winner(&guesses);
    frame->recovered_base = base;
    return base.value || guesses_end_stack(&guesses, frame, step);
}

/* Whether the step failed for want of the link register. Without tables, the size of the
 * frame must be known too. */
static bool needs_withheld_link(const struct frame *frame, const struct unwind_step *step)
{
    if (frame->registers || !frame_layout(frame)->arch->link_register_name)
        return false;
    const struct walked_call *call = walked_call_at(frame_code(frame), frame->pc);
    return step->end.reason == END_LEFT_ASLEEP ||
           (step->end.reason == END_NO_UNWIND_INFO && call && call->size_kind == SIZE_FIXED);
}

/* The first argument with which the leaf must have been called, or NO_ARGUMENT. The C library's
 * syscall() has many callers, and each names its system call there. */
static int64_t required_argument(const struct frame *leaf)
{
    const struct reg_layout *layout = frame_layout(leaf);
    const struct symbol *symbol = symbol_starting_at(leaf->module, frame_code(leaf)->start, 0);
    uint64_t number;
    if (!symbol || strcmp(symbol->name, "syscall") != 0 ||
        !regfile_get(leaf->stack->thread.registers,
                     reg_by_name(layout, layout->arch->syscall_number_name), &number) ||
        number == syscall_abi_of(layout->arch)->restart_syscall)
        return NO_ARGUMENT;
    return (int64_t)number;
}

static bool passes_other_argument(struct modules *modules, const struct caller *caller,
                                  int64_t argument)
{
    uint64_t pc = caller->return_address & ~UINT64_C(1);
    const struct walked_call *call = walked_call_at(walk_function(modules, pc - 1), pc);
    return call && !caller->is_by_tail_call && argument != NO_ARGUMENT &&
           call->argument != NO_ARGUMENT && call->argument != argument;
}

static void try_caller(struct frame leaf, struct recovered_register link, struct guesses *guesses)
{
    struct unwind_step step;
    leaf.recovered_link = link;
    if (!unwind_by_methods(&leaf, &step))
        return;
    struct register_slots registers = { step.slots, step.slot_count };
    guesses_try(guesses, step_caller(&step, &leaf, &registers), link.value, false);
}

/* Tries each call of the leaf that the program has. On false, step->end says why. */
static bool recover_link(struct frame *leaf, struct unwind_step *step)
{
    const struct reg_layout *layout = frame_layout(leaf);
    struct recovered_register link = {
        .dwarf = (uint16_t)reg_by_name(layout, layout->arch->link_register_name)->dwarf
    };
    struct guesses guesses = { 0 };
    if (!frame_code(leaf))
        return guesses_end_stack(&guesses, leaf, step);
    AUTO_ARRAY UT_array callers = ARRAY_OF(struct caller);
    function_find_callers(leaf->stack->modules, frame_code(leaf), &callers);
    int64_t argument = required_argument(leaf);
    ARRAY_EACH(const struct caller, caller, &callers) {
        link.value = caller->return_address;
        if (!passes_other_argument(leaf->stack->modules, caller, argument))
            try_caller(*leaf, link, &guesses);
    }
    link.value = guesses_winner(&guesses);
    leaf->recovered_link = link;
    return link.value || guesses_end_stack(&guesses, leaf, step);
}

/* Checks read memory that can change, such as the GOT. No frame is found through that, so each step
 * is taken afresh with the count of live reads put back. */
bool unwind_sleeper(struct frame *callee, struct unwind_step *step)
{
    struct view *view = callee->stack->view;
    uint64_t live_reads = view->live_reads;
    enum unwound_by method = UNWOUND_BY_REGISTERS;
    struct cfa_rule rule;
    step->has_cfa = step->from_signal = false;
    bool found = !needs_withheld_base(callee, &rule) || recover_base(callee, &rule, &method, step);
    view->live_reads = live_reads;
    if (!found)
        return false;
    found = unwind_by_methods(callee, step);
    if (!found && needs_withheld_link(callee, step)) {
        method = UNWOUND_BY_CALLER_SEARCH;
        found = recover_link(callee, step);
        view->live_reads = live_reads;
        found = found && unwind_by_methods(callee, step);
    }
    if (method != UNWOUND_BY_REGISTERS)
        step->method = method;
    return found;
}
