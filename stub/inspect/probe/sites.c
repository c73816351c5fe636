/* A probe's sites: their expressions, compiled once, and what happens at a hit. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "stub/inspect/probe/kept_arguments.h"
#include "stub/inspect/probe/session.h"

struct plan {
    struct expr *condition; /* May be NULL. */
    UT_array prints;        /* struct expr * */
    UT_array arguments;     /* const struct variable *: those to show without --print */
    UT_array captured;      /* The same, for those to keep until the return. */
    bool needs_entry_record;
    bool heads_loop; /* So only a call's first hit counts. */
};

static struct probe *probe_of(const struct placed_site *site)
{
    return CONTAINER_OF(site->placement, struct probe, placement);
}

static bool is_return(const struct placed_site *site)
{
    return site->placement->where.kind == WHERE_RETURN;
}

static void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    expr_free(plan->condition);
    array_free(&plan->prints);
    array_free(&plan->arguments);
    array_free(&plan->captured);
    free(plan);
}

static void plan_to_read(struct plan *plan, const struct placed_site *site, struct expr_local local)
{
    if (is_return(site))
        utarray_push_back(&plan->captured, (const void *)&local.variable);
    else
        plan->needs_entry_record |=
            local.at_entry ||
            variable_traits_at(local.variable, site->where.address).uses_entry_value;
}

static struct error *compile(struct placed_site *site, const char *text, bool is_condition,
                             struct expr **expr)
{
    struct expr_scope scope = placed_site_scope(site);
    scope.is_return = is_return(site);
    struct error *error =
        (is_condition ? expr_compile_condition : expr_compile)(text, &scope, expr);
    if (error) {
        if (site == site->placement->sites)
            probe_of(site)->faulty_text = text;
        return error;
    }
    ARRAY_EACH(struct expr_local, local, expr_locals(*expr)) {
        if (scope.is_return && local->variable->role != ROLE_ARGUMENT)
            return error_new(ERROR_UNSUPPORTED,
                             "the local '%s' is gone once the function has returned; "
                             "probe the line of its return statement instead",
                             local->variable->name);
        plan_to_read(site->data, site, *local);
    }
    return NULL;
}

static void plan_arguments(struct plan *plan, const struct placed_site *site)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    if (site->where.scope_count)
        scope_variables(site->where.module, site->where.scopes, site->where.scope_count,
                        &variables);
    ARRAY_EACH(const struct variable *, variable, &variables) {
        if ((*variable)->role == ROLE_ARGUMENT) {
            utarray_push_back(&plan->arguments, (const void *)variable);
            plan_to_read(plan, site, (struct expr_local){ .variable = *variable });
        }
    }
}

static struct error *plan_expressions(struct placed_site *site)
{
    const struct probe *probe = probe_of(site);
    struct plan *plan = site->data;
    if (probe->condition)
        TRY(compile(site, probe->condition, true, &plan->condition));
    ARRAY_EACH(const char *, text, &probe->prints) {
        struct expr *print = NULL;
        struct error *error = compile(site, *text, false, &print);
        utarray_push_back(&plan->prints, (void *)&print);
        TRY(error);
    }
    if (!utarray_len(&probe->prints))
        plan_arguments(plan, site);
    return NULL;
}

static struct error *prepare(struct placed_site *site)
{
    struct probe_session *session = probe_of(site)->session;
    if (is_return(site) && site->where.is_inlined)
        return error_new(ERROR_UNSUPPORTED, "%s is inlined, and an inlined copy has no return",
                         site->placement->where.function);

    plan_free(site->data);
    struct plan *plan = site->data = NEW(struct plan);
    plan->prints = expr_array();
    plan->arguments = plan->captured = ARRAY_OF(const struct variable *);
    TRY(plan_expressions(site));

    enum where_kind kind = site->placement->where.kind;
    plan->heads_loop = (kind == WHERE_FUNCTION || kind == WHERE_RETURN) &&
                       !site->where.is_inlined &&
                       where_place_heads_loop(session->target->modules, &site->where);
    /* Where entries cannot be recorded, the call sites may still tell. */
    if (plan->needs_entry_record)
        plan->needs_entry_record =
            !error_discard(entry_recorder_watch(&session->recorder, &site->where));
    if (plan->heads_loop || is_return(site))
        activations_start(&session->activations, &session->placer);
    return NULL;
}

static void release(struct placed_site *site)
{
    activations_forget_site(&probe_of(site)->session->activations, site);
    plan_free(site->data);
}

static bool condition_holds(struct probe *probe, const struct plan *plan,
                            const struct expr_context *context)
{
    if (!plan->condition)
        return true;
    const struct value *value = expr_evaluate(plan->condition, context);
    if (value->state == VALUE_OK)
        return expr_is_true(value);
    const char *remedy = value->state == VALUE_OPTIMIZED_OUT
                             ? "; 'dwstub locations' shows where each variable has a value"
                             : "";
    if (!probe->undecided++)
        log_warning("%s: hits are skipped where '%s' is unknown, as now: %s%s",
                    probe->placement.where.text, probe->condition, value->reason, remedy);
    return false;
}

