/* `dwstub type` and `monitor type`. */
#include "dwarf/expr/expr.h"
#include "stub/cli/open.h"
#include "stub/present/frame_choice.h"
#include "stub/present/json.h"
#include "stub/present/type_layout.h"
#include "stub/session/session.h"

struct settings {
    pid_t tid;
    const char *frame;
};

static struct error *add_type(struct invocation *invocation, const struct expr_scope *scope,
                              const char *name, struct buffer *out)
{
    AUTO_EXPR struct expr *expr = NULL;
    const struct type *type;
    struct error *error = expr_compile_type(name, scope, &expr, &type);
    if (error) {
        expr_add_error_place(&invocation->error_detail, name, error);
        return error;
    }
    AUTO_EVALUATOR struct evaluator evaluator = { 0 };
    evaluator_init(&evaluator, scope->view, scope->modules);
    if (invocation->output.json) {
        render_type_json(out, &evaluator, name, type);
    } else {
        buffer_add_text(out, out->size ? "\n" : "");
        render_type_text(out, &evaluator, type);
    }
    return NULL;
}

static struct error *show_types(struct invocation *invocation, const struct expr_scope *scope,
                                char **names)
{
    bool is_json = invocation->output.json;
    AUTO_BUFFER struct buffer text = { 0 };
    if (is_json) {
        json_write_document(&text);
        json_write_open(&text, "types", '[');
    }
    struct error *error = NULL;
    for (; *names && !error; names++)
        error = add_type(invocation, scope, *names, &text);
    output_module_warnings(&invocation->output, scope->modules);
    if (!error)
        buffer_printf(&invocation->output.text, "%s%s", buffer_text(&text), is_json ? "]}\n" : "");
    return error;
}

static size_t read_nothing(struct view *view UNUSED, uint64_t address UNUSED, void *bytes UNUSED,
                           size_t size UNUSED)
{
    return 0;
}

static struct error *show_of_file(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    if (!invocation->operands[1])
        return error_new(ERROR_USAGE, "name a file, or a process with -p PID, and then a type");
    if (settings->tid || settings->frame)
        return error_new(ERROR_USAGE, "--thread and --frame need a process or a core");
    AUTO_MODULES struct modules *modules = NULL;
    Dwarf *dwarf;
    TRY(invocation_open_file(invocation, &modules));
    TRY(module_require_arch(modules_at(modules, 0)));
    TRY(module_require_dwarf(modules_at(modules, 0), &dwarf));
    struct view view = { module_arch(modules_at(modules, 0)), .read = read_nothing };
    return show_types(invocation, &(struct expr_scope){ &view, .modules = modules },
                      invocation->operands + 1);
}

static struct error *show_of_program(struct invocation *invocation, void *context UNUSED)
{
    const struct settings *settings = invocation->settings;
    struct program *program = invocation->program;
    struct snapshot_thread *thread;
    TRY(program_look(program, settings->tid, HOLD_NONE));
    TRY(invocation_find_thread(invocation, settings->tid, &thread));
    AUTO_STACK struct stack *stack = program_stack(program, thread);
    struct frame *frame = frame_named(stack, settings->frame ?: "0");
    if (!frame && settings->frame)
        return frame_explain_absence(stack, settings->frame);
    struct expr_scope scope =
        frame ? expr_scope_of_frame(frame)
              : (struct expr_scope){ program->view, .modules = program->modules };
    return show_types(invocation, &scope, invocation->operands);
}

static struct error *run(struct invocation *invocation)
{
    if (invocation_names_file(invocation))
        return show_of_file(invocation);
    return invocation_each_program(invocation, show_of_program, NULL);
}

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct option_row options[] = {
    { "thread", "TID", "Take names as this thread sees them.", option_set_id, FIELD(tid) },
    { "frame", "N|FUNCTION", "Take names as this frame sees them.", option_set_text, FIELD(frame) },
    { 0 },
};

static const struct command_example examples[] = {
    { "type ./app 'struct order' shop::Cart", "Show how two types are laid out." },
    { "type -p 812 --frame serve '*request'", "Show the type that a local points to." },
    { 0 },
};

const struct command type_command = {
    .name = "type",
    .summary = "Show a type's members, with offsets, sizes and holes.",
    .usage = "(TARGET [--thread TID] [--frame N|FUNCTION] | FILE) NAME...",
    .description = "NAME is a type, or an expression whose type is meant.",
    .options = options,
    .examples = examples,
    .flags = COMMAND_INSPECTS | COMMAND_TAKES_TARGET | COMMAND_OR_FILE,
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .settings_size = sizeof(struct settings),
    .run = run,
};
