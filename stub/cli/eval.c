/* `dwstub eval` and `monitor eval`. */
#include "dwarf/expr/expr.h"
#include "dwarf/file/debug_file.h"
#include "dwarf/source/names.h"
#include "stub/cli/open.h"
#include "stub/present/json.h"
#include "stub/present/value.h"
#include "stub/session/session.h"

enum {
    HOLD_MAX_TRIES = 5
};

struct settings {
    bool hold;
    pid_t tid;
    const char *frame;
};

static bool may_be_twin(const struct frame *frame, const char *wanted)
{
    for (size_t i = 0; i < frame->also.count; i++) {
        if (names_qualified_matches(frame->also.all[i].name, wanted))
            return true;
    }
    return false;
}

static struct error *find_frame(struct stack *stack, const char *wanted, struct frame **frame)
{
    bool is_number = *wanted && !wanted[strspn(wanted, "0123456789")];
    *frame = stack_frame(stack, is_number ? strtoul(wanted, NULL, 10) : 0);
    struct suggestions near = { .typed = wanted };
    for (; *frame && !is_number; *frame = frame_outer(*frame)) {
        const char *function = (*frame)->function ? (*frame)->function : "??";
        if (names_qualified_matches(function, wanted) || may_be_twin(*frame, wanted))
            break;
        suggestions_offer(&near, function);
    }
    if (*frame)
        return NULL;

    pid_t tid = stack->thread.tid;
    if (!stack_frame(stack, 0))
        return error_new(ERROR_NOT_FOUND, "thread %d has no frames: %s", tid, stack->end.detail);
    if (is_number)
        return error_new(ERROR_NOT_FOUND, "thread %d has no frame %s; its last is %u", tid, wanted,
                         utarray_len(&stack->frames) - 1);
    AUTO_FREE char *hint = suggestions_text(&near, "");
    if (stack->end.reason != END_OUTERMOST)
        return error_new(ERROR_NOT_FOUND,
                         "no function '%s' is among the frames of thread %d, but its stack ends "
                         "early, as the command 'stack' shows%s",
                         wanted, tid, hint);
    return error_new(ERROR_NOT_FOUND, "thread %d is not in a function '%s'%s", tid, wanted, hint);
}

/* `a + b` typed without quotes is three words, but one expression. */
static void list_texts(const struct invocation *invocation, UT_array *texts)
{
    bool all_stand_alone = true;
    for (char **word = invocation->operands; *word; word++) {
        all_stand_alone &= !error_discard(expr_check_syntax(*word, NULL));
        utarray_push_back(texts, (void *)word);
    }
    if (!all_stand_alone && !error_discard(expr_check_syntax(invocation->operand_text, NULL))) {
        utarray_clear(texts);
        utarray_push_back(texts, (const void *)&invocation->operand_text);
    }
}

/* A thread that waits is in the C library, whose frames have none of the program's locals. */
static void hint_at_frame(struct buffer *out, struct frame *frame, const char *text)
{
    enum {
        FRAMES_TRIED = 64
    };
    while ((frame = frame_outer(frame)) && frame->level < FRAMES_TRIED) {
        struct expr_scope scope = expr_scope_of_frame(frame);
        AUTO_EXPR struct expr *expr = NULL;
        if (frame->scope_count && !error_discard(expr_compile(text, &scope, &expr))) {
            buffer_printf(out, "Its names are known further out: add --frame %zu.\n", frame->level);
            return;
        }
    }
}

/* The default is the main thread, even in a core that another one has left. */
static void hint_at_thread(struct buffer *out, const struct program *program, pid_t tid)
{
    ARRAY_EACH(struct snapshot_thread, thread, &program->snapshot.threads) {
        if (thread->signal && thread->tid != tid)
            buffer_printf(out, "Another thread got the signal: add --thread %d.\n", thread->tid);
    }
}

