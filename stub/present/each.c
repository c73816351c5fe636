#include "stub/present/each.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "dwarf/expr/assignment.h"
#include "stub/present/value.h"

struct seen_number {
    int128_t number;
    uint64_t turn;
    UT_hash_handle hh;
};

/* The text up to a semicolon outside quotes, which *text moves past; NULL once there is none. */
static char *take_part(const char **text)
{
    if (!*text)
        return NULL;
    const char *start = text_skip_spaces(*text), *at = start;
    for (char quote = 0; *at && (quote || *at != ';'); at++) {
        if (quote && at[0] == '\\' && at[1])
            at++;
        else if (*at == quote || (!quote && (*at == '"' || *at == '\'')))
            quote = quote ? '\0' : *at;
    }
    *text = *at ? at + 1 : NULL;
    while (at > start && isspace((unsigned char)at[-1]))
        at--;
    return xstrndup(start, (size_t)(at - start));
}

/* NEXT may also be written as C's step: n = n->next, i++ or i += 2. */
static char *step_as_expression(const char *name, const char *step)
{
    AUTO_FREE char *changed = NULL;
    AUTO_FREE char *assigned = expr_split_assignment(step, &changed);
    return assigned && !strcmp(changed, name) ? TAKE(assigned) : xstrdup(step);
}

struct error *each_parse(const char *text, struct each *each, struct buffer *place)
{
    const char *at = text_skip_spaces(text);
    *each = (struct each){ .name = xstrndup(at, expr_name_length(at)) };
    at = text_skip_spaces(at + strlen(each->name));
    char mark = *each->name && *at && at[1] != at[0] ? *at++ : '\0';
    each->first = take_part(&at);
    each->condition = take_part(&at);
    AUTO_FREE char *step = take_part(&at);
    if (!text_is_blank(at) || (mark == '=' ? !step : mark != ':' || each->condition))
        return error_new(ERROR_USAGE,
                         "--each: '%s' is neither 'n = FIRST; CONDITION; NEXT' nor 'x : CONTAINER'",
                         text);
    TRY(expr_check_syntax(each->first, place));
    if (!step)
        return NULL;
    each->next = step_as_expression(each->name, step);
    TRY(expr_check_syntax(each->condition, place));
    return expr_check_syntax(each->next, place);
}

void each_free(struct each *each)
{
    free(each->name);
    free(each->first);
    free(each->condition);
    free(each->next);
}

static struct error *compile(struct each_walk *walk, const char *text, struct expr **expr,
                             struct buffer *place)
{
    struct error *error = (expr == &walk->condition ? expr_compile_condition
                                                    : expr_compile)(text, &walk->scope, expr);
    if (error)
        expr_add_error_place(place, text, error);
    return error;
}

static const struct value *as_variable(const struct each_walk *walk, const struct value *value)
{
    struct value *variable = value_copy(value);
    variable->name = walk->each->name;
    variable->live |= walk->scope.view->live_reads != walk->live_reads_before;
    return variable;
}

static struct error *unknown(const struct each_walk *walk, const char *text,
                             const struct value *value)
{
    return error_new(ERROR_INVALID, "--each: after %" PRIu64 " rows, '%s' is unknown: %s",
                     walk->turns, text, value->reason);
}

/* An array counts as its address, and a smart pointer as its pointer. */
static struct error *take_number(struct each_walk *walk, const struct value *value,
                                 const struct type **type)
{
    const char *text = value->name;
    if (value->type->kind != TYPE_POINTER)
        value = value_cursor_elements(value).value;
    if (value->type->kind == TYPE_ARRAY)
        value = value_address_of(value_dereference(value));
    if (value->state != VALUE_OK)
        return unknown(walk, text, value);
    if (!value_is_number(value) || value->type->kind == TYPE_FLOAT)
        return error_new(ERROR_UNSUPPORTED,
                         "--each: '%s' is no pointer or integer; for an object, take its address",
                         text);
    walk->number = value_integer(value);
    *type = value->type;
    return NULL;
}

static struct error *open_container(struct each_walk *walk, const struct value *value)
{
    walk->container = value_cursor_elements(value);
    if (walk->container.value->state != VALUE_OK)
        return unknown(walk, walk->each->first, walk->container.value);
    if (walk->container.shape != SHAPE_ELEMENTS)
        return error_new(
            ERROR_UNSUPPORTED,
            "--each: '%s' is no array or known container; for a pointer, write p[0]@COUNT",
            walk->each->first);
    if (walk->container.count)
        walk->scope.bound = as_variable(walk, value_cursor_seek(&walk->container, 0));
    return NULL;
}

