#include "stub/session/step_rules.h"

#include "base/alloc.h"
#include "stub/session/step_frames.h"

enum {
    MAX_FOREIGN_ROWS = 3000 /* Then the rest of a library's call runs at full speed. */
};

void rules_adopt_frame(struct step_rules *rules, struct frame *frame,
                       struct source_position position)
{
    rules->cfa = frame_cfa_bound(frame);
    rules->function = machine_function_of(frame);
    rules->row_start = rules->row_end = 0;
    stepped_line_set(&rules->line, frame->lookup_pc, frame->inline_depth, position);
}

/* As stepped_line_ends, but in none of the foreign functions that are inlined at `pc`. */
static bool ends_in_own_code(const struct step_wish *wish, struct stepped_line *line,
                             struct module *module, uint64_t pc, struct source_stop *stop)
{
    if (!stepped_line_ends(line, wish->kind, module, pc, stop))
        return false;
    size_t count, shown = stop->hidden_frames;
    const struct function_scope *functions = scopes_at(module, pc, &count);
    if (!function_is_foreign(&wish->foreign, module, &functions[shown]))
        return true;
    while (wish->kind == STEP_IN && shown-- > 0) {
        *stop = source_stop_at(module, pc, shown);
        if (stop->position.line && !function_is_foreign(&wish->foreign, module, &functions[shown]))
            return true;
    }
    return false;
}

static enum step_move go_through_row(struct step_rules *rules, const struct frame *frame)
{
    struct line_row row;
    if (!frame->module || !line_at(frame->module, frame->pc, &row))
        return ARRIVED;
    rules->row_start = row.address;
    rules->row_end = row.end;
    return GO_ON;
}

static enum step_move judge_own_frame(struct step_rules *rules, struct frame *frame)
{
    uint64_t pc = frame->pc;
    if (rules->prologue_end) {
        rules->stop = stepped_line_stop(&rules->line, frame->module, pc);
        return pc >= rules->prologue_start && pc < rules->prologue_end ? GO_ON : ARRIVED;
    }
    rules->is_on_line = true;
    if (go_through_row(rules, frame) == ARRIVED)
        return ARRIVED;
    struct step_wish wish = rules->wish;
    wish.kind = wish.only_return ? STEP_OVER : wish.kind;
    return ends_in_own_code(&wish, &rules->line, frame->module, pc, &rules->stop) ? ARRIVED : GO_ON;
}

/* A template such as std::function or std::sort is gone through, as it may call the user's code. */
static enum step_move judge_foreign_callee(struct step_rules *rules, struct frame *frame,
                                           struct frame **awaited)
{
    const struct foreign_code *foreign = &rules->wish.foreign;
    struct frame *caller = frame_returns_to(frame);
    if (rules->foreign_rows++ >= MAX_FOREIGN_ROWS) {
        *awaited = own_frame_from(foreign, caller);
        return WAIT;
    }
    if (module_is_foreign(foreign, frame->module)) {
        *awaited = caller;
        return WAIT;
    }
    if (!frame_has_lines(frame))
        return GO_ON;
    if (!frame_is_foreign(foreign, frame)) {
        rules->stop = source_stop_at(frame->module, frame->pc, 0);
        if (rules->stop.position.line)
            return ARRIVED;
    }
    return go_through_row(rules, frame);
}

/* A library may have glue without lines in the user's own module, as Rust's __rust_try is. */
static bool is_library_code(const struct step_rules *rules, const struct frame *frame)
{
    return frame_is_foreign(&rules->wish.foreign, frame) ||
           (rules->foreign_rows > 0 && !frame_has_lines(frame) &&
            frame->module == modules_find(frame->stack->modules, rules->line.anchor));
}

static bool may_enter(const struct step_rules *rules, struct frame *frame)
{
    if (rules->wish.kind != STEP_IN || rules->prologue_end)
        return false;
    const struct frame *caller = rules->wish.only_return ? frame_returns_to(frame) : NULL;
    return !caller || caller->pc == rules->wish.only_return;
}