static struct error *compile_all(struct invocation *invocation, const UT_array *texts,
                                 struct frame *frame, UT_array *expressions)
{
    const struct program *program = invocation->program;
    struct expr_scope scope = { .view = program->view, .modules = program->modules };
    if (frame)
        scope = expr_scope_of_frame(frame);
    ARRAY_EACH(const char *, text, texts) {
        struct expr *expr = NULL;
        struct error *error = expr_compile(*text, &scope, &expr);
        if (error) {
            expr_add_error_place(&invocation->error_detail, *text, error);
            if (frame && error->kind == ERROR_NOT_FOUND)
                hint_at_frame(&invocation->error_detail, frame, *text);
            return error;
        }
        utarray_push_back(expressions, (void *)&expr);
    }
    return NULL;
}

static void add_text_line(struct output *output, const struct value *value)
{
    output_add_styled(output, STYLE_VARIABLE, value->name);
    buffer_add_text(&output->text, " = ");
    render_value_text(&output->text, value);
    if (value->live)
        output_add_styled(output, STYLE_NOTE, " [live]");
    buffer_add_char(&output->text, '\n');
}

/* An expression that goes wrong only when it is evaluated does not keep the others from being
 * shown, but it does make the command fail. */
static struct error *show_all(struct invocation *invocation, const UT_array *expressions,
                              struct frame *frame)
{
    struct output *output = &invocation->output;
    AUTO_EVALUATOR struct evaluator evaluator = { 0 };
    evaluator_init(&evaluator, invocation->program->view, invocation->program->modules);
    if (output->json) {
        json_write_document(&output->text);
        json_write_open(&output->text, "values", '[');
    }
    struct error *error = NULL;
    ARRAY_EACH(struct expr *, expr, expressions) {
        const struct value *value =
            expr_evaluate(*expr, &(struct expr_context){ &evaluator, .frame = frame });
        if (output->json)
            render_value_json(&output->text, value);
        else
            add_text_line(output, value);
        if (value->state == VALUE_ERROR && !error && !invocation->from_monitor)
            error = error_new(ERROR_INVALID, "%s: %s", value->name, value->reason);
        evaluator_clear(&evaluator);
    }
    if (output->json)
        buffer_add_text(&output->text, "]}\n");
    return error;
}

static struct error *evaluate(struct invocation *invocation, const UT_array *texts)
{
    const struct settings *settings = invocation->settings;
    struct snapshot_thread *thread;
    TRY(invocation_find_thread(invocation, settings->tid, &thread));
    AUTO_STACK struct stack *stack = program_stack(invocation->program, thread);
    struct frame *frame = stack_frame(stack, 0);
    struct error *error = settings->frame ? find_frame(stack, settings->frame, &frame) : NULL;

    AUTO_ARRAY UT_array expressions = expr_array();
    error = error ?: compile_all(invocation, texts, frame, &expressions);
    if (error && error->kind == ERROR_NOT_FOUND && !settings->tid)
        hint_at_thread(&invocation->error_detail, invocation->program, thread->tid);
    const struct frame *host = frame && !error ? frame_host(frame) : NULL;
    if (host && host->also.count && host->scope_count)
        debug_files_warn(
            invocation->program->session->files,
            "names are those of %s, but the frame may be that of %s, which has the same code",
            host->function, host->also.all->name);
    output_module_warnings(&invocation->output, invocation->program->modules);
    return error ? error : show_all(invocation, &expressions, frame);
}

/* What one evaluation printed, and its error. */
struct attempt {
    struct buffer text, error_detail;
    struct error *error;
};

static void attempt_free(struct attempt *attempt)
{
    buffer_free(&attempt->text);
    buffer_free(&attempt->error_detail);
    error_free(attempt->error);
}

static void swap_output(struct invocation *invocation, struct attempt *attempt)
{
    struct attempt was = { invocation->output.text, invocation->error_detail, attempt->error };
    invocation->output.text = attempt->text;
    invocation->error_detail = attempt->error_detail;
    *attempt = was;
}