struct error *each_begin(struct each_walk *walk, const struct each *each, struct expr_scope scope,
                         struct frame *frame, struct buffer *place)
{
    *walk = (struct each_walk){
        scope, { &walk->lasting, .frame = frame }, each, .live_reads_before = scope.view->live_reads
    };
    evaluator_init(&walk->lasting, scope.view, scope.modules);
    evaluator_init(&walk->passing, scope.view, scope.modules);
    TRY(compile(walk, each->first, &walk->first, place));
    const struct value *first = expr_evaluate(walk->first, &walk->context);
    walk->context.evaluator = &walk->passing;
    if (!each->next)
        return open_container(walk, first);
    const struct type *type = first->type;
    TRY(take_number(walk, first, &type));
    walk->scope.bound = as_variable(walk, value_from_integer(&walk->lasting, type, walk->number));
    TRY(compile(walk, each->condition, &walk->condition, place));
    return compile(walk, each->next, &walk->next, place);
}

static bool points_to_other_struct(const struct type *first, const struct type *second)
{
    return first->kind == TYPE_POINTER && second->kind == TYPE_POINTER &&
           first->target->kind == TYPE_STRUCT && second->target->kind == TYPE_STRUCT &&
           first->target->size && second->target->size &&
           first->target->size != second->target->size;
}

static struct error *step(struct each_walk *walk)
{
    const struct type *own = walk->scope.bound->type, *type = own;
    TRY(take_number(walk, expr_evaluate(walk->next, &walk->context), &type));
    if (points_to_other_struct(own, type))
        return error_new(ERROR_UNSUPPORTED, "--each: '%s' is a '%s', but %s is a '%s'; add a cast",
                         walk->each->next, type->name, walk->each->name, own->name);
    return NULL;
}

static struct error *refuse_cycle(struct each_walk *walk, const struct value *variable)
{
    int128_t number = value_integer(variable);
    struct seen_number *seen;
    HASH_FIND(hh, walk->seen, &number, sizeof number, seen);
    if (seen) {
        AUTO_BUFFER struct buffer text = { 0 };
        render_scalar(&text, variable);
        return error_new(ERROR_INVALID,
                         "--each: there is a cycle: after %" PRIu64
                         " rows, %s is %s again, as in row %" PRIu64,
                         walk->turns, walk->each->name, buffer_text(&text), seen->turn + 1);
    }
    seen = evaluator_alloc(&walk->lasting, sizeof *seen);
    *seen = (struct seen_number){ number, .turn = walk->turns };
    HASH_ADD(hh, walk->seen, number, sizeof number, seen);
    return NULL;
}

static struct error *advance_number(struct each_walk *walk)
{
    if (walk->turns)
        TRY(step(walk));
    evaluator_clear(&walk->passing);
    walk->context.bound = as_variable(
        walk, value_from_integer(&walk->passing, walk->scope.bound->type, walk->number));
    const struct value *goes_on = expr_evaluate(walk->condition, &walk->context);
    if (goes_on->state != VALUE_OK)
        return unknown(walk, walk->each->condition, goes_on);
    if (expr_is_true(goes_on))
        return refuse_cycle(walk, walk->context.bound);
    walk->context.bound = NULL;
    return NULL;
}

static struct error *advance_element(struct each_walk *walk)
{
    evaluator_clear(&walk->passing);
    walk->context.bound = NULL;
    if (walk->turns == walk->container.count)
        return NULL;
    if (walk->turns)
        arena_release(&walk->lasting.arena, walk->turn_mark);
    walk->turn_mark = arena_mark(&walk->lasting.arena);
    const struct value *element = value_cursor_seek(&walk->container, walk->turns);
    if (element->state == VALUE_ERROR || walk->container.child.is_break)
        return unknown(walk, walk->each->name, element);
    struct value moved = *element; /* What is made of it is then freed with the turn. */
    moved.evaluator = &walk->passing;
    walk->context.bound = as_variable(walk, &moved);
    return NULL;
}

struct error *each_advance(struct each_walk *walk)
{
    TRY(walk->next ? advance_number(walk) : advance_element(walk));
    if (walk->context.bound &&
        (walk->turns++ == EACH_MAX_TURNS || walk->container.count > EACH_MAX_TURNS))
        return error_new(ERROR_LIMIT, "--each: there are more than %d rows; take them in parts",
                         EACH_MAX_TURNS);
    return NULL;
}

void each_end(struct each_walk *walk)
{
    HASH_CLEAR(hh, walk->seen);
    evaluator_free(&walk->passing);
    evaluator_free(&walk->lasting);
    expr_free(walk->first);
    expr_free(walk->condition);
    expr_free(walk->next);
}
