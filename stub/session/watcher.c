#include "stub/session/watcher.h"

#include "base/alloc.h"
#include "dwarf/where/code_map.h"
#include "stub/linux/write_log.h"
#include "stub/session/overhead.h"
#include "stub/session/sample.h"

#define POLL_NS (2 * NS_PER_MS)
/* A write and its record are taken to lie no further apart. */
#define LOGGING_NS (100 * NS_PER_US)

enum {
    LOGGED_WRITE_COST_NS = 3000, /* To the thread: a debug exception, and the copy of its stack. */
    FIRST_READ_MAX_TRIES = 3,
};

struct contents {
    bool is_known;
    bool
        is_unsure; /* Worked out from earlier contents, which an unlogged write may have changed. */
    uint64_t bits;
};

struct watcher {
    struct probe_place *place;
    struct program *program;
    struct expr *expr;
    struct evaluator types;
    const struct type *type;
    uint64_t address;

    struct contents last;
    struct contents seen_at_rest; /* Not every write is logged. */
    struct write_log *log;
    bool is_stopped;  /* The log is, so memory may have changed unseen. */
    UT_array pending; /* struct logged_write, oldest first */
    uint64_t lost_since_ns, lost_until_ns;

    /* In one round of telling. */
    unsigned told;           /* Of the pending writes. */
    struct contents settled; /* What the last of them has left. */
    struct watcher *next;

    struct loop_timer poll;
    struct hook trap;
};

static struct contents read_contents(const struct watcher *watcher)
{
    struct contents contents = { 0 };
    contents.is_known =
        memory_reader_read(watcher->program->snapshot.memory, watcher->address, &contents.bits,
                           watcher->type->size) == watcher->type->size;
    return contents;
}

static struct value *value_of(const struct watcher *watcher, const char *name,
                              struct contents contents)
{
    struct evaluator *evaluator = &watcher->program->evaluator;
    struct value *value = value_copy(
        contents.is_known ? value_from_bytes(evaluator, watcher->type, &contents.bits)
                          : value_unknown(evaluator, watcher->type, VALUE_NOT_SAVED,
                                          "it was written again before it could be read"));
    value->name = name;
    value->live = contents.is_unsure;
    return value;
}

/* Unless all writes are seen, a system call may have changed the bytes since they were read. */
static const struct value *old_value(const struct watcher *watcher)
{
    struct value *value = value_of(watcher, "old", watcher->last);
    value->live = watcher->last.is_known && !(watcher->log && write_log_sees_kernel(watcher->log));
    return value;
}

/* Any code may write, so names are looked up where the thread is. False if there is no hit. */
static bool run_plan(const struct watcher *watcher, struct probe_hit *hit, struct plan *plan)
{
    struct evaluator *evaluator = &watcher->program->evaluator;
    struct expr_scope scope = expr_scope_of_frame(hit->frame);
    const char *faulty_text;
    AUTO_ERROR struct error *error =
        plan_compile(plan, &watcher->place->probe->texts, &scope, hit->frame->pc, &faulty_text);
    if (error)
        hit->collected.doubt = evaluator_printf(evaluator, "%s", error->message);
    return error || plan_run(plan, &(struct expr_context){ evaluator, .frame = hit->frame },
                             &hit->collected);
}

static void tell(struct watcher *watcher, struct stack *stack, uint64_t time_ns,
                 struct contents now)
{
    struct evaluator *evaluator = &watcher->program->evaluator;
    struct probe *probe = watcher->place->probe;
    struct probe_hit hit = { watcher->place, stack, stack_frame(stack, 0), .time_ns = time_ns };
    CLEANUP(plan_free) struct plan plan = { 0 };
    if (hit.frame && run_plan(watcher, &hit, &plan) && !slow_work_cancelled()) {
        size_t count = hit.collected.value_count;
        const struct value **values =
            (const struct value **)evaluator_alloc(evaluator, (count + 2) * sizeof *values);
        values[0] = old_value(watcher);
        values[1] = value_of(watcher, "new", now);
        for (size_t i = 0; i < count; i++)
            values[i + 2] = hit.collected.values[i];
        hit.collected.values = values;
        hit.collected.value_count += 2;
        probe->ops->hit(probe, &hit);
    }
    evaluator->thread = NULL;
    evaluator_clear(evaluator);
}

