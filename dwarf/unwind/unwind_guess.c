/* Unwinding code that has no unwind information, by the ABI's customs. Whatever is found must look
 * like a return address, and registers that the code may have changed count as not saved. */
#include "dwarf/module/symbols.h"
#include "dwarf/unwind/reach.h"
#include "dwarf/unwind/unwind.h"

/* A link register that points back into the same function is left over from a call that the
 * function itself has made. */
static bool in_same_function(const struct frame *frame, uint64_t return_address)
{
    const struct symbol *symbol = frame->module ? symbol_at(frame->module, frame->lookup_pc) : NULL;
    return symbol &&
           symbol == symbol_at(frame->module, plain_code_address(frame->stack, return_address) - 1);
}

/* A return address on top of the stack may be left over from an earlier call, of another function.
 */
static bool is_from_other_call(const struct frame *frame, uint64_t return_address)
{
    uint64_t target = direct_call_target(frame->stack->modules, return_address);
    struct module *module = modules_find(frame->stack->modules, target);
    const struct symbol *called = module ? symbol_at(module, target) : NULL;
    return called && (module != frame->module || called != symbol_at(module, frame->pc));
}

/* Whether the frame can have run any code of its own. */
static bool has_begun(const struct frame *frame)
{
    if (!modules_is_code(frame->stack->modules, frame->pc))
        return false;
    const struct symbol *symbol = frame->module ? symbol_at(frame->module, frame->pc) : NULL;
    return !symbol || symbol->address != frame->pc;
}

struct frame_record {
    uint64_t address;
    uint64_t caller_fp, return_address;
};

static bool read_frame_record(struct frame *frame, struct frame_record *record)
{
    struct view *view = frame->stack->view;
    unsigned word = view->arch->address_size;
    return view->arch->has_frame_records &&
           frame_get_register(frame, (unsigned)frame_layout(frame)->fp->dwarf, &record->address) &&
           record->address >= frame->stack_floor && record->address % word == 0 &&
           view_read_word(view, record->address, &record->caller_fp) &&
           view_read_word(view, record->address + word, &record->return_address);
}

/* The function has stored the link register in a frame record of its own. */
static bool record_holds(struct frame *frame, uint64_t return_address)
{
    struct frame_record record;
    return read_frame_record(frame, &record) && record.return_address == return_address;
}

/* What a function that has a link register has pushed, if it is at a system call, or just past. */
static uint64_t pushed_size(const struct frame *frame)
{
    const struct walked_function *function = frame_code(frame);
    const struct walked_call *call = walked_call_at(function, frame->pc);
    if (function && !call)
        call = walked_call_at(function, frame->pc + (function->is_thumb ? 2 : 4));
    return call && call->size_kind == SIZE_FIXED ? (uint64_t)call->frame_size : 0;
}

enum step_result unwind_by_leaf(struct frame *callee, struct unwind_step *step)
{
    struct view *view = callee->stack->view;
    const struct reg_layout *layout = frame_layout(callee);
    const char *link_name = view->arch->link_register_name;
    uint64_t sp;
    if (!callee->interrupted || !frame_get_sp(callee, &sp))
        return STEP_NOT_APPLICABLE;
    bool found =
        link_name
            ? frame_get_register(callee, (unsigned)reg_by_name(layout, link_name)->dwarf, &step->pc)
            : view_read_word(view, sp, &step->pc);
    if (!found || !is_return_address(callee->stack, step->pc))
        return STEP_NOT_APPLICABLE;
    bool begun = has_begun(callee);
    if (begun &&
        (in_same_function(callee, step->pc) ||
         (link_name ? record_holds(callee, step->pc) : is_from_other_call(callee, step->pc))))
        return STEP_NOT_APPLICABLE;

    step->method = UNWOUND_BY_LEAF;
    /* With the return address still on top of the stack, nothing has been pushed, so nothing that
     * a callee must preserve has been touched. A link register proves no such thing. */
    if (!begun || !link_name)
        step_inherit_callee_saved(step, callee);
    else
        step_inherit(step, callee, (unsigned)layout->fp->dwarf, (unsigned)layout->fp->dwarf);
    step_set_cfa(step, callee, sp + (link_name ? pushed_size(callee) : view->arch->address_size));
    return STEP_DONE;
}

enum step_result unwind_by_frame_pointer(struct frame *callee, struct unwind_step *step)
{
    const struct arch *arch = callee->stack->view->arch;
    uint16_t fp_dwarf = (uint16_t)frame_layout(callee)->fp->dwarf;
    uint64_t fp;
    /* Zero ends a chain of records, but is also what code that keeps none may leave there. */
    if (is_in_entry_function(callee) ||
        (callee->unwound_by == UNWOUND_BY_FRAME_POINTER &&
         frame_get_register(callee, fp_dwarf, &fp) && fp == 0 &&
         nothing_calls_from_above(callee->stack, callee->stack_floor)))
        return step_end(step, END_OUTERMOST, 0, NULL);
    struct frame_record record;
    if (!read_frame_record(callee, &record) ||
        !is_return_address(callee->stack, record.return_address))
        return STEP_NOT_APPLICABLE;

    step->method = UNWOUND_BY_FRAME_POINTER;
    step->pc = record.return_address;
    step_set_slot(step, (struct register_slot){ fp_dwarf, HOME_MEMORY, .at = record.address });
    step->stack_floor = record.address + UINT64_C(2) * arch->address_size;
    /* Where calls push nothing, the record can lie anywhere in its frame. */
    if (!arch->link_register_name)
        step_set_cfa(step, callee, step->stack_floor);
    return STEP_DONE;
}
