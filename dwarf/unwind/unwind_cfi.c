/* Unwinding by .eh_frame and .debug_frame. */
#include <dwarf.h>

#include "dwarf/machine/machine.h"
#include "dwarf/unwind/cfi.h"
#include "dwarf/unwind/unwind.h"

struct frame_host {
    struct machine_host host;
    struct frame *frame;
};

static void read_register(struct machine_host *host, unsigned dwarf, struct frame_register *result)
{
    frame_read_register(CONTAINER_OF(host, struct frame_host, host)->frame, dwarf, result);
}

/* `cfa` is NULL while the CFA itself is being found. On false, step->end says why. */
static bool evaluate(struct frame *frame, const struct cfi_rule *rule, const uint64_t *cfa,
                     uint64_t *result, struct unwind_step *step)
{
    struct frame_host host = {
        { .view = frame->stack->view,
          .bias = module_bias(frame->module),
          .read_register = read_register },
        frame,
    };
    struct evaluation evaluation = { 0 };
    struct cell cell;
    if (machine_compute(&host.host, &evaluation, &rule->expression, cfa, &cell)) {
        *result = (uint64_t)cell.bits;
        return true;
    }
    if (evaluation.state == VALUE_UNREADABLE)
        step_end(step, END_UNREADABLE_MEMORY, evaluation.fault_address, NULL);
    else
        step_end(step, END_BAD_UNWIND_INFO, frame->pc, "a CFI expression cannot be evaluated");
    return false;
}

static enum step_result find_cfa(struct frame *callee, const struct cfi_rule *rule,
                                 struct unwind_step *step)
{
    uint64_t cfa;
    if (rule->kind == RULE_VAL_EXPRESSION) {
        if (!evaluate(callee, rule, NULL, &cfa, step))
            return STEP_END;
    } else if (rule->kind == RULE_REGISTER) {
        struct frame_register base;
        frame_read_register(callee, rule->source, &base);
        if (base.state == REGISTER_UNREADABLE)
            return step_end(step, END_UNREADABLE_MEMORY, base.address, NULL);
        if (base.state != REGISTER_KNOWN) /* Code without CFI has lost it. */
            return STEP_NOT_APPLICABLE;
        cfa = load_le(base.bytes, base.size) + (uint64_t)rule->offset;
    } else {
        return step_end(step, END_BAD_UNWIND_INFO, callee->pc, "the CFI defines no CFA");
    }
    step_set_cfa(step, callee, cfa);
    return STEP_DONE;
}

/* On false, the register is lost, and step->end says why. */
static bool apply_rule(struct frame *callee, const struct cfi_rule *rule, struct unwind_step *step)
{
    /* Compilers save whole registers, though gcc writes a rule for each half. */
    const struct arch *arch = callee->stack->view->arch;
    if (arch_is_high_half(arch, rule->dwarf))
        return true;
    struct register_slot slot = { .dwarf = (uint16_t)arch_whole_register(arch, rule->dwarf),
                                  .at = step->cfa + (uint64_t)rule->offset };
    switch (rule->kind) {
    case RULE_UNDEFINED:
        step_drop_slot(step, slot.dwarf);
        step_end(step, END_OUTERMOST, 0, NULL);
        return false;
    case RULE_SAME_VALUE:
    case RULE_REGISTER:
        step_inherit(step, callee, slot.dwarf,
                     rule->kind == RULE_REGISTER ? rule->source : slot.dwarf);
        return true;
    case RULE_EXPRESSION:
    case RULE_VAL_EXPRESSION:
        if (!evaluate(callee, rule, &step->cfa, &slot.at, step)) {
            step_drop_slot(step, slot.dwarf);
            return false;
        }
        break;
    case RULE_OFFSET:
    case RULE_VAL_OFFSET:
        break;
    }
    slot.home =
        rule->kind == RULE_OFFSET || rule->kind == RULE_EXPRESSION ? HOME_MEMORY : HOME_NONE;
    slot.at = low_bits(slot.at, arch->address_size * 8U);
    step_set_slot(step, slot);
    return true;
}

enum step_result unwind_by_cfi(struct frame *callee, struct unwind_step *step)
{
    const struct cfi_row *row = frame_cfi_row(callee);
    if (!row)
        return STEP_NOT_APPLICABLE;
    if (row->is_damaged)
        return step_end(step, END_BAD_UNWIND_INFO, callee->pc, "the CFI instructions are damaged");
    step->from_signal = row->is_signal_frame;
    step->method = row->is_signal_frame ? UNWOUND_BY_SIGNAL_CONTEXT
                   : row->in_eh_frame   ? UNWOUND_BY_EH_FRAME
                                        : UNWOUND_BY_DEBUG_FRAME;
    step_inherit_callee_saved(step, callee);

    const struct cfi_rule *return_rule = cfi_row_rule(row, row->return_register);
    enum step_result result = find_cfa(callee, &row->cfa, step);
    if (return_rule && return_rule->kind == RULE_UNDEFINED)
        return step_end(step, END_OUTERMOST, 0, NULL);
    if (result != STEP_DONE)
        return result;
    if (!return_rule && callee->stack->view->arch->link_register_name)
        step_inherit(step, callee, row->return_register, row->return_register);
    for (const struct cfi_rule *rule = row->rules; rule < row->rules + row->rule_count; rule++) {
        if (!apply_rule(callee, rule, step) && rule == return_rule)
            return STEP_END;
    }
    return step_return_through(step, callee, row->return_register);
}

bool cfi_cfa_rule(const struct frame *frame, struct cfa_rule *rule)
{
    const struct cfi_row *row = frame_cfi_row(frame);
    if (!row)
        return false;
    unsigned sp = (unsigned)frame_layout(frame)->sp->dwarf;
    *rule = (struct cfa_rule){ .base = sp, .is_indirect = true };
    struct operation first;
    size_t offset = 0;
    if (row->cfa.kind == RULE_REGISTER)
        *rule = (struct cfa_rule){ .base = row->cfa.source, .offset = row->cfa.offset };
    else if (row->cfa.kind == RULE_VAL_EXPRESSION &&
             expression_next(&row->cfa.expression, &offset, &first) && first.meaning == DW_OP_bregx)
        rule->base = (unsigned)first.operands[0];
    return true;
}