static bool is_change(const struct watcher *watcher, struct contents now)
{
    return !now.is_known || !watcher->last.is_known || now.bits != watcher->last.bits;
}

static void add_copy(struct sample *sample, uint64_t address, uint8_t *bytes, size_t size)
{
    struct snapshot_copy copy = { { address, address + size }, bytes };
    utarray_push_back(&sample->copies, &copy);
}

/* Takes over the write's parts. The probe's expressions see the watched bytes as it left them, and
 * any other memory as live. */
static void tell_of_logged(struct watcher *watcher, struct logged_write *write, struct contents now)
{
    struct program *program = watcher->program;
    struct sample *sample = sample_new(SAMPLE_OF_THREAD, program->pid, write->tid);
    sample->thread = (struct snapshot_thread){ write->tid, .registers = write->registers };
    sample->copies = ARRAY_OF(struct snapshot_copy);
    uint64_t sp = 0, copied_at_ns = program->snapshot.copied_at_ns;
    regfile_get(&write->registers, write->registers.layout->sp, &sp);
    add_copy(sample, sp, write->stack, write->stack_size);
    size_t size = now.is_known ? watcher->type->size : 0;
    add_copy(sample, watcher->address, xmemdup(&now.bits, size, size), size);
    spans_sort(&sample->copies);

    if (is_change(watcher, now)) {
        program->snapshot.copied_at_ns = write->time_ns;
        struct stack *stack = sample_open_stack(program, sample);
        tell(watcher, stack, write->time_ns, now);
        sample_close_stack(program, sample, stack);
        program->snapshot.copied_at_ns = copied_at_ns;
    }
    overhead_add(watcher->place->probe, write->tid, write->time_ns, LOGGED_WRITE_COST_NS);
    watcher->last = now;
    sample_free(sample);
}

static struct contents replay(const struct watcher *watcher, struct logged_write *write)
{
    const struct arch *arch = watcher->program->view->arch;
    struct contents stored = { 0 };
    uint64_t pc = 0;
    regfile_get(&write->registers, write->registers.layout->pc, &pc);
    struct module *module = modules_find(watcher->program->modules, pc - 1);
    uint64_t start = module && arch->replay_store
                         ? code_instruction_before(module, code_function_around(module, pc - 1), pc)
                         : 0;
    if (!start)
        return stored;
    struct code code = code_in(module, (struct span){ start, pc });
    stored.is_known = arch->replay_store(&code, &write->registers, watcher->address,
                                         watcher->type->size, NULL, &stored.bits);
    if (stored.is_known || !watcher->last.is_known)
        return stored;
    stored.is_known = arch->replay_store(&code, &write->registers, watcher->address,
                                         watcher->type->size, &watcher->last.bits, &stored.bits);
    stored.is_unsure = stored.is_known && !write_log_sees_kernel(watcher->log);
    return stored;
}

static void pause_for_logging(void)
{
    nanosleep(&(struct timespec){ .tv_nsec = LOGGING_NS }, NULL);
}

/* What the last write that has been taken from the log has left, unless another has come since. */
static struct contents read_if_settled(const struct watcher *watcher)
{
    pause_for_logging();
    struct contents contents = read_contents(watcher);
    pause_for_logging();
    contents.is_known &= !watcher->is_stopped && write_log_is_empty(watcher->log);
    return contents;
}

static int compare_times(const void *first, const void *second)
{
    return COMPARE(((const struct logged_write *)first)->time_ns,
                   ((const struct logged_write *)second)->time_ns);
}

static void take_writes(struct watcher *watcher)
{
    struct write_loss loss = write_log_take(watcher->log, &watcher->pending);
    watcher->program->lost_late += loss.count;
    if (loss.since_ns != UINT64_MAX) {
        watcher->lost_since_ns = MIN(watcher->lost_since_ns, loss.since_ns);
        watcher->lost_until_ns = clock_ns(CLOCK_MONOTONIC);
    }
    if (utarray_len(&watcher->pending))
        utarray_sort(&watcher->pending, compare_times);
}

