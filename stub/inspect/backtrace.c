#include "stub/inspect/backtrace.h"

#include <inttypes.h>

#include "dwarf/variable.h"
#include "stub/inspect/json.h"
#include "stub/inspect/render.h"

struct frame *backtrace_frame(struct stack *stack, const struct backtrace_style *style, size_t level)
{
    return style->max_frames && level >= style->max_frames ? NULL : stack_frame(stack, level);
}

struct stack_end backtrace_end(struct stack *stack, const struct backtrace_style *style)
{
    if (stack_frame(stack, style->max_frames ? style->max_frames : SIZE_MAX))
        return (struct stack_end){ .reason = END_MAX_FRAMES };
    return stack->end;
}

static void add_variables_text(struct output *output, struct evaluator *evaluator,
                               struct frame *frame)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    frame_variables(frame, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables) {
        const struct value *value = variable_value(evaluator, *variable, frame);
        buffer_add_text(&output->text, "        ");
        output_add_styled(output, STYLE_VARIABLE, (*variable)->name);
        buffer_add_text(&output->text, " = ");
        uint64_t live_reads = evaluator->view->live_reads;
        render_value_text(&output->text, value);
        if (value->live || evaluator->view->live_reads != live_reads)
            output_add_styled(output, STYLE_NOTE, " [live]");
        buffer_add_char(&output->text, '\n');
    }
    evaluator_clear(evaluator);
}

static void add_place(struct output *output, const struct frame *frame)
{
    const struct source_position *position = &frame->position;
    if (!position->file && !frame->module)
        return;
    buffer_add_text(&output->text, position->file ? " at " : " from ");
    output_add_styled(output, STYLE_FILE, position->file ? position->file : module_path(frame->module));
    if (position->file && position->line)
        buffer_printf(&output->text, ":%u", position->line);
}

static void add_notes(struct output *output, const struct frame *frame)
{
    bool is_host = frame->kind != FRAME_INLINE;
    const struct {
        bool applies;
        const char *text;
    } notes[] = {
        { !is_host, " [inlined]" },
        { frame->kind == FRAME_TAIL_CALL, " [tail call]" },
        { is_host && frame->unwound_by == UNWOUND_BY_FRAME_POINTER, " [by frame pointer]" },
        { is_host && frame->unwound_by == UNWOUND_BY_LEAF, " [caller of a leaf]" },
        { is_host && frame->unwound_by == UNWOUND_BY_EPILOGUE, " [by epilogue]" },
        { frame->live, " [live]" },
    };
    for (size_t i = 0; i < COUNT_OF(notes); i++) {
        if (notes[i].applies)
            output_add_styled(output, STYLE_NOTE, notes[i].text);
    }
}

static void add_frame_text(struct output *output, const struct frame *frame)
{
    char pc[sizeof "0x0123456789abcdef"];
    snprintf(pc, sizeof pc, "0x%0*" PRIx64, frame->stack->view->arch->address_size == 8 ? 16 : 8, frame->pc);
    buffer_printf(&output->text, "#%-2zu ", frame->level);
    output_add_styled(output, STYLE_ADDRESS, pc);
    if (frame->kind == FRAME_SIGNAL) {
        buffer_add_text(&output->text, " <signal handler called>");
    } else {
        buffer_add_text(&output->text, " in ");
        output_add_styled(output, STYLE_FUNCTION, frame->function ? frame->function : "??");
        add_place(output, frame);
    }
    add_notes(output, frame);
    buffer_add_char(&output->text, '\n');
}

static void add_end_text(struct output *output, struct stack_end end)
{
    static const char *const meanings[] = {
        [END_OUTERMOST] = "outermost frame",
        [END_MAX_FRAMES] = "frame limit reached; more frames follow",
        [END_NO_UNWIND_INFO] = "no unwind information",
        [END_BAD_UNWIND_INFO] = "bad unwind information",
        [END_UNREADABLE_MEMORY] = "unreadable memory",
        [END_UNMAPPED_PC] = "no code",
        [END_REPEATED_FRAME] = "repeated frame",
    };
    AUTO_BUFFER struct buffer text = { 0 };
    buffer_add_text(&text, "End of stack: ");
    if (end.has_address)
        buffer_printf(&text, "%s at 0x%" PRIx64 "%s", meanings[end.reason], end.address, end.detail ? ": " : "");
    if (end.detail || !end.has_address)
        buffer_add_text(&text, end.detail ? end.detail : meanings[end.reason]);
    output_add_styled(output, end.reason <= END_MAX_FRAMES ? STYLE_NOTE : STYLE_PROBLEM, text.data);
    buffer_add_char(&output->text, '\n');
}

void backtrace_add_text(struct output *output, struct evaluator *evaluator, struct stack *stack,
                        const struct backtrace_style *style)
{
    struct frame *frame;
    for (size_t level = 0; (frame = backtrace_frame(stack, style, level)); level++) {
        add_frame_text(output, frame);
        if (style->locals)
            add_variables_text(output, evaluator, frame);
    }
    add_end_text(output, backtrace_end(stack, style));
}

static json_t *variables_json(struct evaluator *evaluator, struct frame *frame)
{
    json_t *list = json_array();
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    frame_variables(frame, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables)
        json_array_append_new(list, render_value_json(variable_value(evaluator, *variable, frame)));
    evaluator_clear(evaluator);
    return list;
}

static json_t *frame_json(struct evaluator *evaluator, struct frame *frame, bool locals)
{
    json_t *object = json_object();
    json_set_address(object, "pc", frame->pc);
    json_set_text(object, "kind", frame_kind_name(frame->kind));
    json_set_text(object, "unwound_by", unwound_by_name(frame->unwound_by));
    json_set_text(object, "function", frame->function);
    json_set_text(object, "module", frame->module ? module_path(frame->module) : NULL);
    json_set_text(object, "file", frame->position.file);
    if (frame->position.line)
        json_object_set_new(object, "line", json_integer(frame->position.line));
    if (frame->live)
        json_object_set_new(object, "live", json_true());
    if (locals)
        json_object_set_new(object, "variables", variables_json(evaluator, frame));
    return object;
}

static json_t *end_json(struct stack_end end)
{
    json_t *object = json_object();
    json_set_text(object, "reason", end_reason_name(end.reason));
    if (end.has_address)
        json_set_address(object, "address", end.address);
    json_set_text(object, "detail", end.detail);
    return object;
}

void backtrace_set_json(json_t *object, struct evaluator *evaluator, struct stack *stack,
                        const struct backtrace_style *style)
{
    json_t *frames = json_array();
    struct frame *frame;
    for (size_t level = 0; (frame = backtrace_frame(stack, style, level)); level++)
        json_array_append_new(frames, frame_json(evaluator, frame, style->locals));
    json_object_set_new(object, "frames", frames);
    json_object_set_new(object, "end", end_json(backtrace_end(stack, style)));
}

void backtrace_add_json(struct output *output, struct evaluator *evaluator, struct stack *stack,
                        const struct backtrace_style *style)
{
    buffer_add_text(&output->text, "\"frames\":[");
    struct frame *frame;
    for (size_t level = 0; (frame = backtrace_frame(stack, style, level)); level++) {
        buffer_add_text(&output->text, level ? "," : "");
        output_add_json_part(output, frame_json(evaluator, frame, style->locals), 0);
    }
    buffer_add_text(&output->text, "],\"end\":");
    output_add_json_part(output, end_json(backtrace_end(stack, style)), 0);
}
