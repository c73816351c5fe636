#include "stub/inspect/step/course.h"

#include "stub/inspect/step/places.h"

static uint64_t cfa_of(const struct frame *frame)
{
    return frame->has_cfa ? frame->cfa : frame->stack_floor;
}

void course_adopt_frame(struct course *course, struct frame *frame, struct source_position position)
{
    course->cfa = cfa_of(frame);
    course->function = machine_function_of(frame);
    course->row_start = course->row_end = 0;
    stepped_line_set(&course->line, frame->lookup_pc, frame->inline_depth, position);
}

static enum verdict judge_own_frame(struct course *course, struct frame *frame)
{
    uint64_t pc = frame->pc;
    if (course->prologue_end) {
        course->stop = stepped_line_stop(&course->line, frame->module, pc);
        return pc >= course->prologue_start && pc < course->prologue_end ? GO_ON : ARRIVED;
    }
    struct line_row row;
    if (!frame->module || !line_at(frame->module, pc, &row) ||
        stepped_line_ends(&course->line, course->kind, frame->module, pc, &course->stop))
        return ARRIVED;
    course->row_start = row.address;
    course->row_end = row.end;
    return GO_ON;
}

static enum verdict judge_callee(struct course *course, struct frame *frame,
                                 const struct frame **awaited)
{
    bool may_enter = course->kind == STEP_IN && !course->prologue_end;
    if (may_enter && is_in_plt(frame->module, frame->pc)) {
        course->stub_sp = frame->stack_floor;
        course->is_binding = false;
        return GO_ON;
    }
    if (!may_enter || !frame_has_lines(frame)) {
        *awaited = frame_returns_to(frame);
        return WAIT;
    }

    struct frame *host = frame_host(frame);
    course_adopt_frame(course, host, host->position);
    course->prologue_start = frame->pc;
    course->prologue_end = frame_body_start(host);
    return judge_own_frame(course, frame);
}

static enum verdict judge_caller(struct course *course, struct frame *frame,
                                 const struct frame **awaited)
{
    course->prologue_end = 0;
    if (!frame_has_lines(frame)) {
        course_adopt_frame(course, frame, frame->position);
        *awaited = caller_with_lines(frame);
        return WAIT;
    }

    /* Any statement that begins here is new. If none does, the call's line is to be finished. */
    size_t count;
    const struct function_scope *call = scopes_at(frame->module, frame->pc - 1, &count);
    course_adopt_frame(course, frame, frame->position);
    stepped_line_set(&course->line, frame->pc - 1, (unsigned)count - 1,
                     (struct source_position){ 0 });
    if (course->kind == STEP_OUT) {
        course->stop = stepped_line_stop(&course->line, frame->module, frame->pc);
        return ARRIVED;
    }
    enum verdict verdict = judge_own_frame(course, frame);
    if (!course->line.line)
        stepped_line_set(&course->line, frame->pc - 1, (unsigned)count - 1, call->position);
    return verdict;
}

enum verdict course_judge(struct course *course, struct stack *stack, const struct frame **awaited)
{
    struct frame *frame = stack_frame(stack, 0);
    course->stop = (struct source_stop){ 0 };
    if (!frame || course->kind == STEP_IN_INSTRUCTION)
        return ARRIVED;
    uint64_t cfa = cfa_of(frame);
    if (course->kind == STEP_OVER_INSTRUCTION) {
        if (cfa >= course->cfa || !machine_frame_is_new(frame, course->cfa))
            return ARRIVED;
        *awaited = frame_returns_to(frame);
        return WAIT;
    }
    if (frame->kind == FRAME_SIGNAL) { /* A handler has returned, perhaps to another stack. */
        course->cfa = 0;
        return GO_ON;
    }
    if (cfa > course->cfa)
        return judge_caller(course, frame, awaited);
    if (cfa < course->cfa || machine_function_of(frame) != course->function)
        return judge_callee(course, frame, awaited);
    return judge_own_frame(course, frame);
}

static bool is_still_in_stub(struct course *course, struct view *view, struct modules *modules,
                             uint64_t pc, uint64_t sp)
{
    struct module *module = modules_find(modules, pc);
    course->is_binding |= sp < course->stub_sp;
    return sp < course->stub_sp || is_in_plt(module, pc) ||
           (course->is_binding && module &&
            module == modules_find(modules, view_auxv_value(view, AT_BASE)));
}

bool course_goes_on(struct course *course, struct view *view, struct modules *modules, uint64_t pc,
                    uint64_t sp)
{
    if (course->stub_sp && is_still_in_stub(course, view, modules, pc, sp))
        return true;
    course->stub_sp = 0;
    return pc > course->row_start && pc < course->row_end;
}
