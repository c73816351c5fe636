/* Requests that step a thread, or move it. */
#include "base/alloc.h"
#include "dwarf/value/variable.h"
#include "dwarf/where/body.h"
#include "stub/dap/request.h"
#include "stub/dap/run.h"
#include "stub/dap/sources.h"
#include "stub/dap/stack.h"
#include "stub/session/code.h"
#include "stub/session/step_code.h"

static json_int_t add_target(struct editor *editor, uint64_t address)
{
    return handles_add(&editor->targets, xmemdup(&address, sizeof address, sizeof address));
}

static struct error *find_target(const struct editor *editor, uint64_t id, uint64_t *address)
{
    const uint64_t *found = handles_find(&editor->targets, id);
    if (!found)
        return error_new(ERROR_NOT_FOUND, "there is no target %ju now", (uintmax_t)id);
    *address = *found;
    return NULL;
}

/* The thread may be at the start of an inlined function already. */
static bool enter_inlined_call(struct editor *editor, struct stack *stack,
                               const struct foreign_code *foreign, size_t hidden_frames)
{
    while (hidden_frames-- > 0) {
        const struct frame *frame = stack_frame(stack, hidden_frames);
        if (!frame || !frame->scope_count || frame_is_foreign(foreign, frame))
            continue;
        struct source_stop stop = source_stop_at(frame->module, frame->pc, hidden_frames);
        Dwarf_Die function = frame->scopes[frame->scope_count - 1];
        struct source_position declared = die_declared_position(frame->module, &function);
        if (!positions_share_file(stop.position.line ? &stop.position : &frame->position,
                                  &declared))
            stop.position = declared; /* The row is of a function that has left no code. */
        run_report_move(editor, stack->thread.tid, stop, "step");
        return true;
    }
    return false;
}

/* A user who has chosen to stop in foreign code wants to step there. */
static struct foreign_code code_to_pass(const struct editor *editor, const struct frame *frame)
{
    const struct foreign_code *foreign = &editor->configuration->foreign;
    bool was_chosen = frame && stack_stop_was_chosen(editor, frame->stack->thread.tid);
    return was_chosen && frame_is_foreign(foreign, frame) ? (struct foreign_code){ 0 } : *foreign;
}

static struct error *step(struct editor *editor, json_t *arguments, enum step_kind by_line,
                          enum step_kind by_instruction)
{
    uint64_t tid = 0, target = 0;
    const char *granularity = "line";
    TRY(DAP_READ(arguments, REQUIRED("threadId", &tid), OPTIONAL("granularity", &granularity),
                 OPTIONAL("targetId", &target)));
    struct snapshot_thread *thread;
    TRY(stack_find_thread(editor, tid, &thread));
    AUTO_STACK struct stack *stack = program_stack(editor->program, thread);
    struct source_stop from = stack_stop_of(editor, thread->tid);
    struct step_wish wish = { strcmp(granularity, "instruction") == 0 ? by_instruction : by_line,
                              .foreign =
                                  code_to_pass(editor, stack_frame(stack, from.hidden_frames)) };
    if (target)
        TRY(find_target(editor, target, &wish.only_return));
    else if (wish.kind == STEP_IN &&
             enter_inlined_call(editor, stack, &wish.foreign, from.hidden_frames))
        return NULL;
    TRY(step_start(editor->program, thread, wish, from, &editor->step));
    run_resume(editor);
    return NULL;
}

static struct error *next(struct editor *editor, json_t *arguments, json_t *body UNUSED)
{
    return step(editor, arguments, STEP_OVER, STEP_OVER_INSTRUCTION);
}

static struct error *step_in(struct editor *editor, json_t *arguments, json_t *body UNUSED)
{
    return step(editor, arguments, STEP_IN, STEP_IN_INSTRUCTION);
}

static struct error *step_out(struct editor *editor, json_t *arguments, json_t *body UNUSED)
{
    return step(editor, arguments, STEP_OUT, STEP_OUT);
}

