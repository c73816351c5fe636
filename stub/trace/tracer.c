#include "stub/trace/tracer.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/trace/collect.h"

static const char clock_name[] = "trace_timestamp";

static uint64_t now_us(void)
{
    return clock_ns(CLOCK_REALTIME) / NS_PER_US;
}

struct trace_variable *tracer_find_variable(struct tracer *tracer, unsigned number)
{
    struct trace_variable *variable;
    HASH_FIND(hh, tracer->variables, &number, sizeof number, variable);
    return variable;
}

static void set_variable(struct tracer *tracer, unsigned number, const char *name, uint64_t initial,
                         bool is_clock)
{
    struct trace_variable *variable = tracer_find_variable(tracer, number);
    if (!variable) {
        variable = NEW(struct trace_variable);
        variable->number = number;
        HASH_ADD(hh, tracer->variables, number, sizeof number, variable);
    }
    free(variable->name);
    variable->name = xstrdup(name);
    variable->initial = variable->value = initial;
    variable->is_clock = is_clock;
}

struct error *tracer_define_variable(struct tracer *tracer, unsigned number, const char *name,
                                     uint64_t initial, bool builtin)
{
    if (builtin && strcmp(name, clock_name) != 0)
        return error_new(ERROR_UNSUPPORTED, "there is no built-in variable $%s", name);
    set_variable(tracer, number, name, initial, builtin);
    return NULL;
}

uint64_t trace_variable_value(const struct trace_variable *variable)
{
    return variable->is_clock ? now_us() : variable->value;
}

struct tracer *tracer_new(struct control *control)
{
    struct tracer *tracer = NEW(struct tracer);
    tracer->control = control;
    tracer->buffer.capacity = TRACE_DEFAULT_BUFFER_SIZE;
    tracer->constant_memory = ARRAY_OF(struct address_range);
    set_variable(tracer, 1, clock_name, 0, true); /* Clients learn of it from the list. */
    return tracer;
}

void trace_actions_free(UT_array *actions)
{
    ARRAY_EACH(struct trace_action, action, actions)
        buffer_free(&action->code);
    array_free(actions);
}

static void clear_definition(struct tracepoint *tracepoint)
{
    breakpoint_remove(&tracepoint->breakpoint);
    tracepoint->enabled = false;
    buffer_free(&tracepoint->condition);
    buffer_free(&tracepoint->description);
    trace_actions_free(&tracepoint->actions);
    trace_actions_free(&tracepoint->step_actions);
}

void tracepoint_delete(struct tracepoint *tracepoint)
{
    clear_definition(tracepoint);
    HASH_DEL(tracepoint->tracer->tracepoints, tracepoint);
    free(tracepoint);
}

static void free_variable(struct trace_variable *variable)
{
    free(variable->name);
    free(variable);
}

void tracer_reset(struct tracer *tracer)
{
    tracer_stop(tracer, TRACE_STOPPED);
    struct tracepoint *tracepoint, *next;
    HASH_ITER(hh, tracer->tracepoints, tracepoint, next)
        tracepoint_delete(tracepoint);
    HASH_FREE_ALL(tracer->variables, free_variable);
    array_free(&tracer->constant_memory);
    trace_buffer_clear(&tracer->buffer);
    tracer->definitions_size = 0;
}

void tracer_free(struct tracer *tracer)
{
    tracer_reset(tracer);
    buffer_free(&tracer->user);
    buffer_free(&tracer->notes);
    buffer_free(&tracer->stop_note);
    error_free(tracer->failure);
    free(tracer);
}

struct error *tracer_reserve(struct tracer *tracer, size_t size)
{
    if (size > TRACE_MAX_DEFINITIONS_SIZE - tracer->definitions_size)
        return error_new(ERROR_LIMIT, "the tracepoints' definitions take over %d MiB",
                         TRACE_MAX_DEFINITIONS_SIZE >> 20);
    tracer->definitions_size += size;
    return NULL;
}

struct tracepoint *tracer_find(struct tracer *tracer, struct tracepoint_id id)
{
    struct tracepoint *tracepoint;
    HASH_FIND(hh, tracer->tracepoints, &id, sizeof id, tracepoint);
    return tracepoint;
}

