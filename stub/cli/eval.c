#include "stub/cli/eval.h"

#include "base/log.h"
#include "stub/cli/open.h"
#include "stub/session/session.h"

enum {
    HOLD_MAX_TRIES = 5
};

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

/* A thread that was left asleep may wake and write, so then the values are read twice. */
static bool holds_still(const struct invocation *invocation, const UT_array *texts,
                        const struct answer *held)
{
    if (!invocation->program->snapshot.has_sleepers)
        return true;
    snapshot_forget_pages(&invocation->program->snapshot);
    CLEANUP(answer_free) struct answer again = eval_show(invocation, texts);
    return !strcmp(buffer_text(&again.text), buffer_text(&held->text));
}

/* Replaces *answer, if it gets a better one. */
static void try_held(const struct invocation *invocation, const UT_array *texts,
                     struct answer *answer)
{
    const struct eval_settings *settings = invocation->settings;
    struct program *program = invocation->program;
    for (int tries = 0; tries < HOLD_MAX_TRIES; tries++) {
        if (error_discard(
                program_look(program, settings->tid, settings->hold ? HOLD_ALL : HOLD_AWAKE)))
            return;
        CLEANUP(answer_free) struct answer held = eval_show(invocation, texts);
        bool is_good = held.has_values && holds_still(invocation, texts, &held);
        if (program_hold_is_over(program)) {
            log_warning(
                "process %d was let go before all was read, so values are live; raise --max-hold",
                program->pid);
            return;
        }
        if (is_good) {
            struct answer worse = *answer;
            *answer = held;
            held = worse;
        }
        if (is_good || !held.has_values)
            return;
    }
}

/* The values must belong to one moment, yet the process must not wait while debug information is
 * read. So the first try runs on a snapshot; if that read memory which may since have changed, the
 * process is held for another, quick one. Should that fail, the first result stands. With --hold,
 * the first try only serves to read the files. */
struct answer eval_at_one_moment(const struct invocation *invocation, const UT_array *texts)
{
    const struct eval_settings *settings = invocation->settings;
    struct program *program = invocation->program;
    program->max_hold_ns = settings->max_hold_ns;
    struct error *error = program_look(program, settings->tid, HOLD_NONE);
    if (error)
        return (struct answer){ .error = error };
    program->view->live_reads = 0;
    struct answer answer = eval_rehearse(invocation, texts);
    if (invocation->pid && (settings->hold || program->snapshot.has_lost_memory ||
                            (answer.has_values && program->view->live_reads)))
        try_held(invocation, texts, &answer);
    program_end_hold(program);
    if (!answer.is_cut_short)
        return answer;
    answer_free(&answer);
    error = program_look(program, settings->tid, HOLD_NONE);
    return error ? (struct answer){ .error = error } : eval_show(invocation, texts);
}

static struct error *show_program(struct invocation *invocation, void *texts)
{
    CLEANUP(answer_free) struct answer answer = eval_at_one_moment(invocation, texts);
    output_module_warnings(&invocation->output, invocation->program->modules);
    buffer_add(&invocation->output.text, buffer_text(&answer.text), answer.text.size);
    buffer_add_text(&invocation->error_detail, buffer_text(&answer.error_detail));
    return TAKE(answer.error);
}

static struct error *run(struct invocation *invocation)
{
    struct eval_settings *settings = invocation->settings;
    settings->max_hold_ns = settings->max_hold_ns ?: EVAL_DEFAULT_HOLD_NS;
    invocation->reads_stdin = !strcmp(invocation->operand_text, "-") && !invocation->from_monitor;
    if (invocation->reads_stdin && settings->loop)
        return error_new(ERROR_USAGE, "give --each or '-', not both");
    if (invocation->reads_stdin)
        return invocation_open_program(invocation) ?: eval_input(invocation);

    if (settings->loop)
        TRY(each_parse(settings->loop, &settings->each, &invocation->error_detail));
    AUTO_ARRAY UT_array texts = ARRAY_OF(const char *);
    list_texts(invocation, &texts);
    ARRAY_EACH(const char *, text, &texts)
        TRY(expr_check_syntax(*text, &invocation->error_detail));
    return invocation_each_program(invocation, show_program, &texts);
}

static void free_settings(void *settings)
{
    each_free(&((struct eval_settings *)settings)->each);
}

#define FIELD(name) .offset = offsetof(struct eval_settings, name)

static const struct option_row options[] = {
    { "thread", "TID", "Evaluate in this thread.", option_set_id, FIELD(tid) },
    { "frame", "N|FUNCTION", "Evaluate in this frame, or in this function's innermost one.",
      option_set_text, FIELD(frame) },
    { "each", "LOOP",
      "Show a row for each turn of 'n = FIRST; CONDITION; NEXT' or 'x : CONTAINER'.",
      option_set_text, FIELD(loop) },
    { "hold", NULL,
      "Stop even threads that are asleep, to have all their registers. With '-', keep the process "
      "stopped from the first line to the last.",
      option_set_true, FIELD(hold) },
    { "max-hold", "TIME", "Let the process go after this long. The default is 5s.",
      option_set_seconds, FIELD(max_hold_ns) },
    { 0 },
};

static const struct command_example examples[] = {
    { "eval -p 812 request_count 'config->name'", "Show two globals of a running process." },
    { "eval -p 812 --thread 815 --frame serve --json '*request'",
      "Show what a local points to, as JSON." },
    { "eval -p 812 --each 'n = queue.head; n; n->next' 'n->id'",
      "Show a list, as it is at one moment." },
    { "eval --core core 'buffer[0]@8' '$pc'", "Show eight elements and a register from a core." },
    { 0 },
};

const struct command eval_command = {
    .name = "eval",
    .summary = "Evaluate C expressions in a process or a core.",
    .usage = "TARGET [--thread TID] [--frame N|FUNCTION] [--each LOOP] [--hold] (EXPR... | -)",
    .description = "Expressions are C's, with gdb's $rip, x@entry, p[0]@8, 'file.c'::x, ns::x and "
                   "$_streq(s, \"text\"). They never change the program or run its code.\n"
                   "With '-', each line of stdin is an expression, and is answered with one line.",
    .options = options,
    .examples = examples,
    .flags =
        COMMAND_INSPECTS | COMMAND_SHOWS_VALUES | COMMAND_TAKES_TARGET | COMMAND_DASHED_OPERANDS,
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .settings_size = sizeof(struct eval_settings),
    .free_settings = free_settings,
    .run = run,
};
