#include "stub/trace/collect.h"

#include "base/alloc.h"
#include "base/bytes.h"
#include "protocol/agent/programs.h"

/* One frame in the making. */
struct collector {
    struct thread_agent agent;
    struct tracer *tracer;
    struct buffer blocks;
    size_t register_size; /* 0 until the registers are in. */
};

static struct collector *collector_of(struct agent_target *target)
{
    return CONTAINER_OF(target, struct collector, agent.target);
}

static void collector_free(struct collector *collector)
{
    buffer_free(&collector->blocks);
}

static struct error *no_variable(unsigned number)
{
    return error_new(ERROR_NOT_FOUND, "trace state variable %u is not defined", number);
}

static struct error *get_variable(struct agent_target *target, unsigned number, uint64_t *value)
{
    struct trace_variable *variable = tracer_find_variable(collector_of(target)->tracer, number);
    if (!variable)
        return no_variable(number);
    *value = trace_variable_value(variable);
    return NULL;
}

static struct error *set_variable(struct agent_target *target, unsigned number, uint64_t value)
{
    struct trace_variable *variable = tracer_find_variable(collector_of(target)->tracer, number);
    if (!variable)
        return no_variable(number);
    variable->value = value;
    return NULL;
}

static struct error *collect_variable(struct agent_target *target, unsigned number)
{
    uint64_t value = 0;
    TRY(get_variable(target, number, &value));
    trace_block_add_variable(&collector_of(target)->blocks, number, value);
    return NULL;
}

/* Takes what can be read, and gives up once the frame is larger than the whole buffer. */
static struct error *collect_memory(struct agent_target *target, uint64_t address, uint64_t size)
{
    struct collector *collector = collector_of(target);
    char chunk[UINT16_MAX];
    while (size && collector->blocks.size <= collector->tracer->buffer.capacity) {
        size_t got = target->read_memory(target, address, chunk, MIN(size, sizeof chunk));
        trace_block_add_memory(&collector->blocks, address, chunk, got);
        address += got;
        size = got == sizeof chunk ? size - got : 0;
    }
    return NULL;
}

static struct collector collector_for(struct tracer *tracer, struct thread *thread)
{
    struct collector collector = { .agent = thread_agent_for(thread), .tracer = tracer };
    collector.agent.target.get_variable = get_variable;
    collector.agent.target.set_variable = set_variable;
    collector.agent.target.collect_memory = collect_memory;
    collector.agent.target.collect_variable = collect_variable;
    return collector;
}

/* All or nothing, since a trace file has no way to say that one register is unknown. */
static void collect_registers(struct collector *collector)
{
    struct regfile *registers = thread_registers(collector->agent.thread);
    if (!registers || collector->register_size)
        return;
    size_t size = 0, start = collector->blocks.size;
    for (unsigned i = 0; i < collector->tracer->register_count; i++)
        size += reg_by_number(registers->layout, i)->size;
    uint8_t *next = trace_block_add_registers(&collector->blocks, size);
    for (unsigned i = 0; i < collector->tracer->register_count; i++) {
        const struct reg *reg = reg_by_number(registers->layout, i);
        if (!regfile_read(registers, reg, next)) {
            buffer_truncate(&collector->blocks, start);
            return;
        }
        next += reg->size;
    }
    collector->register_size = size;
}

static struct error *collect_range(struct agent_target *target, const struct trace_action *action)
{
    uint64_t base = 0;
    if (action->base_register >= 0 &&
        !target->read_register(target, (unsigned)action->base_register, &base))
        return error_new(ERROR_NOT_FOUND, "register %d is unavailable", action->base_register);
    return collect_memory(target, low_bits(base + action->offset, 8 * target->address_size),
                          action->size);
}

static struct error *run_action(struct collector *collector, const struct trace_action *action)
{
    if (action->kind == ACTION_REGISTERS) {
        collect_registers(collector);
        return NULL;
    }
    if (action->kind == ACTION_MEMORY)
        return collect_range(&collector->agent.target, action);

    /* A bad pointer is the program's business: what lies behind it is merely unavailable. */
    struct error *error =
        agent_run(&collector->agent.target, action->code.data, action->code.size, NULL);
    if (error && error->kind == ERROR_FAULT)
        error_free(TAKE(error));
    return error;
}

/* Ends the run because of `tracepoint`, and takes over `failure`. */
static void stop_run(struct tracepoint *tracepoint, enum trace_state reason, struct error *failure)
{
    struct tracer *tracer = tracepoint->tracer;
    tracer->stopped_by = reason == TRACE_BUFFER_FULL ? 0 : tracepoint->id.number;
    tracer->failure = failure;
    tracer_stop(tracer, reason);
}

/* False if that ended the run. A frame whose actions fail keeps what they had collected. */
static bool collect_frame(struct tracepoint *tracepoint, struct thread *thread,
                          const UT_array *actions)
{
    struct tracer *tracer = tracepoint->tracer;
    CLEANUP(collector_free) struct collector collector = collector_for(tracer, thread);
    struct error *error = NULL;
    for (unsigned i = 0; !error && i < utarray_len(actions); i++)
        error = run_action(&collector, ARRAY_AT(struct trace_action, actions, i));

    struct trace_origin origin = {
        .layout = thread->process->layout,
        .pc = thread_pc(thread),
        .tracepoint = (unsigned)tracepoint->id.number,
    };
    bool fits =
        trace_buffer_add(&tracer->buffer, origin, &collector.blocks, collector.register_size);
    if (fits)
        tracepoint->bytes_used += collector.blocks.size;
    if (error || !fits)
        stop_run(tracepoint, error ? TRACE_FAILED : TRACE_BUFFER_FULL, error);
    return tracer->state == TRACE_RUNNING;
}

