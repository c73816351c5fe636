#include "dwarf/file/debug_file.h"
#include "stub/cli/eval.h"
#include "stub/cli/open.h"
#include "stub/present/backtrace.h"
#include "stub/present/frame_choice.h"
#include "stub/present/json.h"
#include "stub/present/value.h"
#include "stub/session/session.h"

enum {
    REHEARSED_ROWS = 1000,
    ROWS_MAX_SIZE = 512 << 20
};

struct evaluation {
    const struct invocation *invocation;
    const UT_array *texts;
    struct output output;
    struct answer answer; /* But for its text. */
    struct frame *frame;  /* NULL if the thread has none. */
    bool is_rehearsal;
};

void answer_free(struct answer *answer)
{
    buffer_free(&answer->text);
    buffer_free(&answer->error_detail);
    error_free(answer->error);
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

static struct expr_scope scope_of(const struct program *program, struct frame *frame)
{
    return frame ? expr_scope_of_frame(frame)
                 : (struct expr_scope){ .view = program->view, .modules = program->modules };
}

static struct error *compile_all(struct evaluation *evaluation, const struct expr_scope *scope,
                                 UT_array *expressions)
{
    struct buffer *detail = &evaluation->answer.error_detail;
    ARRAY_EACH(const char *, text, evaluation->texts) {
        struct expr *expr = NULL;
        struct error *error = expr_compile(*text, scope, &expr);
        if (error) {
            expr_add_error_place(detail, *text, error);
            if (evaluation->frame && error->kind == ERROR_NOT_FOUND)
                hint_at_frame(detail, evaluation->frame, *text);
            return error;
        }
        utarray_push_back(expressions, (void *)&expr);
    }
    return NULL;
}

static void begin_document(struct evaluation *evaluation, const char *key)
{
    struct buffer *text = &evaluation->output.text;
    evaluation->answer.has_values = true;
    if (!evaluation->output.json)
        return;
    json_write_document(text);
    if (process_choice_is_plural(&evaluation->invocation->processes))
        json_write_number(text, "pid", (uint32_t)evaluation->invocation->pid);
    json_write_open(text, key, '[');
}

static void end_document(struct evaluation *evaluation)
{
    buffer_add_text(&evaluation->output.text, evaluation->output.json ? "]}\n" : "");
}

static void begin_line(struct evaluation *evaluation)
{
    if (!evaluation->output.json && invocation_is_plural(evaluation->invocation))
        buffer_printf(&evaluation->output.text, "[%d] ", evaluation->invocation->pid);
}

/* An expression that goes wrong only when it is evaluated does not keep the others from being
 * shown, but it does make the command fail. */
static void add_value(struct evaluation *evaluation, const struct value *value, const char *after)
{
    struct output *output = &evaluation->output;
    if (value->state == VALUE_ERROR && !evaluation->answer.error &&
        !evaluation->invocation->from_monitor)
        evaluation->answer.error = error_new(ERROR_INVALID, "%s: %s", value->name, value->reason);
    if (output->json) {
        render_value_json(&output->text, value);
        return;
    }
    backtrace_add_variable(output, value->name, value);
    buffer_add_text(&output->text, after);
}

static struct error *show_values(struct evaluation *evaluation, struct expr_scope scope)
{
    AUTO_ARRAY UT_array expressions = expr_array();
    TRY(compile_all(evaluation, &scope, &expressions));
    AUTO_EVALUATOR struct evaluator evaluator = { 0 };
    evaluator_init(&evaluator, scope.view, scope.modules);
    begin_document(evaluation, "values");
    ARRAY_EACH(struct expr *, expr, &expressions) {
        struct expr_context context = { &evaluator, .frame = evaluation->frame };
        begin_line(evaluation);
        add_value(evaluation, expr_evaluate(*expr, &context), "\n");
        evaluator_clear(&evaluator);
    }
    end_document(evaluation);
    return NULL;
}

static void add_row(struct evaluation *evaluation, const struct each_walk *walk,
                    const UT_array *expressions)
{
    struct output *output = &evaluation->output;
    begin_line(evaluation);
    if (output->json)
        json_write_open(&output->text, NULL, '[');
    ARRAY_EACH(struct expr *, expr, expressions) {
        struct value *value = value_copy(expr_evaluate(*expr, &walk->context));
        value->live |= walk->context.bound->live;
        add_value(evaluation, value, (void *)expr == utarray_back(expressions) ? "\n" : ", ");
    }
    buffer_add_text(&output->text, output->json ? "]" : "");
}

static struct error *add_rows(struct evaluation *evaluation, struct each_walk *walk,
                              const UT_array *expressions)
{
    while (!program_hold_is_over(evaluation->invocation->program)) {
        TRY(slow_work_check());
        TRY(each_advance(walk));
        if (!walk->context.bound)
            break;
        if (evaluation->output.text.size > ROWS_MAX_SIZE)
            return error_new(ERROR_LIMIT, "--each: the rows take over %d MiB; show less of each",
                             ROWS_MAX_SIZE >> 20);
        if (evaluation->is_rehearsal && walk->turns > REHEARSED_ROWS &&
            walk->scope.view->live_reads) {
            evaluation->answer.is_cut_short = true;
            break;
        }
        add_row(evaluation, walk, expressions);
    }
    return NULL;
}

/* The rows before a cycle or a broken link are shown too. */
static struct error *show_rows(struct evaluation *evaluation, struct expr_scope scope)
{
    const struct eval_settings *settings = evaluation->invocation->settings;
    CLEANUP(each_end) struct each_walk walk = { 0 };
    AUTO_ARRAY UT_array expressions = expr_array();
    TRY(each_begin(&walk, &settings->each, scope, evaluation->frame,
                   &evaluation->answer.error_detail));
    if (walk.scope.bound)
        TRY(compile_all(evaluation, &walk.scope, &expressions));
    begin_document(evaluation, "rows");
    struct error *error = add_rows(evaluation, &walk, &expressions);
    if (error && error->kind == ERROR_LIMIT) {
        buffer_truncate(&evaluation->output.text, 0);
        evaluation->answer.has_values = false;
    } else {
        end_document(evaluation);
    }
    return error;
}

static void warn_of_twins(const struct program *program, struct frame *frame)
{
    const struct frame *host = frame ? frame_host(frame) : NULL;
    if (host && host->also.count && host->scope_count)
        debug_files_warn(
            program->session->files,
            "names are those of %s, but the frame may be that of %s, which has the same code",
            host->function, host->also.all->name);
}

static struct error *show_in_stack(struct evaluation *evaluation, struct stack *stack)
{
    const struct eval_settings *settings = evaluation->invocation->settings;
    const struct program *program = evaluation->invocation->program;
    evaluation->frame = frame_named(stack, settings->frame ?: "0");
    if (!evaluation->frame && settings->frame)
        return frame_explain_absence(stack, settings->frame);
    TRY((settings->loop ? show_rows : show_values)(evaluation,
                                                   scope_of(program, evaluation->frame)));
    warn_of_twins(program, evaluation->frame);
    return NULL;
}

static struct error *show(struct evaluation *evaluation)
{
    const struct invocation *invocation = evaluation->invocation;
    const struct eval_settings *settings = invocation->settings;
    struct snapshot_thread *thread;
    TRY(invocation_find_thread(invocation, settings->tid, &thread));
    AUTO_STACK struct stack *stack = program_stack(invocation->program, thread);
    struct error *error = show_in_stack(evaluation, stack);
    if (error && error->kind == ERROR_NOT_FOUND && !settings->tid)
        hint_at_thread(&evaluation->answer.error_detail, invocation->program, thread->tid);
    return error;
}

static struct evaluation evaluation_for(const struct invocation *invocation, const UT_array *texts)
{
    return (struct evaluation){
        invocation,
        texts,
        .output = { .fd = -1, .color = invocation->output.color, .json = invocation->output.json },
    };
}

static struct answer answer_for(struct evaluation evaluation)
{
    struct error *error = show(&evaluation);
    if (error) {
        error_free(evaluation.answer.error);
        evaluation.answer.error = error;
    }
    evaluation.answer.text = evaluation.output.text;
    return evaluation.answer;
}

struct answer eval_show(const struct invocation *invocation, const UT_array *texts)
{
    return answer_for(evaluation_for(invocation, texts));
}

struct answer eval_rehearse(const struct invocation *invocation, const UT_array *texts)
{
    struct evaluation evaluation = evaluation_for(invocation, texts);
    evaluation.is_rehearsal = invocation->pid != 0;
    return answer_for(evaluation);
}

/* A name that is nowhere is looked for everywhere. */
void eval_warm_up(const struct invocation *invocation)
{
    const char *text = "no_such_name_";
    AUTO_ARRAY UT_array texts = ARRAY_OF(const char *);
    utarray_push_back(&texts, (const void *)&text);
    struct answer answer = eval_show(invocation, &texts);
    answer_free(&answer);
}

void eval_show_failure(const struct invocation *invocation, const char *text,
                       const struct error *error, struct buffer *out)
{
    struct evaluation evaluation = evaluation_for(invocation, NULL);
    struct output *output = &evaluation.output;
    output->text = *out;
    begin_document(&evaluation, "values");
    if (output->json) {
        json_write_open(&output->text, NULL, '{');
        json_write_text(&output->text, "name", text);
        json_write_text(&output->text, "state", "error");
        json_write_text(&output->text, "reason", error->message);
        buffer_add_char(&output->text, '}');
    } else {
        output_add_styled(output, STYLE_VARIABLE, text);
        buffer_add_text(&output->text, " = <error: ");
        output_add_styled(output, STYLE_PROBLEM, error->message);
        buffer_add_text(&output->text, ">\n");
    }
    end_document(&evaluation);
    *out = output->text;
}
