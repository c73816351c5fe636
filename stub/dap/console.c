#include "stub/dap/console.h"

#include "base/alloc.h"
#include "dwarf/expr/lexer.h"
#include "stub/dap/run.h"
#include "stub/dap/stack.h"
#include "stub/dap/tree.h"

/* One pass over a line, which finds its first call. The values last as long as the pass. */
struct scan {
    struct editor *editor;
    const char *text;
    struct branch branch; /* For its frame and evaluator. */
    UT_array tokens;
    UT_array expressions;
};

static void end_scan(struct scan *scan)
{
    branch_close(&scan->branch);
    array_free(&scan->tokens);
    array_free(&scan->expressions);
}

static bool is(const struct token *token, const char *punctuator)
{
    return token->kind == TOKEN_PUNCTUATOR && strcmp(token->text, punctuator) == 0;
}

static int depth_change(const struct token *token)
{
    return (is(token, "(") || is(token, "[")) - (is(token, ")") || is(token, "]"));
}

static bool is_called(const struct token *name)
{
    return name->kind == TOKEN_NAME && strcmp(name->text, "sizeof") != 0 && is(name + 1, "(");
}

/* The bracket that `close` closes, or NULL. */
static const struct token *opening_of(const struct scan *scan, const struct token *close)
{
    int depth = 0;
    for (const struct token *at = close + 1; at-- > ARRAY_AT(struct token, &scan->tokens, 0);) {
        if ((depth += depth_change(at)) == 0)
            return at;
    }
    return NULL;
}

/* The first token of the chain of members and indexes that ends with `last`. */
static const struct token *chain_start(const struct scan *scan, const struct token *last)
{
    const struct token *first = ARRAY_AT(struct token, &scan->tokens, 0), *at = last;
    while (at > first) {
        const struct token *open = depth_change(at) < 0 ? opening_of(scan, at) : NULL;
        if (open && open > first && (is(open, "[") || is_called(open - 1)))
            at = open - 1;
        else if (open)
            return open;
        else if (is(at - 1, "::") && (at - 1 == first || at[-2].kind == TOKEN_PUNCTUATOR))
            return at - 1;
        else if (at - 1 > first && (is(at - 1, ".") || is(at - 1, "->") || is(at - 1, "::")))
            at -= 2;
        else
            break;
    }
    return at;
}

static const char *text_between(struct scan *scan, const struct token *from, const struct token *to)
{
    return evaluator_printf(&scan->branch.evaluator, "%.*s", (int)(to->position - from->position),
                            scan->text + from->position);
}

static struct error *evaluate(struct scan *scan, const char *text, struct call_argument *result)
{
    struct evaluator *evaluator = &scan->branch.evaluator;
    struct expr *expr;
    TRY(branch_evaluate(&scan->branch, text, &expr, &result->value));
    utarray_push_back(&scan->expressions, (void *)&expr);
    result->category = expr_category(expr);
    if (result->category.is_truth) /* A frame of C can call C++. */
        result->category.type = type_builtin(evaluator, BUILTIN_BOOL);
    return NULL;
}

/* NULL if it is no expression. */
static const struct value *try_evaluate(struct scan *scan, const char *text)
{
    struct call_argument result = { 0 };
    error_free(evaluate(scan, text, &result));
    return result.value;
}

static struct error *read_arguments(struct scan *scan, const struct token *open,
                                    const struct token *close, UT_array *arguments)
{
    int depth = 0;
    for (const struct token *start = open + 1, *at = start; close > open + 1 && at <= close; at++) {
        if (at == close || (depth == 0 && is(at, ","))) {
            struct call_argument argument;
            TRY(evaluate(scan, text_between(scan, start, at), &argument));
            utarray_push_back(arguments, &argument);
            start = at + 1;
        }
        depth += depth_change(at);
    }
    return NULL;
}

/* From the tokens of "object." or "pointer->". */
static struct error *read_object(struct scan *scan, const struct token *start,
                                 const struct token *selector, struct call_wish *wish)
{
    const char *text = text_between(scan, start, selector);
    if (is(selector, "->"))
        text = evaluator_printf(wish->evaluator, "*(%s)", text);
    struct call_argument object;
    TRY(evaluate(scan, text, &object));
    wish->object = value_referent(object.value);
    wish->is_object_const = object.category.is_const;
    if (wish->object->type->kind == TYPE_POINTER) {
        wish->object = value_dereference(wish->object);
        wish->is_object_const = object.category.points_to_const;
    }
    return NULL;
}

static const char *joined(struct scan *scan, const struct token *first, const struct token *last)
{
    const char *text = "";
    for (const struct token *at = first; at <= last; at++)
        text = evaluator_printf(&scan->branch.evaluator, "%s%s", text, at->text);
    return text;
}

static struct error *read_callee(struct scan *scan, const struct token *start,
                                 const struct token *name, struct call_wish *wish)
{
    wish->name = text_between(scan, start, name + 1);
    const struct value *pointer = try_evaluate(scan, wish->name);
    if (pointer && value_is_number(pointer) && pointer->type->kind == TYPE_POINTER &&
        pointer->type->target->kind == TYPE_FUNCTION) {
        wish->pointer = pointer;
        return NULL;
    }
    const struct token *first = name;
    while (first > start && (is(first - 1, "::") || is(first, "::")))
        first--;
    wish->name = joined(scan, first, name);
    return first > start ? read_object(scan, start, first - 1, wish) : NULL;
}

