#include "base/alloc.h"
#include "base/text.h"
#include "dwarf/expr/subject.h"
#include "dwarf/module/symbols.h"

struct expr_scope expr_scope_of_frame(struct frame *frame)
{
    return (struct expr_scope){
        .view = frame->stack->view,
        .modules = frame->stack->modules,
        .layout = frame->stack->thread.registers->layout,
        .module = frame->module,
        .scopes = frame->scopes,
        .scope_count = frame->scope_count,
        .position = frame->position,
        .is_in_clone = frame->module && symbol_is_clone(symbol_at(frame->module, frame->lookup_pc)),
    };
}

enum language expr_scope_language(const struct expr_scope *scope)
{
    if (!scope->scope_count)
        return scope->subject ? LANGUAGE_CXX : LANGUAGE_C;
    Dwarf_Die function = scope->scopes[scope->scope_count - 1];
    return language_of(&function);
}

static void list_locals(const struct node *node, UT_array *locals)
{
    struct expr_local local = { node->variable, node->kind == NODE_ENTRY_VALUE };
    if (node->kind == NODE_LOCAL || node->kind == NODE_ENTRY_VALUE)
        utarray_push_back(locals, &local);
    for (size_t i = 0; i < COUNT_OF(node->operands) && node->operands[i]; i++)
        list_locals(node->operands[i], locals);
}

/* A thread of a Rust program mostly waits in C code, where its statics are still Rust's. */
static enum language language_of_variables(const struct node *node, enum language language)
{
    if (node->kind == NODE_VARIABLE && language_is_like_c(language)) {
        Dwarf_Die die = node->variable->die;
        return language_is_like_c(language_of(&die)) ? language : language_of(&die);
    }
    for (size_t i = 0; i < COUNT_OF(node->operands) && node->operands[i]; i++)
        language = language_of_variables(node->operands[i], language);
    return language;
}

struct expr *expr_new(struct view *view, struct modules *modules)
{
    struct expr *expr = NEW(struct expr);
    evaluator_init(&expr->arena, view, modules);
    expr->locals = ARRAY_OF(struct expr_local);
    return expr;
}

struct error *expr_compile_within(struct expr *holder, const char *text,
                                  const struct expr_subject *subject, struct node **root)
{
    enum {
        INNER_MAX_DEPTH = 16,
        INNER_MAX_COUNT = 5000
    };
    if (strlen(text) > EXPR_MAX_LENGTH || holder->inner_depth >= INNER_MAX_DEPTH ||
        ++holder->inner_count > INNER_MAX_COUNT)
        return error_new(ERROR_LIMIT, "the expression is too long, or an intrinsic calls itself");
    const char *outer_text = holder->text;
    struct node *outer_root = holder->root;
    enum language outer_language = holder->language;
    holder->text = text;
    holder->language = LANGUAGE_CXX;
    holder->inner_depth++;
    struct expr_scope scope = { holder->arena.view, holder->arena.modules,
                                .module = subject->owner->module, .subject = subject };
    struct error *error = expr_parse(holder, &scope) ?: expr_check(holder);
    *root = holder->root;
    holder->inner_depth--;
    holder->text = outer_text;
    holder->root = outer_root;
    holder->language = outer_language;
    return error;
}

static struct error *compile(const char *text, const struct expr_scope *scope, bool is_condition,
                             struct expr **result)
{
    if (strlen(text) > EXPR_MAX_LENGTH)
        return expr_error_at(0, ERROR_LIMIT, "the expression is longer than %d bytes",
                             EXPR_MAX_LENGTH);
    AUTO_EXPR struct expr *expr = expr_new(scope->view, scope->modules);
    expr->text = evaluator_printf(&expr->arena, "%s", text);
    expr->is_condition = is_condition;
    enum language language = expr->language = expr_scope_language(scope);
    TRY(expr_parse(expr, scope));
    if ((expr->language = language_of_variables(expr->root, language)) != language)
        TRY(expr_parse(expr, scope));
    TRY(expr_check(expr));
    if (is_condition && !type_is_scalar(expr_decayed(&expr->arena, expr->root->type)))
        return expr_error_at(0, ERROR_UNSUPPORTED, "'%s' is neither true nor false",
                             expr->root->type->name);
    list_locals(expr->root, &expr->locals);
    *result = TAKE(expr);
    return NULL;
}

