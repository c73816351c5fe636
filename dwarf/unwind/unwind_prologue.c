/* Unwinding x86 code that has no unwind information and no way on to a return, such as musl's
 * abort, by following it from its entry to its PC. */
#include "dwarf/module/memo.h"
#include "dwarf/module/symbols.h"
#include "dwarf/unwind/reach.h"
#include "dwarf/unwind/unwind.h"

enum {
    MAX_SEARCHED_WORDS = 512,
    MAX_NAMELESS_SIZE = 4096, /* Of a function without a symbol, on either side of its PC. */
};

/* A cold part is entered by a jump, with its function's frame already on the stack. */
static struct walked_frame frame_by_bounds(const struct frame *frame,
                                           const struct walked_function *function)
{
    static const struct memo_kind kind = { sizeof(struct walked_frame) };
    bool is_new;
    struct walked_frame *walked = memo_record(frame->module, &kind, frame->lookup_pc, &is_new);
    if (is_new && !symbol_is_cold(symbol_at(frame->module, frame->lookup_pc)))
        *walked = walk_to(frame->stack->view, *function, frame->lookup_pc);
    return *walked;
}

/* Without a symbol, the entry is what the caller called. A return address on the stack is that
 * caller's if the code leads from there to the PC with a frame that ends just at that address. */
static struct walked_frame frame_by_search(const struct frame *frame, uint64_t sp)
{
    struct view *view = frame->stack->view;
    const struct region *code = modules_region_at(frame->stack->modules, frame->lookup_pc);
    struct walked_function function = { frame->module,
                                        .end = MIN(code->end, frame->pc + MAX_NAMELESS_SIZE) };
    uint64_t word = view->arch->address_size, value;
    for (uint64_t size = word;
         size <= MAX_SEARCHED_WORDS * word && view_read_word(view, sp + size - word, &value);
         size += word) {
        function.start = direct_call_target(frame->stack->modules, value);
        if (frame->lookup_pc - function.start >= MAX_NAMELESS_SIZE)
            continue;
        struct walked_frame walked = walk_to(view, function, frame->lookup_pc);
        if ((uint64_t)walked.size == size)
            return walked;
    }
    return (struct walked_frame){ 0 };
}

enum step_result unwind_by_prologue(struct frame *callee, struct unwind_step *step)
{
    struct stack *stack = callee->stack;
    const struct arch *arch = stack->view->arch;
    uint64_t sp;
    if (arch->link_register_name || !callee->module ||
        !modules_is_code(stack->modules, callee->lookup_pc) || is_in_entry_function(callee) ||
        !frame_get_sp(callee, &sp))
        return STEP_NOT_APPLICABLE;
    const struct walked_function *function = frame_code(callee);
    struct walked_frame walked =
        function ? frame_by_bounds(callee, function) : frame_by_search(callee, sp);
    uint64_t cfa = sp + (uint64_t)walked.size;
    if (!walked.size || !view_read_word(stack->view, cfa - arch->address_size, &step->pc) ||
        !is_return_address(stack, step->pc))
        return STEP_NOT_APPLICABLE;

    step->method = function ? UNWOUND_BY_FRAME_SIZE : UNWOUND_BY_STACK_SEARCH;
    ARRAY_EACH(const uint16_t, dwarf, stack_callee_saved(stack)) {
        if (*dwarf >= WALK_REGISTER_COUNT)
            continue;
        uint64_t depth = (uint64_t)walked.depths[*dwarf];
        if (depth)
            step_set_slot(step, (struct register_slot){ *dwarf, HOME_MEMORY, .at = cfa - depth });
        else if (walked.untouched >> *dwarf & 1)
            step_inherit(step, callee, *dwarf, *dwarf);
    }
    step_set_cfa(step, callee, cfa);
    return STEP_DONE;
}
