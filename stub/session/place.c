#include "stub/session/place.h"

#include "base/alloc.h"
#include "dwarf/module/symbols.h"
#include "protocol/agent/programs.h"
#include "stub/session/entries.h"
#include "stub/session/kept_arguments.h"
#include "stub/session/loop_turns.h"
#include "stub/session/overhead.h"
#include "stub/session/plan_code.h"
#include "stub/session/watcher.h"

static bool is_return(const struct probe_place *place)
{
    return place->probe->where.kind == WHERE_RETURN;
}

static bool is_watchpoint_place(const struct probe_place *place)
{
    return !place->probe->where.text;
}

/* What cancelled work has found is worth nothing, and its thread may have been let go. */
static bool consider(const struct plan *plan, struct probe_hit hit)
{
    struct probe *probe = hit.place->probe;
    struct evaluator *evaluator = &hit.place->hook.program->evaluator;
    bool stops =
        plan_run(plan, &(struct expr_context){ evaluator, hit.frame, .returned = hit.returned },
                 &hit.collected) &&
        !slow_work_cancelled() && probe->ops->hit(probe, &hit);
    evaluator->thread = NULL;
    evaluator_clear(evaluator);
    return stops;
}

static bool is_told_apart_by_caller(const struct probe_place *place)
{
    return place->where.twin;
}

/* The turns of a loop must all be seen, so they get no condition. */
static struct hook_code code_of(const struct probe_place *place)
{
    struct program *program = place->hook.program;
    if (!program->jumps && !place->plan.condition)
        return (struct hook_code){ 0 };
    CLEANUP(plan_code_free)
    struct plan_code made = plan_to_code(&place->plan, program, &place->where, NULL);
    struct hook_code code = {
        .runs_on = made.is_complete && !is_told_apart_by_caller(place) &&
                   (is_return(place) || !place->probe->needs_thread),
        .needs_caller = is_return(place),
        .is_metered = place->probe->max_overhead > 0,
    };
    buffer_add(&code.collection, made.collection.data, made.collection.size);
    if (!place->turns)
        programs_add(&code.conditions, &made.condition);
    return code;
}

static void add_needs_of_return(struct return_watcher *watcher, const struct where_place *exit,
                                struct hook_code *code)
{
    const struct probe_place *place = CONTAINER_OF(watcher, struct probe_place, returns);
    CLEANUP(plan_code_free)
    struct plan_code made = plan_to_code(&place->plan, place->hook.program, &place->where, exit);
    buffer_add(&code->collection, made.collection.data, made.collection.size);
    code->runs_on &= made.is_complete && !place->probe->needs_thread;
}

static bool judge_code(struct hook *hook, struct hit *hit)
{
    struct probe_place *place = CONTAINER_OF(hook, struct probe_place, hook);
    if (loop_turns_claim(place->turns, hit))
        return false;
    AUTO_STACK struct stack *stack = program_stack(hook->program, &hit->thread);
    struct frame *frame = plan_frame_of(&place->where, stack);
    if (!frame || (frame->proved && place->where.twin && frame->proved != place->where.twin))
        return false;
    if (!is_return(place))
        return consider(&place->plan,
                        (struct probe_hit){ place, stack, frame, .time_ns = hit->time_ns,
                                            .vfork_child = hit->vfork_child });
    struct evaluator *evaluator = &hook->program->evaluator;
    returns_begin(&place->returns, stack, hit->time_ns,
                  arguments_keep(evaluator, &place->plan.kept, place->plan.entry_registers, frame));
    evaluator_clear(evaluator);
    return false;
}

static bool hit_code(struct hook *hook, struct hit *hit)
{
    struct probe *probe = CONTAINER_OF(hook, struct probe_place, hook)->probe;
    uint64_t start_ns = overhead_begin(probe);
    bool stops = judge_code(hook, hit);
    overhead_charge(probe, hit, start_ns);
    return stops;
}

static void charge_code(struct hook *hook, const struct hit *hit, uint64_t cost_ns)
{
    overhead_add(CONTAINER_OF(hook, struct probe_place, hook)->probe, hit->thread.tid, hit->time_ns,
                 cost_ns);
}

/* Any code may touch the memory, so names are looked up where the thread is. */
static bool hit_memory(struct hook *hook, struct hit *hit)
{
    const struct probe_place *place = CONTAINER_OF(hook, struct probe_place, hook);
    AUTO_STACK struct stack *stack = program_stack(hook->program, &hit->thread);
    struct probe_hit found = { place, stack, stack_frame(stack, 0), .time_ns = hit->time_ns };
    if (!found.frame)
        return false;
    struct expr_scope scope = expr_scope_of_frame(found.frame);
    CLEANUP(plan_free) struct plan plan = { 0 };
    const char *faulty_text;
    AUTO_ERROR struct error *error =
        plan_compile(&plan, &place->probe->texts, &scope, hit->pc, &faulty_text);
    if (!error)
        return consider(&plan, found);
    found.collected.doubt = error->message;
    return place->probe->ops->hit(place->probe, &found);
}

struct finished_call {
    struct expr_return returned;
    struct evaluator *evaluator;
    const void *kept;
};

static const struct value *kept_argument(const struct expr_return *returned,
                                         const struct variable *variable)
{
    const struct finished_call *call = CONTAINER_OF(returned, struct finished_call, returned);
    return arguments_recall(call->evaluator, call->kept, variable, returned->doubt);
}

static bool kept_register(const struct expr_return *returned, unsigned dwarf, uint64_t *value)
{
    return arguments_recall_register(CONTAINER_OF(returned, struct finished_call, returned)->kept,
                                     dwarf, value);
}