static void gather_values(const struct plan *plan, const struct expr_context *context,
                          UT_array *values)
{
    const struct expr_return *returned = context->returned;
    if (returned && !utarray_len(&plan->prints))
        utarray_push_back(values, (const void *)&returned->value);
    ARRAY_EACH(struct expr *, print, &plan->prints) {
        const struct value *value = expr_evaluate(*print, context);
        utarray_push_back(values, (const void *)&value);
    }
    ARRAY_EACH(const struct variable *, argument, &plan->arguments) {
        const struct value *value =
            returned ? returned->local(returned, *argument)
                     : variable_value(context->evaluator, *argument, context->frame);
        utarray_push_back(values, (const void *)&value);
    }
}

static void consider(const struct placed_site *site, const struct expr_context *context)
{
    struct probe *probe = probe_of(site);
    struct probe_session *session = probe->session;
    if (session->should_end || !condition_holds(probe, site->data, context))
        return;

    AUTO_ARRAY UT_array values = ARRAY_OF(const struct value *);
    context->evaluator->thread = &context->frame->stack->thread;
    gather_values(site->data, context, &values);
    struct probe_hit hit = { probe,
                             &site->where,
                             context->frame->stack,
                             (const struct value *const *)utarray_front(&values),
                             utarray_len(&values),
                             context->returned };
    probe_report(&session->invocation->output, &hit);
    probe_send_report(session);
}

struct finished_call {
    struct expr_return returned;
    struct evaluator *evaluator;
    const void *capture;
};

static const struct value *captured_argument(const struct expr_return *returned,
                                             const struct variable *variable)
{
    const struct finished_call *call = CONTAINER_OF(returned, struct finished_call, returned);
    return arguments_recall(call->evaluator, call->capture, variable);
}

static const struct value *return_value(struct evaluator *evaluator, const struct where_place *site,
                                        struct frame *caller)
{
    Dwarf_Die function = site->scope_count ? *site->scopes : (Dwarf_Die){ 0 };
    return value_returned(evaluator, caller, site->module, site->scope_count ? &function : NULL);
}

void probe_call_returned(const struct activation *activation, struct stack *stack)
{
    const struct placed_site *site = activation->site;
    if (!is_return(site) || site->error)
        return;
    uint64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - activation->start_ns;
    struct evaluator *evaluator = &probe_of(site)->session->evaluator;
    struct frame *caller = stack_frame(stack, 0);
    struct value *value = value_copy(return_value(evaluator, &site->where, caller));
    value->name = "$retval";

    struct finished_call call = { { value, elapsed_ns, captured_argument },
                                  evaluator,
                                  activation->data };
    consider(site, &(struct expr_context){ evaluator, caller, &call.returned });
    evaluator_clear(evaluator);
}

static void begin_call(struct placed_site *site, struct thread *thread, struct frame *frame)
{
    struct probe *probe = probe_of(site);
    struct probe_session *session = probe->session;
    const struct plan *plan = site->data;
    struct activation *activation =
        activations_begin(&session->activations, site, thread, frame->stack);
    if (!is_return(site))
        return;
    if (activation)
        activation->data = arguments_keep(&session->evaluator, &plan->captured, frame);
    else if (probe->unwatched++ == 0)
        log_warning("%s: a return to a signal's trampoline or to unknown code cannot be seen",
                    probe->placement.where.text);
}

static bool hit(struct placed_site *site, struct thread *thread)
{
    struct probe_session *session = probe_of(site)->session;
    const struct plan *plan = site->data;
    AUTO_STACK struct stack *stack = placed_site_stack(site, thread);
    struct frame *frame = placed_site_frame(site, stack);
    if (!frame || thread->process->pid != session->pid ||
        (plan->heads_loop && activations_has_begun(&session->activations, site, stack)))
        return false;

    if (plan->needs_entry_record && site->where.address == site->where.entry)
        entry_recorder_note(&session->recorder, stack);
    if (plan->heads_loop || is_return(site))
        begin_call(site, thread, frame);
    if (!is_return(site))
        consider(site, &(struct expr_context){ &session->evaluator, .frame = frame });
    evaluator_clear(&session->evaluator);
    return false;
}

void probe_warn_of_sites(struct probe *probe)
{
    const struct error *error = probe->placement.error;
    size_t count = 0, left_out = 0;
    const struct placed_site *site;
    DL_FOREACH(probe->placement.sites, site) {
        count++;
        left_out += site->error != NULL;
        error = site->error ? site->error : error;
    }
    probe->was_placed |= left_out < count;
    if (!error || probe->has_warned)
        return;
    probe->has_warned = true;
    if (left_out)
        log_warning("%s: %zu of its %zu places cannot be probed: %s", probe->placement.where.text,
                    left_out, count, error->message);
    else
        log_warning("%s", error->message);
}

static void changed(struct placement *placement)
{
    if (!placement->placer->is_loading)
        probe_warn_of_sites(CONTAINER_OF(placement, struct probe, placement));
}

const struct placement_ops probe_site_ops = { prepare, hit, release, changed };
