#include "stub/session/step_rules.h"

#include "stub/session/step_frames.h"

static uint64_t cfa_of(const struct frame *frame)
{
    return frame->has_cfa ? frame->cfa : frame->stack_floor;
}

void rules_adopt_frame(struct step_rules *rules, struct frame *frame,
                       struct source_position position)
{
    rules->cfa = cfa_of(frame);
    rules->function = machine_function_of(frame);
    rules->row_start = rules->row_end = 0;
    stepped_line_set(&rules->line, frame->lookup_pc, frame->inline_depth, position);
}

static enum step_move judge_own_frame(struct step_rules *rules, struct frame *frame)
{
    uint64_t pc = frame->pc;
    if (rules->prologue_end) {
        rules->stop = stepped_line_stop(&rules->line, frame->module, pc);
        return pc >= rules->prologue_start && pc < rules->prologue_end ? GO_ON : ARRIVED;
    }
    struct line_row row;
    if (!frame->module || !line_at(frame->module, pc, &row) ||
        stepped_line_ends(&rules->line, rules->kind, frame->module, pc, &rules->stop))
        return ARRIVED;
    rules->row_start = row.address;
    rules->row_end = row.end;
    return GO_ON;
}

static enum step_move judge_callee(struct step_rules *rules, struct frame *frame,
                                   const struct frame **awaited)
{
    bool may_enter = rules->kind == STEP_IN && !rules->prologue_end;
    if (may_enter && is_in_plt(frame->module, frame->pc)) {
        rules->stub_sp = frame->stack_floor;
        rules->is_binding = false;
        return GO_ON;
    }
    if (!may_enter || !frame_has_lines(frame)) {
        *awaited = frame_returns_to(frame);
        return WAIT;
    }

    struct frame *host = frame_host(frame);
    rules_adopt_frame(rules, host, host->position);
    rules->prologue_start = frame->pc;
    rules->prologue_end = frame_body_start(host);
    return judge_own_frame(rules, frame);
}

static enum step_move judge_caller(struct step_rules *rules, struct frame *frame,
                                   const struct frame **awaited)
{
    rules->prologue_end = 0;
    if (!frame_has_lines(frame)) {
        rules_adopt_frame(rules, frame, frame->position);
        *awaited = caller_with_lines(frame);
        return WAIT;
    }

    /* Any statement that begins here is new. If none does, the call's line is to be finished. */
    size_t count;
    const struct function_scope *call = scopes_at(frame->module, frame->pc - 1, &count);
    rules_adopt_frame(rules, frame, frame->position);
    stepped_line_set(&rules->line, frame->pc - 1, (unsigned)count - 1,
                     (struct source_position){ 0 });
    if (rules->kind == STEP_OUT) {
        rules->stop = stepped_line_stop(&rules->line, frame->module, frame->pc);
        return ARRIVED;
    }
    enum step_move move = judge_own_frame(rules, frame);
    if (!rules->line.line)
        stepped_line_set(&rules->line, frame->pc - 1, (unsigned)count - 1, call->position);
    return move;
}

enum step_move rules_judge(struct step_rules *rules, struct stack *stack,
                           const struct frame **awaited)
{
    struct frame *frame = stack_frame(stack, 0);
    rules->stop = (struct source_stop){ 0 };
    if (!frame || rules->kind == STEP_IN_INSTRUCTION)
        return ARRIVED;
    uint64_t cfa = cfa_of(frame);
    if (rules->kind == STEP_OVER_INSTRUCTION) {
        if (cfa >= rules->cfa || !machine_frame_is_new(frame, rules->cfa))
            return ARRIVED;
        *awaited = frame_returns_to(frame);
        return WAIT;
    }
    if (frame->kind == FRAME_SIGNAL) { /* A handler has returned, perhaps to another stack. */
        rules->cfa = 0;
        return GO_ON;
    }
    if (cfa > rules->cfa)
        return judge_caller(rules, frame, awaited);
    if (cfa < rules->cfa || machine_function_of(frame) != rules->function)
        return judge_callee(rules, frame, awaited);
    return judge_own_frame(rules, frame);
}

static bool is_still_in_stub(struct step_rules *rules, struct view *view, struct modules *modules,
                             uint64_t pc, uint64_t sp)
{
    struct module *module = modules_find(modules, pc);
    rules->is_binding |= sp < rules->stub_sp;
    return sp < rules->stub_sp || is_in_plt(module, pc) ||
           (rules->is_binding && module &&
            module == modules_find(modules, view_auxv_value(view, AT_BASE)));
}

bool rules_go_on(struct step_rules *rules, struct view *view, struct modules *modules, uint64_t pc,
                 uint64_t sp)
{
    if (rules->stub_sp && is_still_in_stub(rules, view, modules, pc, sp))
        return true;
    rules->stub_sp = 0;
    return pc > rules->row_start && pc < rules->row_end;
}