struct error *tracer_define(struct tracer *tracer, struct tracepoint_id id,
                            struct tracepoint **tracepoint)
{
    if (id.number == 0 || id.number > TRACE_MAX_NUMBER)
        return error_new(ERROR_LIMIT, "a tracepoint's number must be from 1 to %d",
                         TRACE_MAX_NUMBER);
    *tracepoint = tracer_find(tracer, id);
    if (*tracepoint) {
        clear_definition(*tracepoint);
        return NULL;
    }
    struct tracepoint *added = NEW(struct tracepoint);
    added->id = id;
    added->tracer = tracer;
    added->actions = added->step_actions = ARRAY_OF(struct trace_action);
    HASH_ADD(hh, tracer->tracepoints, id, sizeof id, added);
    *tracepoint = added;
    return NULL;
}

struct process *tracer_process(const struct tracer *tracer)
{
    struct process *process = control_find_process(tracer->control, tracer->pid);
    bool is_current = process && process->image_id == tracer->image_id;
    return tracer->state == TRACE_RUNNING && is_current ? process : NULL;
}

static struct error *install(struct tracepoint *tracepoint, struct process *process)
{
    if (breakpoint_is_inserted(&tracepoint->breakpoint))
        return NULL;
    tracepoint->breakpoint = (struct breakpoint){
        .ops = &tracepoint_ops,
        .type = BREAKPOINT_SOFTWARE,
        .address = tracepoint->id.address,
        .size = tracepoint->trap_kind,
    };
    return error_wrap(breakpoint_insert(process, &tracepoint->breakpoint),
                      "cannot insert tracepoint %" PRIu64, tracepoint->id.number);
}

static void uninstall_all(struct tracer *tracer)
{
    for (struct tracepoint *each = tracer->tracepoints; each; each = each->hh.next)
        breakpoint_remove(&each->breakpoint);
}

struct error *tracepoint_enable(struct tracepoint *tracepoint, bool enabled)
{
    struct process *process = tracer_process(tracepoint->tracer);
    tracepoint->enabled = false;
    if (!enabled)
        breakpoint_remove(&tracepoint->breakpoint);
    else if (process)
        TRY(install(tracepoint, process));
    tracepoint->enabled = enabled;
    return NULL;
}

static struct error *check_no_run(const struct tracer *tracer)
{
    if (tracer->state == TRACE_RUNNING)
        return error_new(ERROR_INVALID, "a trace is running; stop it first");
    return NULL;
}

struct error *tracer_resize_buffer(struct tracer *tracer, uint64_t size)
{
    TRY(check_no_run(tracer));
    if (size > TRACE_MAX_BUFFER_SIZE)
        return error_new(ERROR_LIMIT, "the trace buffer can be at most %d bytes",
                         TRACE_MAX_BUFFER_SIZE);
    trace_buffer_clear(&tracer->buffer);
    tracer->buffer.capacity = size;
    return NULL;
}

struct error *tracer_start(struct tracer *tracer, struct process *process, unsigned register_count)
{
    TRY(check_no_run(tracer));
    for (struct tracepoint *each = tracer->tracepoints; each; each = each->hh.next) {
        struct error *error = each->enabled ? install(each, process) : NULL;
        if (error) {
            uninstall_all(tracer);
            return error;
        }
    }
    for (struct tracepoint *each = tracer->tracepoints; each; each = each->hh.next)
        each->hits = each->bytes_used = 0;
    for (struct trace_variable *each = tracer->variables; each; each = each->hh.next)
        each->value = each->initial;
    trace_buffer_clear(&tracer->buffer);
    error_free(TAKE(tracer->failure));
    tracer->pid = process->pid;
    tracer->image_id = process->image_id;
    tracer->register_count = register_count;
    tracer->state = TRACE_RUNNING;
    tracer->stopped_by = 0;
    tracer->start_us = now_us();
    tracer->stop_us = 0;
    return NULL;
}

void tracer_stop(struct tracer *tracer, enum trace_state reason)
{
    if (tracer->state != TRACE_RUNNING)
        return;
    tracer->state = reason;
    tracer->stop_us = now_us();
    uninstall_all(tracer);
    tracer_end_stepping(tracer);
}