/* The type in a cast just before `start`, or NULL. */
static const struct type *cast_before(struct scan *scan, const struct token *start)
{
    bool may_be = start > ARRAY_AT(struct token, &scan->tokens, 0) && is(start - 1, ")");
    const struct token *open = may_be ? opening_of(scan, start - 1) : NULL;
    const struct value *zero =
        open ? try_evaluate(scan, evaluator_printf(&scan->branch.evaluator, "%s0",
                                                   text_between(scan, open, start)))
             : NULL;
    return zero ? zero->type : NULL;
}

static uint64_t stack_pointer_of(struct editor *editor, pid_t tid)
{
    struct snapshot_thread *thread;
    uint64_t sp = 0;
    if (!error_discard(stack_find_thread(editor, (uint64_t)tid, &thread)))
        regfile_get(&thread->registers, thread->registers.layout->sp, &sp);
    return sp;
}

/* A call that has failed may have left its thread inside the function, or jumped out of it. */
static void notice_move(struct editor *editor, pid_t tid)
{
    uint64_t before = stack_pointer_of(editor, tid);
    program_list_threads(editor->program);
    uint64_t now = stack_pointer_of(editor, tid);
    if (now && now != before)
        run_report_move(editor, tid, (struct source_stop){ 0 }, "pause");
}

static struct error *make_call(struct scan *scan, const struct token *start,
                               const struct token *open, const struct token *close)
{
    struct editor *editor = scan->editor;
    if (!editor_has_process(editor) || editor->server->options->read_only || !scan->branch.frame)
        return error_new(ERROR_UNSUPPORTED, "a call needs a frame of a process that is stopped "
                                            "and may be changed");
    TRY(worker_end_piece(editor->session->bridge->worker)); /* It no longer only looks. */
    AUTO_ARRAY UT_array arguments = ARRAY_OF(struct call_argument);
    TRY(read_arguments(scan, open, close, &arguments));
    struct call_wish wish = { &scan->branch.evaluator, scan->branch.frame, .arguments = arguments };
    TRY(read_callee(scan, start, open - 1, &wish));
    struct error *error =
        call_function(editor->program, &wish, cast_before(scan, start), &editor->results);
    pid_t tid = wish.frame->stack->thread.tid;
    stacks_invalidate(editor);
    if (error)
        notice_move(editor, tid);
    return error;
}

/* Calls are made before the rest is evaluated, so none may depend on that. */
static struct error *check_unconditional(const struct scan *scan)
{
    bool is_conditional = false;
    ARRAY_EACH(const struct token, token, &scan->tokens) {
        if (is_conditional && is_called(token))
            return error_new(ERROR_UNSUPPORTED, "dwstub makes no call after &&, ||, ? or sizeof; "
                                                "evaluate it by itself");
        is_conditional |= is(token, "&&") || is(token, "||") || is(token, "?") ||
                          (token->kind == TOKEN_NAME && strcmp(token->text, "sizeof") == 0);
    }
    return NULL;
}

/* Sets *rest to NULL if there is none. What the evaluator knows by itself, as v.size(), is none. */
static struct error *make_first_call(struct editor *editor, uint64_t frame_id, const char *text,
                                     char **rest)
{
    CLEANUP(end_scan)
    struct scan scan = { editor, text, .tokens = ARRAY_OF(struct token),
                         .expressions = expr_array() };
    *rest = NULL;
    TRY(branch_open_frame(&scan.branch, editor, frame_id));
    if (error_discard(expr_tokenize(&scan.branch.evaluator, LANGUAGE_C, text, &scan.tokens)) ||
        try_evaluate(&scan, text))
        return NULL;
    TRY(check_unconditional(&scan));
    ARRAY_EACH(const struct token, close, &scan.tokens) {
        const struct token *open = is(close, ")") ? opening_of(&scan, close) : NULL;
        if (!open || open == utarray_front(&scan.tokens) || !is_called(open - 1))
            continue;
        const struct token *start = chain_start(&scan, open - 1);
        if (is(start, "::") && start > ARRAY_AT(struct token, &scan.tokens, 0) &&
            start[-1].text[0] == '>')
            return error_new(ERROR_UNSUPPORTED, "a call cannot name a template's arguments; after "
                                                "a comparison, put it in parentheses");
        if (try_evaluate(&scan, text_between(&scan, start, close + 1)))
            continue;
        TRY(make_call(&scan, start, open, close));
        *rest = xasprintf("%.*s$%u%s", (int)start->position, text,
                          utarray_len(&editor->results.values), text + close->position + 1);
        break;
    }
    return NULL;
}

struct error *console_make_calls(struct editor *editor, uint64_t frame_id, const char *text,
                                 char **rest)
{
    *rest = xstrdup(text);
    for (char *shorter; console_sees_call(editor, *rest); free(*rest), *rest = shorter) {
        TRY(make_first_call(editor, frame_id, *rest, &shorter));
        if (!shorter)
            break;
    }
    return NULL;
}

bool console_sees_call(struct editor *editor, const char *text)
{
    AUTO_EVALUATOR struct evaluator arena;
    evaluator_init(&arena, editor->program->view, editor->program->modules);
    AUTO_ARRAY UT_array tokens = ARRAY_OF(struct token);
    if (strlen(text) > EXPR_MAX_LENGTH ||
        error_discard(expr_tokenize(&arena, LANGUAGE_C, text, &tokens)))
        return false;
    ARRAY_EACH(const struct token, token, &tokens) {
        if (is_called(token))
            return true;
    }
    return false;
}