static bool has_passed_enough(const struct tracepoint *tracepoint)
{
    return tracepoint->pass_count && tracepoint->hits >= tracepoint->pass_count;
}

/* The steps that a thread still owes to one hit. */
struct stepping {
    struct tracepoint *tracepoint;
    uint64_t remaining;
    bool ends_run; /* It is the hit that reached the pass count. */
};

struct stepper {
    struct step_observer observer;
    struct tracer *tracer; /* NULL once its run has ended. */
    pid_t tid;
    UT_array steppings; /* struct stepping */
    struct stepper *prev, *next;
};

static bool stepped(struct step_observer *observer, struct thread *thread)
{
    struct stepper *stepper = CONTAINER_OF(observer, struct stepper, observer);
    if (!stepper->tracer || thread->process->image_id != stepper->tracer->image_id)
        return false;
    unsigned kept = 0;
    ARRAY_EACH(struct stepping, stepping, &stepper->steppings) {
        if (!collect_frame(stepping->tracepoint, thread, &stepping->tracepoint->step_actions))
            return false;
        if (--stepping->remaining) {
            *ARRAY_AT(struct stepping, &stepper->steppings, kept++) = *stepping;
        } else if (stepping->ends_run) {
            stop_run(stepping->tracepoint, TRACE_PASS_COUNT, NULL);
            return false;
        }
    }
    utarray_resize(&stepper->steppings, kept);
    return kept > 0;
}

/* A thread that exits while it steps must not leave a run going past its pass count. */
static void release_stepper(struct step_observer *observer)
{
    struct stepper *stepper = CONTAINER_OF(observer, struct stepper, observer);
    struct tracer *tracer = stepper->tracer;
    if (tracer) {
        DL_DELETE(tracer->steppers, stepper);
        ARRAY_EACH(struct stepping, stepping, &stepper->steppings) {
            if (stepping->ends_run && tracer->state == TRACE_RUNNING)
                stop_run(stepping->tracepoint, TRACE_PASS_COUNT, NULL);
        }
    }
    array_free(&stepper->steppings);
    free(stepper);
}

static void begin_stepping(struct tracepoint *tracepoint, struct thread *thread)
{
    struct tracer *tracer = tracepoint->tracer;
    struct stepper *stepper;
    DL_SEARCH_SCALAR(tracer->steppers, stepper, tid, thread->tid);
    if (!stepper) {
        stepper = NEW(struct stepper);
        *stepper = (struct stepper){
            .observer = { .stepped = stepped, .release = release_stepper },
            .tracer = tracer,
            .tid = thread->tid,
            .steppings = ARRAY_OF(struct stepping),
        };
        DL_APPEND(tracer->steppers, stepper);
        thread_observe_steps(thread, &stepper->observer);
    }
    struct stepping stepping = { tracepoint, tracepoint->step_count,
                                 has_passed_enough(tracepoint) };
    utarray_push_back(&stepper->steppings, &stepping);
}

/* Run control releases each stepper after its thread's next step. */
void tracer_end_stepping(struct tracer *tracer)
{
    struct stepper *stepper;
    DL_FOREACH(tracer->steppers, stepper)
        stepper->tracer = NULL;
    tracer->steppers = NULL;
}

static bool condition_holds(struct tracepoint *tracepoint, struct thread *thread)
{
    const struct buffer *code = &tracepoint->condition;
    if (code->size == 0)
        return true;
    CLEANUP(collector_free) struct collector collector = collector_for(tracepoint->tracer, thread);
    uint64_t value = 0;
    struct error *error = agent_run(&collector.agent.target, code->data, code->size, &value);
    if (error)
        stop_run(tracepoint, TRACE_FAILED, error);
    return value != 0;
}

static bool hit(struct breakpoint *breakpoint, struct thread *thread)
{
    struct tracepoint *tracepoint = CONTAINER_OF(breakpoint, struct tracepoint, breakpoint);
    if (has_passed_enough(tracepoint) || !condition_holds(tracepoint, thread))
        return false;
    tracepoint->hits++;
    if (!collect_frame(tracepoint, thread, &tracepoint->actions))
        return false;
    if (tracepoint->step_count)
        begin_stepping(tracepoint, thread);
    else if (has_passed_enough(tracepoint))
        stop_run(tracepoint, TRACE_PASS_COUNT, NULL);
    return false;
}

static bool add_conditions(const struct breakpoint *breakpoint, struct buffer *programs)
{
    const struct buffer *own = &CONTAINER_OF(breakpoint, struct tracepoint, breakpoint)->condition;
    programs_add(programs, own);
    return own->size;
}

const struct breakpoint_ops tracepoint_ops = { hit, .add_conditions = add_conditions };
