#include "stub/session/plan.h"

#include "base/alloc.h"
#include "dwarf/module/markers.h"

struct compilation {
    struct plan *plan;
    const struct expr_scope *scope;
    uint64_t address;
};

static void plan_to_read(const struct compilation *compilation, struct expr_local local)
{
    struct plan *plan = compilation->plan;
    if (compilation->scope->is_return)
        utarray_push_back(&plan->kept, (const void *)&local.variable);
    else
        plan->needs_entry_record |=
            local.at_entry ||
            variable_traits_at(local.variable, compilation->address).uses_entry_value;
}

static struct error *plan_locals(const struct compilation *compilation, const struct expr *expr)
{
    compilation->plan->entry_registers |= expr_entry_registers(expr);
    ARRAY_EACH(struct expr_local, local, expr_locals(expr)) {
        if (compilation->scope->is_return && local->variable->role != ROLE_ARGUMENT)
            return error_new(ERROR_UNSUPPORTED,
                             "the local '%s' is gone once the function has returned; "
                             "probe the line of its return statement instead",
                             local->variable->name);
        plan_to_read(compilation, *local);
    }
    return NULL;
}

static void plan_arguments(const struct compilation *compilation)
{
    const struct expr_scope *scope = compilation->scope;
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    if (scope->scope_count)
        scope_variables(scope->module, scope->scopes, scope->scope_count, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables) {
        if ((*variable)->role == ROLE_ARGUMENT) {
            utarray_push_back(&compilation->plan->arguments, (const void *)variable);
            plan_to_read(compilation, (struct expr_local){ .variable = *variable });
        }
    }
    compilation->plan->wants_result = scope->is_return;
}

/* One whose form is unknown is left out, and is an error only where it is asked for. */
static void plan_marker_arguments(const struct compilation *compilation)
{
    for (size_t i = 0; i < marker_argument_count(compilation->scope->marker_arguments); i++) {
        AUTO_FREE char *text = xasprintf("$arg%zu", i + 1);
        struct expr *print = NULL;
        if (!error_discard(expr_compile(text, compilation->scope, &print)))
            utarray_push_back(&compilation->plan->prints, (void *)&print);
    }
}

struct error *plan_compile(struct plan *plan, const struct plan_texts *texts,
                           const struct expr_scope *scope, uint64_t address,
                           const char **faulty_text)
{
    struct compilation compilation = { plan, scope, address };
    *plan = (struct plan){ .prints = expr_array(), .is_return = scope->is_return };
    plan->arguments = plan->kept = ARRAY_OF(const struct variable *);
    if (texts->condition) {
        *faulty_text = texts->condition;
        TRY(expr_compile_condition(texts->condition, scope, &plan->condition));
        *faulty_text = NULL;
        TRY(plan_locals(&compilation, plan->condition));
    }
    ARRAY_EACH(const char *, text, &texts->prints) {
        struct expr *print = NULL;
        *faulty_text = *text;
        TRY(expr_compile(*text, scope, &print));
        *faulty_text = NULL;
        utarray_push_back(&plan->prints, (void *)&print);
        TRY(plan_locals(&compilation, print));
    }
    if (texts->wants_arguments && scope->marker_arguments)
        plan_marker_arguments(&compilation);
    else if (texts->wants_arguments)
        plan_arguments(&compilation);
    return NULL;
}

void plan_free(struct plan *plan)
{
    expr_free(plan->condition);
    array_free(&plan->prints);
    array_free(&plan->arguments);
    array_free(&plan->kept);
    *plan = (struct plan){ 0 };
}

static void collect(const struct plan *plan, const struct expr_context *context,
                    struct collected *collected)
{
    const struct expr_return *returned = context->returned;
    size_t most = utarray_len(&plan->prints) + 1 + utarray_len(&plan->arguments), count = 0;
    const struct value **values =
        (const struct value **)evaluator_alloc(context->evaluator, most * sizeof *values);
    context->evaluator->thread = &context->frame->stack->thread;
    ARRAY_EACH(struct expr *, print, &plan->prints)
        values[count++] = expr_evaluate(*print, context);
    if (returned && plan->wants_result)
        values[count++] = returned->value;
    ARRAY_EACH(const struct variable *, argument, &plan->arguments)
        values[count++] = returned ? returned->local(returned, *argument)
                                   : variable_value(context->evaluator, *argument, context->frame);
    *collected = (struct collected){ .values = values, .value_count = count };
}

bool plan_run(const struct plan *plan, const struct expr_context *context,
              struct collected *collected)
{
    const struct value *truth = plan->condition ? expr_evaluate(plan->condition, context) : NULL;
    if (truth && truth->state != VALUE_OK)
        *collected = (struct collected){ truth->reason,
                                         .is_optimized_out = truth->state == VALUE_OPTIMIZED_OUT };
    else if (truth && truth->live)
        *collected =
            (struct collected){ .doubt = "the thread had run on before its memory was read" };
    else if (truth && !expr_is_true(truth))
        return false;
    else
        collect(plan, context, collected);
    return true;
}