static void tell_of_next(struct watcher *watcher, struct logged_write *write,
                         struct contents settled)
{
    if (write->time_ns > watcher->lost_since_ns)
        watcher->last.is_known = false;
    if (write->time_ns > watcher->lost_until_ns)
        watcher->lost_since_ns = UINT64_MAX;
    struct contents now = replay(watcher, write);
    if (settled.is_known && write->time_ns > watcher->lost_until_ns) {
        watcher->last.is_known &= !now.is_known || now.bits == settled.bits;
        now = settled;
    }
    tell_of_logged(watcher, write, now);
}

/* The program's watchers that have a log, linked anew. */
static struct watcher *list_watchers(const struct program *program)
{
    struct watcher *first = NULL;
    for (const struct probe *probe = program->session->probes; probe; probe = probe->next) {
        for (struct probe_place *place = probe->places; place; place = place->next) {
            if (place->watcher && place->watcher->log && place->watcher->program == program)
                LL_APPEND(first, place->watcher);
        }
    }
    return first;
}

static void begin_round(struct watcher *watcher)
{
    take_writes(watcher);
    watcher->told = 0;
    if (utarray_len(&watcher->pending)) {
        watcher->seen_at_rest.is_known = false;
        watcher->settled = read_if_settled(watcher);
    } else {
        watcher->last = watcher->seen_at_rest.is_known ? watcher->seen_at_rest : watcher->last;
        watcher->seen_at_rest = read_contents(watcher);
    }
}

static struct logged_write *next_write(const struct watcher *watcher)
{
    return utarray_eltptr(&watcher->pending, watcher->told);
}

/* The one whose next write is the oldest; NULL if none has any. */
static struct watcher *find_oldest(struct watcher *watchers)
{
    struct watcher *oldest = NULL;
    for (struct watcher *watcher = watchers; watcher; watcher = watcher->next) {
        const struct logged_write *write = next_write(watcher);
        if (write && (!oldest || write->time_ns < next_write(oldest)->time_ns))
            oldest = watcher;
    }
    return oldest;
}

/* In the order of their times. Those after `complete_ns` wait for the next round, as another
 * processor or another log may yet bring an older one. */
static void tell_of_pending(struct watcher *watchers, uint64_t complete_ns)
{
    struct session *session = watchers->program->session;
    session_begin_work(session, true);
    /* A request to end waits for the write in hand, which would otherwise be lost. */
    struct slow_work sure = { .local_only = true }, *usual = &session->bridge->worker->work;
    slow_work_switch(&sure);
    for (struct watcher *watcher; !usual->cancelled && (watcher = find_oldest(watchers));) {
        struct logged_write *write = next_write(watcher);
        bool is_alone_and_settled = !watchers->next && watcher->settled.is_known;
        if (write->time_ns > complete_ns && !is_alone_and_settled)
            break;
        bool is_newest = ++watcher->told == utarray_len(&watcher->pending);
        tell_of_next(watcher, write, is_newest ? watcher->settled : (struct contents){ 0 });
    }
    slow_work_switch(usual);
}

static void drain(struct watcher *watchers, uint64_t complete_ns)
{
    struct watcher *watcher;
    LL_FOREACH(watchers, watcher)
        begin_round(watcher);
    if (find_oldest(watchers))
        tell_of_pending(watchers, complete_ns);
    LL_FOREACH(watchers, watcher)
        utarray_erase(&watcher->pending, 0, watcher->told);
}

static void on_poll(struct loop_timer *timer)
{
    struct watcher *watcher = CONTAINER_OF(timer, struct watcher, poll);
    struct watcher *watchers = list_watchers(watcher->program);
    if (watcher == watchers)
        drain(watchers, clock_ns(CLOCK_MONOTONIC) - LOGGING_NS);
    loop_start_timer(watcher->program->session->bridge->worker->loop, timer, POLL_NS);
}

/* The logs are stopped only after the last look at memory, which they must vouch for. */
void watchers_drain(struct program *program)
{
    struct watcher *watchers = list_watchers(program), *watcher;
    drain(watchers, UINT64_MAX);
    LL_FOREACH(watchers, watcher) {
        loop_stop_timer(program->session->bridge->worker->loop, &watcher->poll);
        write_log_stop(watcher->log);
        watcher->is_stopped = true;
    }
    drain(watchers, UINT64_MAX);
    LL_FOREACH(watchers, watcher) {
        program->lost_late += write_log_take_untold(watcher->log) + utarray_len(&watcher->pending);
        write_log_close(TAKE(watcher->log));
    }
}