static struct attempt evaluate_aside(struct invocation *invocation, const UT_array *texts)
{
    struct attempt attempt = { 0 };
    swap_output(invocation, &attempt);
    attempt.error = evaluate(invocation, texts);
    swap_output(invocation, &attempt);
    return attempt;
}

/* A thread that was left asleep may wake and write, so then the values are read twice. */
static bool holds_still(struct invocation *invocation, const UT_array *texts,
                        const struct attempt *held)
{
    if (!invocation->program->snapshot.has_sleepers)
        return true;
    snapshot_forget_pages(&invocation->program->snapshot);
    CLEANUP(attempt_free) struct attempt again = evaluate_aside(invocation, texts);
    return !strcmp(buffer_text(&again.text), buffer_text(&held->text));
}

/* The values must belong to one moment, yet the process must not wait while debug information is
 * read. So the first try runs on a snapshot; if that read memory which may since have changed, the
 * process is held for another, quick one. Should that fail, the first result stands. With --hold,
 * the first try only serves to read the files. */
static struct error *evaluate_consistently(struct invocation *invocation, const UT_array *texts)
{
    const struct settings *settings = invocation->settings;
    struct program *program = invocation->program;
    TRY(program_look(program, settings->tid, HOLD_NONE));
    program->view->live_reads = 0;
    AUTO_ERROR struct error *first_error = evaluate(invocation, texts);
    bool needs_hold = settings->hold || program->snapshot.has_lost_memory ||
                      (invocation->output.text.size && program->view->live_reads);
    for (int tries = 0; invocation->pid && needs_hold && tries < HOLD_MAX_TRIES; tries++) {
        if (error_discard(
                program_look(program, settings->tid, settings->hold ? HOLD_ALL : HOLD_AWAKE)))
            break;
        CLEANUP(attempt_free) struct attempt held = evaluate_aside(invocation, texts);
        if (held.text.size == 0)
            break;
        if (holds_still(invocation, texts, &held)) {
            swap_output(invocation, &held);
            return TAKE(held.error);
        }
    }
    return TAKE(first_error);
}

static struct error *run(struct invocation *invocation)
{
    AUTO_ARRAY UT_array texts = ARRAY_OF(const char *);
    list_texts(invocation, &texts);
    ARRAY_EACH(const char *, text, &texts)
        TRY(expr_check_syntax(*text, &invocation->error_detail));

    TRY(invocation_open_program(invocation));
    return evaluate_consistently(invocation, &texts);
}

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct option_row options[] = {
    { "thread", "TID", "Evaluate in this thread.", option_set_id, FIELD(tid) },
    { "frame", "N|FUNCTION", "Evaluate in this frame, or in this function's innermost one.",
      option_set_text, FIELD(frame) },
    { "hold", NULL, "Stop even threads that are asleep, to have all their registers.",
      option_set_true, FIELD(hold) },
    { 0 },
};

static const struct command_example examples[] = {
    { "eval -p 812 request_count 'config->name'", "Show two globals of a running process." },
    { "eval -p 812 --thread 815 --frame serve --json '*request'",
      "Show what a local points to, as JSON." },
    { "eval --core core 'buffer[0]@8' '$pc'", "Show eight elements and a register from a core." },
    { 0 },
};

const struct command eval_command = {
    .name = "eval",
    .summary = "Evaluate C expressions in a process or a core.",
    .usage = "TARGET [--thread TID] [--frame N|FUNCTION] [--hold] EXPR...",
    .description = "Expressions are C's, with gdb's $rip, x@entry, p[0]@8, 'file.c'::x, ns::x and "
                   "$_streq(s, \"text\"). They never change the program or run its code.",
    .options = options,
    .examples = examples,
    .flags = COMMAND_INSPECTS | COMMAND_TAKES_TARGET | COMMAND_DASHED_OPERANDS,
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .settings_size = sizeof(struct settings),
    .run = run,
};
