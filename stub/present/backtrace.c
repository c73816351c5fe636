#include "stub/present/backtrace.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "dwarf/value/variable.h"
#include "stub/present/json.h"
#include "stub/present/value.h"

enum {
    MAX_TWINS_SHOWN = 3
};

struct frame *backtrace_frame(struct stack *stack, const struct backtrace_style *style,
                              size_t level)
{
    return style->max_frames && level >= style->max_frames ? NULL : stack_frame(stack, level);
}

struct stack_end backtrace_end(struct stack *stack, const struct backtrace_style *style)
{
    if (stack_frame(stack, style->max_frames ? style->max_frames : SIZE_MAX))
        return (struct stack_end){ .reason = END_MAX_FRAMES };
    return stack->end;
}

void backtrace_add_variable(struct output *output, const char *name, const struct value *value)
{
    const struct view *view = value->evaluator->view;
    uint64_t live_reads = view->live_reads;
    output_add_styled(output, STYLE_VARIABLE, name);
    buffer_add_text(&output->text, " = ");
    render_value_text(&output->text, value);
    if (value->live || view->live_reads != live_reads)
        output_add_styled(output, STYLE_NOTE, " [live]");
}

static void add_variables_text(struct output *output, struct evaluator *evaluator,
                               struct frame *frame)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    frame_variables(frame, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables) {
        buffer_add_text(&output->text, "        ");
        backtrace_add_variable(output, (*variable)->name,
                               variable_value(evaluator, *variable, frame));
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
    output_add_styled(output, STYLE_FILE,
                      position->file ? position->file : module_path(frame->module));
    if (position->file && position->line) {
        buffer_add_char(&output->text, ':');
        buffer_add_decimal(&output->text, position->line, 0);
    }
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
        { is_host && frame->unwound_by == UNWOUND_BY_STACK_SEARCH, " [by stack search]" },
        { is_host && frame->unwound_by == UNWOUND_BY_CALLER_SEARCH, " [by caller search]" },
        { frame->live, " [live]" },
    };
    for (size_t i = 0; i < COUNT_OF(notes); i++) {
        if (notes[i].applies)
            output_add_styled(output, STYLE_NOTE, notes[i].text);
    }
}

static void add_twins(struct output *output, struct twins also)
{
    AUTO_BUFFER struct buffer text = { 0 };
    for (size_t i = 0; i < MIN(also.count, MAX_TWINS_SHOWN); i++)
        buffer_printf(&text, "%s%s", i ? ", " : " [or, with the same code: ", also.all[i].name);
    if (also.count > MAX_TWINS_SHOWN)
        buffer_printf(&text, " and %zu more", also.count - MAX_TWINS_SHOWN);
    buffer_add_char(&text, ']');
    if (also.count)
        output_add_styled(output, STYLE_NOTE, text.data);
}

static void add_frame_text(struct output *output, const struct frame *frame)
{
    AUTO_BUFFER struct buffer pc = { 0 };
    buffer_add_text(&pc, "0x");
    buffer_add_hex(&pc, frame->pc, 2U * frame->stack->view->arch->address_size);
    buffer_add_char(&output->text, '#');
    buffer_add_decimal(&output->text, frame->level, 0);
    buffer_add_text(&output->text, frame->level < 10 ? "  " : " ");
    output_add_styled(output, STYLE_ADDRESS, pc.data);
    if (frame->kind == FRAME_SIGNAL) {
        buffer_add_text(&output->text, " <signal handler called>");
    } else {
        buffer_add_text(&output->text, " in ");
        output_add_styled(output, STYLE_FUNCTION, frame->function ? frame->function : "??");
        add_place(output, frame);
    }
    add_notes(output, frame);
    add_twins(output, frame->also);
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
        [END_LEFT_ASLEEP] = "left asleep",
    };
    AUTO_BUFFER struct buffer text = { 0 };
    buffer_add_text(&text, "End of stack: ");
    if (end.has_address)
        buffer_printf(&text, "%s at 0x%" PRIx64 "%s", meanings[end.reason], end.address,
                      end.detail ? ": " : "");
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

void backtrace_add_folded_name(struct buffer *out, const struct frame *frame)
{
    AUTO_BUFFER struct buffer name = { 0 };
    if (frame->function)
        buffer_printf(&name, "%s", frame->function);
    else
        buffer_printf(&name, "[%s]",
                      frame->module ? lbasename(module_path(frame->module)) : "unknown");
    for (size_t i = 0; i < MIN(frame->also.count, MAX_TWINS_SHOWN + 1); i++)
        buffer_printf(&name, " or %s", i < MAX_TWINS_SHOWN ? frame->also.all[i].name : "...");
    for (char *at = name.data; (at = strchr(at, ';'));) /* As in Rust's [u8; 4]. */
        *at = ':';
    text_add_printable(out, name.data, name.size);
}

static void write_variables(struct buffer *out, struct evaluator *evaluator, struct frame *frame)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    frame_variables(frame, &variables);
    json_write_open(out, "variables", '[');
    ARRAY_EACH(const struct variable *, variable, &variables)
        render_value_json(out, variable_value(evaluator, *variable, frame));
    buffer_add_char(out, ']');
    evaluator_clear(evaluator);
}

void backtrace_write_frame(struct buffer *out, const struct frame *frame)
{
    json_write_address(out, "pc", frame->pc);
    json_write_text(out, "kind", frame_kind_name(frame->kind));
    json_write_text(out, "unwound_by", unwound_by_name(frame->unwound_by));
    json_write_text(out, "function", frame->function);
    if (frame->also.count) {
        json_write_open(out, "also", '[');
        for (size_t i = 0; i < frame->also.count; i++)
            json_write_text(out, NULL, frame->also.all[i].name);
        buffer_add_char(out, ']');
    }
    json_write_text(out, "module", frame->module ? module_path(frame->module) : NULL);
    if (frame->module)
        json_write_address(out, "offset", frame->pc - module_bias(frame->module));
    json_write_text(out, "file", frame->position.file);
    if (frame->position.line)
        json_write_number(out, "line", frame->position.line);
    json_write_flag(out, "live", frame->live);
}

void backtrace_write_json(struct buffer *out, struct evaluator *evaluator, struct stack *stack,
                          const struct backtrace_style *style)
{
    json_write_open(out, "frames", '[');
    struct frame *frame;
    for (size_t level = 0; (frame = backtrace_frame(stack, style, level)); level++) {
        json_write_open(out, NULL, '{');
        backtrace_write_frame(out, frame);
        if (style->locals)
            write_variables(out, evaluator, frame);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');

    struct stack_end end = backtrace_end(stack, style);
    json_write_open(out, "end", '{');
    json_write_text(out, "reason", end_reason_name(end.reason));
    if (end.has_address)
        json_write_address(out, "address", end.address);
    json_write_text(out, "detail", end.detail);
    buffer_add_char(out, '}');
}

void backtrace_write_modules(struct buffer *out, struct modules *modules)
{
    json_write_open(out, "modules", '[');
    for (size_t i = 0; i < modules_count(modules); i++) {
        const struct module *module = modules_at(modules, i);
        AUTO_FREE char *build_id = module_build_id_text(module);
        json_write_open(out, NULL, '{');
        json_write_text(out, "path", module_path(module));
        json_write_text(out, "build_id", build_id);
        json_write_address(out, "start", module_start(module));
        json_write_address(out, "end", module_end(module));
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}
