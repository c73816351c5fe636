/* Unwinding by .ARM.exidx. */
#include "arch/arm/arm.h"
#include "arch/arm/lookahead.h"
#include "dwarf/unwind/exidx.h"
#include "dwarf/unwind/unwind.h"

/* Tables and code are read from the file where there is one: they cannot have changed there. */
struct code_view {
    struct view view;
    struct stack *stack;
};

static size_t read_code(void *stack_, uint64_t address, void *bytes, size_t size)
{
    struct stack *stack = stack_;
    size_t done = modules_read_file(stack->modules, address, bytes, size);
    return done > 0 ? done : stack->view->read(stack->view, address, bytes, size);
}

static size_t read_table(struct view *view, uint64_t address, void *bytes, size_t size)
{
    return read_code(CONTAINER_OF(view, struct code_view, view)->stack, address, bytes, size);
}

static enum exidx_status describe(const struct frame *callee, uint64_t address,
                                  struct exidx_frame *frame)
{
    const GElf_Phdr *index = module_segment(callee->module, PT_ARM_EXIDX);
    if (!index)
        return EXIDX_ABSENT;
    struct code_view tables = { { .read = read_table }, callee->stack };
    struct exidx_code code;
    enum exidx_status status =
        exidx_find(&tables.view, (uint32_t)(index->p_vaddr + module_bias(callee->module)),
                   (uint32_t)index->p_memsz, (uint32_t)address, &code);
    return status == EXIDX_FOUND ? exidx_decode(&code, frame) : status;
}

static bool runs_thumb(const struct frame *interrupted)
{
    if (interrupted->unwound_by == UNWOUND_BY_SIGNAL_CONTEXT)
        return interrupted->is_thumb;
    struct regfile *registers = interrupted->stack->thread.registers;
    uint64_t cpsr = 0;
    regfile_get(registers, reg_by_number(registers->layout, ARM_CPSR), &cpsr);
    return cpsr & ARM_CPSR_THUMB;
}

/* An interrupted function may be anywhere in its prologue or epilogue. This finds how far the base
 * register is from the value that the table assumes. */
static bool find_base_error(struct frame *callee, const struct exidx_frame *frame, int64_t *error)
{
    *error = 0;
    /* A sleeper is at a system call, where the table holds as it does at any call. */
    if (!callee->registers && callee->stack->thread.registers->withheld)
        return true;
    struct lookahead ahead =
        arm_look_ahead((uint32_t)callee->pc, runs_thumb(callee), read_code, callee->stack);
    if (frame->base != ARM_SP || frame->cfa_is_saved)
        return ahead.kind == AHEAD_CALL && ahead.address == callee->pc;
    /* The call may be another function's, after a tail call. */
    struct exidx_frame there = { .base = ARM_SP };
    if (ahead.kind == AHEAD_UNKNOWN ||
        (ahead.kind == AHEAD_CALL && describe(callee, ahead.address, &there) != EXIDX_FOUND))
        return false;
    *error = (int64_t)ahead.stack_change + there.cfa - frame->cfa;
    return there.base == ARM_SP && !there.cfa_is_saved;
}

/* What would lie below the stack pointer has not been pushed yet, or has been popped. */
static void add_slots(struct unwind_step *step, uint32_t saved, const int32_t *offsets,
                      unsigned first_dwarf, uint64_t base, uint64_t sp)
{
    for (unsigned i = 0; i < 32; i++) {
        uint32_t address = saved >> i & 1 ? (uint32_t)base + (uint32_t)offsets[i] : 0;
        if (address >= sp && address != 0)
            step_set_slot(step, (struct register_slot){ (uint16_t)(first_dwarf + i), HOME_MEMORY,
                                                        .at = address });
    }
}

enum step_result unwind_by_exidx(struct frame *callee, struct unwind_step *step)
{
    struct view *view = callee->stack->view;
    if (view->arch != &arch_arm || !callee->module)
        return STEP_NOT_APPLICABLE;
    struct exidx_frame frame;
    enum exidx_status status = describe(callee, callee->lookup_pc, &frame);
    if (status == EXIDX_DAMAGED)
        return step_end(step, END_BAD_UNWIND_INFO, callee->pc, "the .ARM.exidx entry is damaged");

    uint64_t sp, base;
    int64_t error = 0;
    if (status != EXIDX_FOUND || !frame_get_register(callee, ARM_SP, &sp) ||
        !frame_get_register(callee, frame.base, &base) ||
        (callee->interrupted && !find_base_error(callee, &frame, &error)))
        return STEP_NOT_APPLICABLE;
    base += (uint64_t)error;

    uint64_t cfa = base + (uint64_t)(frame.cfa_is_saved ? frame.core[ARM_SP] : frame.cfa);
    if (frame.cfa_is_saved && !view_read_word(view, cfa, &cfa))
        return step_end(step, END_UNREADABLE_MEMORY, base, "the stack pointer cannot be read");
    step->method = UNWOUND_BY_EXIDX;
    step_inherit_callee_saved(step, callee);
    step_inherit(step, callee, ARM_LR, ARM_LR);
    add_slots(step, frame.saved_core, frame.core, 0, base, sp);
    add_slots(step, frame.saved_doubles, frame.doubles, ARM_DWARF_D0, base, sp);
    step_set_cfa(step, callee, cfa);
    return step_return_through(step, callee, frame.saved_core >> ARM_PC & 1 ? ARM_PC : ARM_LR);
}

bool exidx_cfa_rule(const struct frame *frame, struct cfa_rule *rule)
{
    struct exidx_frame described;
    if (frame->stack->view->arch != &arch_arm || !frame->module ||
        describe(frame, frame->lookup_pc, &described) != EXIDX_FOUND)
        return false;
    *rule = (struct cfa_rule){ described.base, described.cfa, described.cfa_is_saved };
    return true;
}