static struct error *list_calls(struct editor *editor, json_t *arguments, json_t *body)
{
    uint64_t frame_id = 0;
    struct frame *frame;
    TRY(DAP_READ(arguments, REQUIRED("frameId", &frame_id)));
    TRY(stack_find_frame(editor, frame_id, &frame));
    struct source_stop stop = stack_stop_of(editor, frame->stack->thread.tid);
    AUTO_ARRAY UT_array calls = ARRAY_OF(struct line_call);
    if (frame->level == stop.hidden_frames)
        line_list_calls(frame, stop.position.line ?: frame->position.line, &calls);
    json_t *targets = json_array();
    ARRAY_EACH(const struct line_call, call, &calls) {
        AUTO_FREE char *name = code_address_name(editor->program->modules, call->target);
        json_t *target = json_pack("{s:I}", "id", add_target(editor, call->return_address));
        json_set_text(target, "label", name ?: "A virtual call, or one through a pointer");
        json_array_append_new(targets, target);
    }
    json_object_set_new(body, "targets", targets);
    return NULL;
}

static struct error *list_goto_targets(struct editor *editor, json_t *arguments, json_t *body)
{
    const char *path = "";
    AUTO_WHERE struct where where = { WHERE_LINE, .skip_prologue = true };
    TRY(error_wrap(DAP_READ(json_object_get(arguments, "source"), REQUIRED("path", &path)),
                   "in 'source'"));
    TRY(DAP_READ(arguments, REQUIRED("line", &where.number)));
    where.number += editor->line_shift;
    source_set_file(editor, path, &where);
    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place);
    TRY(where_resolve(&where, editor->program->modules, &places));
    json_t *targets = json_array();
    ARRAY_EACH(const struct where_place, place, &places) {
        AUTO_FREE char *name = code_address_name(editor->program->modules, place->address);
        json_t *target = json_pack("{s:I, s:I}", "id", add_target(editor, place->address), "line",
                                   (json_int_t)(place->position.line - editor->line_shift));
        json_set_text(target, "label", name ?: lbasename(path));
        json_set_address(target, "instructionPointerReference", place->address);
        json_array_append_new(targets, target);
    }
    json_object_set_new(body, "targets", targets);
    return NULL;
}

/* Only in a frame that stands does each line find its variables where the others left them. */
static struct error *check_jump(struct frame *frame, uint64_t address)
{
    struct module *module = frame ? frame->module : NULL;
    if (!module || modules_find(frame->stack->modules, address) != module ||
        where_place_at(module, address).entry != where_place_at(module, frame->pc).entry)
        return error_new(ERROR_UNSUPPORTED, "the thread can only go to a line of its own function");
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    frame_variables(frame_host(frame), &variables);
    bool is_optimized =
        frame->kind == FRAME_INLINE ||
        body_frame_at(module, address) != body_frame_at(module, frame->pc) ||
        body_frame_size_at(module, address) != body_frame_size_at(module, frame->pc);
    ARRAY_EACH(const struct variable *, variable, &variables)
        is_optimized |= variable_traits_at(*variable, frame->pc).is_location_list;
    if (is_optimized)
        return error_new(ERROR_UNSUPPORTED,
                         "the function is optimised, or its frame is not set up, so the line would "
                         "find its variables in the wrong places");
    return NULL;
}

static struct error *go_to(struct editor *editor, json_t *arguments, json_t *body UNUSED)
{
    uint64_t tid = 0, target = 0, address = 0;
    TRY(DAP_READ(arguments, REQUIRED("threadId", &tid), REQUIRED("targetId", &target)));
    TRY(find_target(editor, target, &address));
    struct snapshot_thread *thread;
    TRY(stack_find_thread(editor, tid, &thread));
    AUTO_STACK struct stack *stack = program_stack(editor->program, thread);
    TRY(check_jump(stack_frame(stack, 0), address));
    TRY(program_move_thread(editor->program, thread->tid, address));
    run_report_move(editor, thread->tid, (struct source_stop){ 0 }, "goto");
    return NULL;
}

#define STEPS (REQUEST_NEEDS_PROCESS | REQUEST_NEEDS_STOP)

const struct request_row stepping_requests[] = {
    { "next", STEPS, next, { "supportsSteppingGranularity" } },
    { "stepIn", STEPS, .handle = step_in },
    { "stepOut", STEPS, .handle = step_out },
    { "stepInTargets", STEPS, list_calls, { "supportsStepInTargetsRequest" } },
    { "gotoTargets", STEPS | REQUEST_WRITES, list_goto_targets, { "supportsGotoTargetsRequest" } },
    { "goto", STEPS | REQUEST_WRITES, .handle = go_to },
    { 0 },
};