static bool on_trap(struct hook *hook, struct hit *hit)
{
    struct watcher *watcher = CONTAINER_OF(hook, struct watcher, trap);
    uint64_t start_ns = overhead_begin(watcher->place->probe);
    struct contents now = read_contents(watcher);
    AUTO_STACK struct stack *stack = program_stack(hook->program, &hit->thread);
    if (is_change(watcher, now))
        tell(watcher, stack, hit->time_ns, now);
    watcher->last = now;
    overhead_charge(watcher->place->probe, hit, start_ns);
    return false;
}

static struct error *locate(struct watcher *watcher, const char *text)
{
    struct program *program = watcher->program;
    TRY(expr_compile(text, &(struct expr_scope){ program->view, .modules = program->modules },
                     &watcher->expr));
    snapshot_forget_pages(&program->snapshot);
    const struct value *value =
        expr_evaluate(watcher->expr, &(struct expr_context){ .evaluator = &watcher->types });
    uint64_t size = value->type->size;
    if (value->state != VALUE_OK)
        return error_new(ERROR_INVALID, "it cannot be read: %s", value->reason);
    if (!value_address(value, &watcher->address))
        return error_new(
            ERROR_UNSUPPORTED,
            "it is not in whole bytes of memory; watch a variable, a member or *(TYPE *)ADDRESS");
    if (size > sizeof(uint64_t) || __builtin_popcountll(size) != 1 || watcher->address % size != 0)
        return error_new(
            ERROR_UNSUPPORTED,
            "a processor watches 1, 2, 4 or 8 aligned bytes, and this has %ju; watch a part of it",
            (uintmax_t)size);
    watcher->type = value->type;
    return NULL;
}

struct error *watcher_prepare(struct probe_place *place)
{
    struct program *program = place->hook.program;
    watcher_free(place->watcher); /* Its variable, or its type, may have gone with a module. */
    place->is_armed = false;
    struct watcher *watcher = place->watcher = NEW(struct watcher);
    *watcher = (struct watcher){ place, program, .pending = ARRAY_OF(struct logged_write),
                                 .lost_since_ns = UINT64_MAX, .poll.expired = on_poll };
    evaluator_init(&watcher->types, program->view, program->modules);
    return locate(watcher, place->probe->where.text);
}

static void drop_pending(struct watcher *watcher)
{
    ARRAY_EACH(struct logged_write, write, &watcher->pending) {
        regfile_free(&write->registers);
        free(write->stack);
    }
    array_free(&watcher->pending);
}

/* To open the log takes a while, and a write in that time would leave the first value unknown. */
static void read_first_contents(struct watcher *watcher)
{
    for (int tries = 0; tries < FIRST_READ_MAX_TRIES && !watcher->last.is_known; tries++) {
        write_log_take(watcher->log, &watcher->pending);
        drop_pending(watcher);
        watcher->last = read_if_settled(watcher);
    }
}

struct error *watcher_start(struct watcher *watcher)
{
    static const struct hook_ops ops = { .hit = on_trap };
    struct program *program = watcher->program;
    uint64_t size = watcher->type->size;
    AUTO_ERROR struct error *error =
        write_log_open(program->pid, program->view->arch, watcher->address, size, &watcher->log);
    if (!error) {
        read_first_contents(watcher);
        loop_start_timer(program->session->bridge->worker->loop, &watcher->poll, POLL_NS);
        return NULL;
    }
    if (error->kind == ERROR_LIMIT)
        return TAKE(error);
    if (program->session->means == HOOKS_BY_JUMPS)
        return error_new(error->kind, "%s, or add --allow-traps", error->message);
    watcher->last = read_contents(watcher);
    watcher->trap = (struct hook){ &ops, .program = program };
    return hook_watch(&watcher->trap,
                      (struct debug_slot){ WATCHPOINT_WRITE, watcher->address, size });
}

void watcher_free(struct watcher *watcher)
{
    if (!watcher)
        return;
    loop_stop_timer(watcher->program->session->bridge->worker->loop, &watcher->poll);
    hook_remove(&watcher->trap);
    write_log_close(watcher->log);
    drop_pending(watcher);
    evaluator_free(&watcher->types);
    expr_free(watcher->expr);
    free(watcher);
}