static enum step_move judge_callee(struct step_rules *rules, struct frame *frame,
                                   struct frame **awaited)
{
    bool enters = may_enter(rules, frame);
    struct frame *host = frame_host(frame);
    if (enters && is_in_plt(frame->module, frame->pc)) {
        rules->stub_sp = frame->stack_floor;
        rules->is_binding = false;
        return GO_ON;
    }
    if (enters && !rules->wish.only_return && is_library_code(rules, host))
        return judge_foreign_callee(rules, frame, awaited);
    if (!enters || !frame_has_lines(frame)) {
        *awaited = frame_returns_to(frame);
        return WAIT;
    }

    rules_adopt_frame(rules, host, host->position);
    rules->prologue_start = frame->pc;
    rules->prologue_end = frame_body_start(host);
    return judge_own_frame(rules, frame);
}

/* The thread has returned to a function in which it is not to stop. */
static enum step_move judge_foreign_caller(struct step_rules *rules, struct frame *frame,
                                           struct frame *own, struct frame **awaited)
{
    bool is_foreign = frame_is_foreign(&rules->wish.foreign, frame);
    if (own && is_foreign && rules->wish.kind == STEP_IN) {
        rules_adopt_frame(rules, own, own->position);
        return judge_foreign_callee(rules, frame, awaited);
    }
    rules_adopt_frame(rules, frame, frame->position);
    *awaited = own;
    return !own && is_foreign ? LEAVE : WAIT;
}

static enum step_move judge_caller(struct step_rules *rules, struct frame *frame,
                                   struct frame **awaited)
{
    rules->prologue_end = rules->wish.only_return = 0;
    struct frame *own = own_frame_from(&rules->wish.foreign, frame);
    if (!own || frame_host(own) != frame_host(frame))
        return judge_foreign_caller(rules, frame, own, awaited);

    /* Any statement that begins here is new. If none does, the call's line is to be finished. */
    size_t count;
    const struct function_scope *call = scopes_at(frame->module, frame->pc - 1, &count);
    rules_adopt_frame(rules, frame, frame->position);
    stepped_line_set(&rules->line, frame->pc - 1, (unsigned)count - 1,
                     (struct source_position){ 0 });
    if (rules->wish.kind == STEP_OUT) {
        rules->stop = stepped_line_stop(&rules->line, frame->module, frame->pc);
        return ARRIVED;
    }
    enum step_move move = judge_own_frame(rules, frame);
    if (!rules->line.line)
        stepped_line_set(&rules->line, frame->pc - 1, (unsigned)count - 1, call->position);
    return move;
}

enum step_move rules_judge(struct step_rules *rules, struct stack *stack, struct frame **awaited)
{
    struct frame *frame = stack_frame(stack, 0);
    rules->stop = (struct source_stop){ 0 };
    rules->is_on_line = false;
    if (!frame || rules->wish.kind == STEP_IN_INSTRUCTION)
        return ARRIVED;
    uint64_t cfa = frame_cfa_bound(frame);
    if (rules->wish.kind == STEP_OVER_INSTRUCTION) {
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

bool rules_mind_place(const struct step_rules *rules, struct module *module, uint64_t pc)
{
    struct stepped_line line = rules->line;
    line.file = xstrdup(line.file);
    struct line_row row;
    struct source_stop stop;
    bool minds = !line_at(module, pc, &row) ||
                 ends_in_own_code(&rules->wish, &line, module, pc, &stop) ||
                 line.line != rules->line.line;
    free(line.file);
    return minds;
}

bool rules_mind_call(const struct step_rules *rules, struct modules *modules, uint64_t target)
{
    if (rules->wish.kind != STEP_IN)
        return false;
    struct module *module = modules_find(modules, target);
    if (!module || rules->foreign_rows < MAX_FOREIGN_ROWS)
        return true;
    size_t count;
    const struct function_scope *functions = scopes_at(module, target, &count);
    return !function_is_foreign(&rules->wish.foreign, module, &functions[count - 1]);
}