struct error *expr_compile(const char *text, const struct expr_scope *scope, struct expr **expr)
{
    return compile(text, scope, false, expr);
}

struct error *expr_compile_condition(const char *text, const struct expr_scope *scope,
                                     struct expr **expr)
{
    return compile(text, scope, true, expr);
}

struct error *expr_compile_type(const char *text, const struct expr_scope *scope,
                                struct expr **expr, const struct type **type)
{
    static const char *const openings[] = { "sizeof(", "sizeof(struct " };
    struct error *first_error = NULL;
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        AUTO_FREE char *wrapped = xasprintf("%s%s)", openings[i], text);
        AUTO_EXPR struct expr *compiled = NULL;
        struct error *error = compile(wrapped, scope, false, &compiled);
        if (compiled && compiled->root->kind == NODE_SIZEOF) {
            error_free(first_error);
            *type = compiled->root->operand_type;
            *expr = TAKE(compiled);
            return NULL;
        }
        if (!error) {
            error_free(first_error);
            return expr_error_at(0, ERROR_INVALID, "its parentheses do not match");
        }
        error->address -= MIN(error->address, strlen(openings[i]));
        if (first_error)
            error_free(error);
        else
            first_error = error;
    }
    return first_error;
}

struct error *expr_check_syntax(const char *text, struct buffer *place)
{
    struct view view = { .arch = &arch_x86_64 }; /* Any would do: it only gives literals a type. */
    AUTO_EXPR struct expr *expr = NULL;
    struct error *error = expr_compile(text, &(struct expr_scope){ .view = &view }, &expr);
    if (error && error->kind != ERROR_INVALID && error->kind != ERROR_LIMIT)
        error_free(TAKE(error));
    if (error && place)
        expr_add_error_place(place, text, error);
    return error;
}

void expr_add_error_place(struct buffer *out, const char *text, const struct error *error)
{
    enum {
        CONTEXT = 60
    }; /* Bytes shown on each side. */
    size_t position = MIN(error->address, strlen(text));
    size_t start = position - MIN(position, CONTEXT);
    buffer_add_text(out, "  ");
    size_t line_start = out->size;
    text_add_printable(out, text + start, position - start);

    int column = 0;
    for (size_t i = line_start; i < out->size; i++)
        column += (out->data[i] & 0xc0) != 0x80; /* Not the rest of a UTF-8 character. */
    text_add_printable(out, text + position, strnlen(text + position, CONTEXT));
    buffer_printf(out, "\n  %*s^\n", column, "");
}

void expr_free(struct expr *expr)
{
    if (!expr)
        return;
    evaluator_free(&expr->arena);
    array_free(&expr->locals);
    free(expr);
}

static void free_element(void *element)
{
    expr_free(*(struct expr **)element);
}

UT_array expr_array(void)
{
    return (UT_array){ .icd = { .sz = sizeof(struct expr *), .dtor = free_element } };
}

uint64_t expr_entry_registers(const struct expr *expr)
{
    return expr->entry_registers;
}

const UT_array *expr_locals(const struct expr *expr)
{
    return &expr->locals;
}

const struct value *expr_evaluate(const struct expr *expr, const struct expr_context *context)
{
    struct evaluator *evaluator = context->evaluator;
    uint64_t live_reads = evaluator->view->live_reads;
    if (context->frame)
        evaluator->thread = &context->frame->stack->thread;

    evaluator->has_read_undeclared = false;
    const struct value *result = expr_evaluate_node(context, expr->root);
    if (expr->is_condition && evaluator->has_read_undeclared)
        result = value_unknown(evaluator, result->type, VALUE_OPTIMIZED_OUT,
                               "it uses a local whose declaration has not been reached");

    struct value *value = value_copy(result);
    value->undeclared = value->state == VALUE_OK && evaluator->has_read_undeclared;
    value->name = expr->text;
    value->wants_hex = expr->wants_hex;
    value->wants_raw = expr->wants_raw;
    if (expr->root->kind != NODE_LOCAL)
        value->role = ROLE_NONE;
    value->live |= evaluator->view->live_reads != live_reads;
    return value;
}