static void on_returned(const struct watched_call *call, const struct hit *hit, struct stack *stack,
                        const char *doubt)
{
    const struct probe_place *place = CONTAINER_OF(call->watcher, struct probe_place, returns);
    const struct where_place *where = &place->where;
    struct evaluator *evaluator = &place->hook.program->evaluator;
    struct frame *caller = stack_frame(stack, 0);
    if (!caller)
        return;
    Dwarf_Die function = where->scope_count ? *where->scopes : (Dwarf_Die){ 0 };
    struct value *value = value_copy(
        value_returned(evaluator, caller, where->module, where->scope_count ? &function : NULL));
    value->name = "$retval";
    struct finished_call finished = { { value, hit->time_ns - call->start_ns, kept_argument, doubt,
                                        kept_register },
                                      evaluator,
                                      call->kept };
    uint64_t start_ns = overhead_begin(place->probe);
    consider(&place->plan,
             (struct probe_hit){ place, stack, caller, &finished.returned, .time_ns = hit->time_ns,
                                 .vfork_child = hit->vfork_child });
    overhead_charge(place->probe, hit, start_ns);
}

static void on_return_lost(struct return_watcher *watcher, const char *reason)
{
    struct probe *probe = CONTAINER_OF(watcher, struct probe_place, returns)->probe;
    AUTO_FREE char *what = xasprintf("a return cannot be seen: %s", reason);
    if (probe->ops->missed && !slow_work_cancelled())
        probe->ops->missed(probe, what);
}

struct probe_place *place_new(struct probe *probe, struct program *program,
                              struct where_place where)
{
    static const struct hook_ops in_code = { .hit = hit_code,
                                             .charge = charge_code,
                                             .sees_vforks = true };
    static const struct hook_ops in_memory = { .hit = hit_memory };
    struct probe_place *place = NEW(struct probe_place);
    *place = (struct probe_place){
        .probe = probe,
        .where = where,
        .hook = { probe->where.text ? &in_code : &in_memory, .program = program },
        .returns = { on_returned, on_return_lost, .add_needs = add_needs_of_return },
    };
    DL_APPEND(probe->places, place);
    return place;
}

static void take_out(struct probe_place *place)
{
    watcher_free(TAKE(place->watcher));
    hook_remove(&place->hook);
    entries_release(TAKE(place->entries));
    loop_turns_free(TAKE(place->turns));
    returns_forget(&place->returns);
    place->is_armed = false;
}

static void set_error(struct probe_place *place, struct error *error)
{
    place->probe->has_changed |= error_discard(place->error) != (error != NULL);
    place->error = error;
    if (error)
        take_out(place);
}

/* It is admitted already here, so that a refusal comes before the code has been changed. */
static struct error *prepare(struct probe_place *place)
{
    struct program *program = place->hook.program;
    const struct where_place *where = &place->where;
    if (place->probe->where.kind == WHERE_MEMORY)
        return watcher_prepare(place);
    if (where->is_inlined && is_return(place))
        return error_new(ERROR_UNSUPPORTED, "%s is inlined, and an inlined copy has no return",
                         place->probe->where.function);
    if (where->is_inlined && !place->probe->ops->hit)
        return error_new(ERROR_UNSUPPORTED, "it is inlined, and so is never entered");

    struct expr_scope scope = {
        .view = program->view,
        .modules = program->modules,
        .layout = program->snapshot.layout,
        .module = where->module,
        .scopes = where->scopes,
        .scope_count = where->scope_count,
        .position = where->position,
        .is_return = is_return(place),
        .marker_arguments = where->marker_arguments,
        .is_at_entry = where->address == where->entry && !is_return(place),
        .is_in_clone = symbol_is_clone(symbol_at(where->module, where->address)),
    };
    plan_free(&place->plan);
    TRY(plan_compile(&place->plan, &place->probe->texts, &scope, where->address,
                     &place->faulty_text));
    place->plan.needs_entry_record |= place->plan.entry_registers && where->address != where->entry;
    if (place->is_armed) {
        AUTO_HOOK_CODE struct hook_code code = code_of(place);
        hook_set_code(&place->hook, &code);
        returns_review(&place->returns);
        return NULL;
    }
    TRY(hook_check(program, where));
    return is_return(place) ? returns_check(program, where) : NULL;
}

void place_prepare(struct probe_place *place)
{
    if (!is_watchpoint_place(place))
        set_error(place, prepare(place));
}

static struct error *insert(struct probe_place *place)
{
    struct program *program = place->hook.program;
    const struct probe *probe = place->probe;
    if (is_watchpoint_place(place))
        return hook_watch(&place->hook, probe->watched);
    if (probe->where.kind == WHERE_MEMORY)
        return watcher_start(place->watcher);
    if (!probe->ops->hit)
        return entries_record(program, &place->where, &place->entries);
    if (place->plan.needs_entry_record) /* Where that fails, the call sites may still tell. */
        error_free(entries_record(program, &place->where, &place->entries));
    if ((probe->where.kind == WHERE_FUNCTION || is_return(place)) && !place->where.is_inlined)
        TRY(loop_turns_watch(program, &place->where, &place->turns));
    AUTO_HOOK_CODE struct hook_code code = code_of(place);
    return hook_insert_with(&place->hook, &place->where, &code);
}

void place_insert(struct probe_place *place)
{
    if (place->error || place->is_armed)
        return;
    place->is_armed = true;
    set_error(place, insert(place));
}

void place_watch_returns(struct probe_place *place)
{
    if (place->is_armed && is_return(place))
        set_error(place, returns_watch(place->hook.program, &place->returns, &place->where));
}

void place_free(struct probe_place *place)
{
    take_out(place);
    plan_free(&place->plan);
    error_free(place->error);
    place->probe->has_changed = true;
    DL_DELETE(place->probe->places, place);
    free(place);
}
