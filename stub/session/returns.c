#include "stub/session/returns.h"

#include "base/alloc.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/exits.h"
#include "stub/session/activations.h"
#include "stub/session/escapes.h"
#include "stub/session/loop_turns.h"
#include "stub/session/presence.h"

enum {
    IDLE_MAX_HITS = 16, /* Then a tail call's callee is unhooked, for its other callers' sake. */
    GENERAL_DWARF_COUNT = 32, /* Those above include the thread pointer. */
};

struct exit {
    struct hook hook;
    struct where_place place;
    struct watched_function *function;
};

/* They are in a table in their module's cache, and go with it. */
struct watched_function {
    uint64_t entry;
    struct watched_function **table;
    struct return_watcher *watchers;
    struct activations activations;
    unsigned idle_hits;
    bool holds_threads; /* At its exits, for a tail call that needs more than their registers. */

    struct hook arrival; /* At its entry, once a tail call has led there. */
    struct loop_turns *turns;

    UT_hash_handle hh;
    size_t count;
    struct exit exits[];
};

static void free_function(struct watched_function *function)
{
    for (struct return_watcher *watcher = function->watchers; watcher; watcher = watcher->next)
        watcher->function = NULL;
    for (size_t i = 0; i < function->count; i++)
        hook_remove(&function->exits[i].hook);
    hook_remove(&function->arrival);
    loop_turns_free(function->turns);
    activations_clear(&function->activations);
    HASH_DEL(*function->table, function);
    free(function);
}

static void free_functions(void *cache)
{
    for (struct watched_function **table = cache; *table;)
        free_function(*table);
}

/* True if no call is waited for in it. It may then have been freed. */
static bool is_idle(struct watched_function *function, unsigned hits)
{
    if (function->activations.latest || function->activations.displaced)
        return false;
    if (!function->watchers && (function->idle_hits += hits) >= IDLE_MAX_HITS)
        free_function(function);
    return true;
}

/* The registers are those of `caller`, or else of `thread`. */
static struct activation_key key_of(uint64_t cfa, struct regfile *thread, struct frame *caller)
{
    struct activation_key key = { .cfa = cfa };
    ARRAY_EACH(const struct reg, reg, &thread->layout->regs) {
        uint64_t value = 0;
        if (!reg->callee_saved || (unsigned)reg->dwarf >= GENERAL_DWARF_COUNT ||
            reg == thread->layout->sp)
            continue;
        caller ? frame_get_register(caller, (unsigned)reg->dwarf, &value)
               : regfile_get(thread, reg, &value);
        key.registers =
            (key.registers ^ key.registers >> 32 ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return key;
}

static bool has_escaped(struct program *program, const struct activation *activation,
                        enum escape_kind kind)
{
    return escape_seen(program, kind, activation->tid, activation->calls->start_ns);
}

/* Without such a sign, a frame that has lost its place may only have been copied away. `tid` has
 * just had a hit, and that may be looked at after all the threads have exited. */
static bool seems_abandoned(struct program *program, const struct activation *activation, pid_t tid)
{
    return has_escaped(program, activation, ESCAPE_THROW) ||
           has_escaped(program, activation, ESCAPE_LONGJMP) ||
           (activation->tid != tid && !thread_belongs_to(program->pid, activation->tid) &&
            thread_belongs_to(program->pid, tid));
}

static void enter(struct watched_function *function, struct activation *activation)
{
    const struct activation *earlier =
        activations_lookalike(&function->activations, activation->key);
    if (earlier && earlier != activation) {
        activation->follows_escape =
            seems_abandoned(function->arrival.program, earlier, activation->tid);
        activation->lookalikes =
            activation->follows_escape ? earlier->lookalikes : activation_frames(earlier) + 1;
    }
    activations_put(&function->activations, activation);
}

/* A frame that a tail call brought here may have been abandoned. Then the next call that has its
 * address must not end the calls that it stood for. Frames with no tail call are returns_begin's.
 */
static bool hit_arrival(struct hook *hook, struct hit *hit)
{
    struct watched_function *function = CONTAINER_OF(hook, struct watched_function, arrival);
    if (loop_turns_claim(function->turns, hit) || is_idle(function, 1))
        return false;
    struct activation_key key =
        key_of(hit->sp + arch_pushed_size(hook->program->view->arch), &hit->thread.registers, NULL);
    struct activation *latest = activations_latest(&function->activations, key.cfa);
    struct activation *earlier = activations_lookalike(&function->activations, key);
    if (earlier && earlier == latest && earlier->is_arriving)
        earlier->is_arriving = false;
    else if (earlier && earlier->tail_calls &&
             !seems_abandoned(hook->program, earlier, hit->thread.tid))
        earlier->lookalikes = activation_frames(earlier) + 1;
    else if (!latest || latest->tail_calls)
        activations_vacate(&function->activations, key);
    return false;
}

/* Only a function's start is sure to be passed once in each call. */
static struct error *watch_arrivals(struct watched_function *function, struct where_place entry)
{
    if (hook_is_inserted(&function->arrival) ||
        code_function_around(entry.module, entry.address).start != entry.address)
        return NULL;
    entry.entry = entry.address;
    loop_turns_free(TAKE(function->turns));
    TRY(loop_turns_watch(function->arrival.program, &entry, &function->turns));
    return hook_insert_with(&function->arrival, &entry, &(struct hook_code){ .runs_on = true });
}

static bool is_plain_return(const struct where_place *place)
{
    struct instruction_shape shape = code_shape_at(place->module, place->address, place->is_thumb);
    return shape.is_return && !shape.thunk_size;
}

/* At any other exit the thread waits, as the hooks for a tail call must be there before it goes on.
 */
static struct hook_code code_of(const struct exit *exit)
{
    struct hook_code code = { .needs_caller = true };
    code.runs_on = exit->hook.program->jumps && is_plain_return(&exit->place);
    for (struct return_watcher *watcher = exit->function->watchers; watcher && code.runs_on;
         watcher = watcher->next)
        watcher->add_needs(watcher, &exit->place, &code);
    code.runs_on &= !exit->function->holds_threads;
    return code;
}

static struct error *insert_exit(struct exit *exit)
{
    AUTO_HOOK_CODE struct hook_code code = code_of(exit);
    return hook_insert_with(&exit->hook, &exit->place, &code);
}

static void review_exits(struct watched_function *function)
{
    for (struct exit *exit = function->exits; exit < function->exits + function->count; exit++) {
        AUTO_HOOK_CODE struct hook_code code = code_of(exit);
        hook_set_code(&exit->hook, &code);
    }
}

static bool needs_memory(struct return_watcher *watcher, const struct watched_function *callee)
{
    for (size_t i = 0; i < callee->count && watcher->needs == NEEDS_UNKNOWN; i++) {
        AUTO_HOOK_CODE struct hook_code code = { .runs_on = true };
        if (!is_plain_return(&callee->exits[i].place))
            continue;
        watcher->add_needs(watcher, &callee->exits[i].place, &code);
        watcher->needs = code.runs_on && !code.collection.size ? NEEDS_REGISTERS : NEEDS_MEMORY;
    }
    return watcher->needs == NEEDS_MEMORY;
}

static struct error *prepare_callee(struct watched_function *callee,
                                    const struct activation *activation)
{
    struct program *program = callee->arrival.program;
    for (const struct watched_call *call = activation->calls;
         call && program->jumps && !callee->holds_threads; call = call->next) {
        callee->holds_threads = needs_memory(call->watcher, callee);
        if (callee->holds_threads)
            review_exits(callee);
    }
    return hooks_commit(program);
}

static bool hit_exit(struct hook *hook, struct hit *hit);

static struct error *watch_function(struct program *program, uint64_t entry, bool is_thumb,
                                    struct watched_function **result)
{
    static const struct module_cache kind = { sizeof(struct watched_function *), free_functions };
    static const struct hook_ops at_exit = { .hit = hit_exit, .sees_vforks = true };
    static const struct hook_ops at_entry = { .hit = hit_arrival, .sees_vforks = true };
    struct module *module = modules_find(program->modules, entry);
    struct watched_function **table = module ? module_cache(module, &kind) : NULL;
    if (!table)
        return error_new(ERROR_UNSUPPORTED, "the code at 0x%jx is in no file", (uintmax_t)entry);
    HASH_FIND(hh, *table, &entry, sizeof entry, *result);
    if (*result)
        return NULL;

    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place);
    struct error *error = where_exits(program->modules, entry, is_thumb, &places);
    struct watched_function *function =
        xcalloc(1, sizeof *function + utarray_len(&places) * sizeof *function->exits);
    *function =
        (struct watched_function){ entry, table, .arrival = { &at_entry, .program = program } };
    HASH_ADD(hh, *table, entry, sizeof entry, function);
    ARRAY_EACH(const struct where_place, place, &places) {
        struct exit *exit = &function->exits[function->count++];
        *exit = (struct exit){ { &at_exit, .program = program }, *place, function };
        error = error ?: insert_exit(exit);
    }
    if (error)
        free_function(TAKE(function));
    *result = function;
    return error;
}

/* False if the callee's exits cannot be watched. */
static bool follow(struct program *program, struct activation *activation,
                   const struct where_place *target)
{
    struct watched_function *callee = NULL;
    AUTO_ERROR struct error *error =
        error_wrap(watch_function(program, target->address, target->is_thumb, &callee)
                       ?: watch_arrivals(callee, *target) ?: prepare_callee(callee, activation),
                   "after a tail call");
    if (error) {
        for (const struct watched_call *call = activation->calls; call; call = call->next)
            call->watcher->lost(call->watcher, error->message);
        activation_drop(activation);
        if (callee)
            is_idle(callee, IDLE_MAX_HITS);
        return false;
    }
    callee->idle_hits = 0;
    activation->tail_calls++;
    activation->is_arriving = true;
    enter(callee, activation);
    return true;
}

/* `pc` is where it returns to, or 0 for a tail call. */
static void report(struct program *program, const struct activation *activation, uint64_t pc,
                   struct hit *hit, const char *doubt)
{
    AUTO_STACK struct stack *caller = program_stack(program, &hit->thread);
    for (const struct watched_call *call = activation->calls; call; call = call->next) {
        if (doubt && (!pc || call->tail_calls != activation->tail_calls))
            call->watcher->lost(call->watcher, doubt);
        else if (doubt || pc == activation->return_pc)
            call->watcher->returned(call, hit, caller, doubt);
    }
}

/* Why a thread that leaves with this key may be in another frame than `activation`, or NULL. */
static const char *doubt_about(struct program *program, const struct activation *activation,
                               struct activation_key key)
{
    if (key.registers != activation->key.registers)
        return "the caller's registers are not those of the entry, so it may be another call";
    if (activation->calls->start_ns <= program->lost_at_ns)
        return "hits have been lost since the entry, so it may be another call";
    /* Some coroutines are switched by longjmp, and then seem abandoned. */
    if (activation->lookalikes ||
        (activation->follows_escape && has_escaped(program, activation, ESCAPE_LONGJMP)))
        return "an earlier call with the same frame has not returned, so it may be that one";
    return NULL;
}

/* A jump to the address that a frame was called from is its return. */
static void notice_return(struct activations *set, struct branch_taken *branch,
                          struct regfile *after)
{
    uint64_t sp = 0;
    regfile_get(after, after->layout->sp, &sp);
    const struct activation *activation = activations_latest(set, sp);
    if (activation && activation->return_pc == branch->target.address)
        *branch = (struct branch_taken){ BRANCH_RETURNS, sp, .target = branch->target };
}

/* It takes a pause to move a thread that waits at a jump. So that is done only on the way to the
 * loader's resolver, where the pointer is sure to change soon. */
static void insist_on_resolver(struct program *program, struct hit *hit,
                               const struct branch_taken *branch)
{
    uint64_t next = snapshot_thread_pc(&hit->thread);
    if (next != branch->target.address)
        error_free(presence_move_thread(program, hit->thread.tid, hit->pc, next));
}

static bool hit_exit(struct hook *hook, struct hit *hit)
{
    const struct exit *exit = CONTAINER_OF(hook, struct exit, hook);
    struct activations *set = &exit->function->activations;
    struct regfile *registers = &hit->thread.registers;
    if (is_idle(exit->function, 1))
        return false;
    struct branch_taken branch =
        where_follow_branch(hook->program->modules, &exit->place, exit->function->entry, registers);
    if (branch.kind == BRANCH_STAYS || branch.kind == BRANCH_LEAVES)
        notice_return(set, &branch, registers);
    struct return_watcher *watcher = (set->latest ?: set->displaced)->calls->watcher;
    if (branch.kind == BRANCH_UNKNOWN)
        watcher->lost(watcher, "it cannot be told where one of its jumps leads");
    struct activation_key key = key_of(branch.cfa, registers, NULL);
    struct activation *activation = branch.cfa ? activations_find(set, key) : NULL;
    if (!activation)
        return false;

    const char *doubt = doubt_about(hook->program, activation, key);
    bool returns = branch.kind == BRANCH_RETURNS;
    if (!returns && hit->has_run_on)
        doubt = doubt ?: "the thread did not wait at a tail call";
    if (!returns && !doubt) {
        /* Else another thread could aim the jump elsewhere, as the loader does when it binds. */
        hit->has_jumped =
            follow(hook->program, activation, &branch.target) && branch.is_through_memory;
        if (hit->has_jumped && hook->jump)
            insist_on_resolver(hook->program, hit, &branch);
        return false;
    }
    report(hook->program, activation, returns ? branch.target.address : 0, hit, doubt);
    if (hit->vfork_child && hit->vfork_child != activation->tid)
        return false; /* The parent has yet to return from this call too. */
    if (!doubt || (key.registers == activation->key.registers && activation->lookalikes &&
                   !--activation->lookalikes))
        activation_drop(activation);
    return false;
}

struct error *returns_check(struct program *program, const struct where_place *place)
{
    AUTO_ARRAY UT_array exits = ARRAY_OF(struct where_place);
    TRY(where_exits(program->modules, place->entry ?: place->address, place->is_thumb, &exits));
    ARRAY_EACH(const struct where_place, exit, &exits)
        TRY(hook_check(program, exit));
    return NULL;
}

struct error *returns_watch(struct program *program, struct return_watcher *watcher,
                            const struct where_place *place)
{
    escapes_watch(program);
    if (watcher->function)
        return NULL;
    TRY(watch_function(program, place->entry ?: place->address, place->is_thumb,
                       &watcher->function));
    struct watched_function *function = watcher->function;
    LL_PREPEND(function->watchers, watcher);
    for (struct exit *exit = function->exits; exit < function->exits + function->count; exit++)
        if (exit->place.address == place->address) /* It may be older than the place's hook. */
            TRY(insert_exit(exit));
    review_exits(function);
    return NULL;
}

void returns_review(struct return_watcher *watcher)
{
    watcher->needs = NEEDS_UNKNOWN;
    if (watcher->function)
        review_exits(watcher->function);
}

void returns_forget(struct return_watcher *watcher)
{
    while (watcher->calls)
        activation_drop_call(watcher->calls);
    if (!watcher->function)
        return;
    LL_DELETE(watcher->function->watchers, watcher);
    is_idle(TAKE(watcher->function), IDLE_MAX_HITS);
}

/* The frame that the innermost machine function returns to, if that is certain. */
static struct frame *find_caller(struct frame *callee)
{
    struct frame *caller = frame_outer(callee);
    while (caller && caller->kind == FRAME_TAIL_CALL)
        caller = frame_outer(caller);
    return callee->has_cfa && caller && caller->unwound_by != UNWOUND_BY_FRAME_POINTER ? caller
                                                                                       : NULL;
}

/* If the watcher has seen this call begin before, that was another, which has been abandoned. */
static bool has_begun(const struct activation *activation, const struct return_watcher *watcher)
{
    for (const struct watched_call *call = activation->calls;
         call && call->tail_calls == activation->tail_calls; call = call->next)
        if (call->watcher == watcher)
            return true;
    return false;
}

void returns_begin(struct return_watcher *watcher, struct stack *stack, uint64_t time_ns,
                   void *kept)
{
    struct frame *callee = frame_host(stack_frame(stack, 0)), *caller = find_caller(callee);
    if (!caller || !watcher->function) {
        watcher->lost(watcher, "its caller is not known");
        free(kept);
        return;
    }
    struct activations *set = &watcher->function->activations;
    struct activation *activation = activations_latest(set, callee->cfa);
    if (!activation || activation->return_pc != caller->pc || has_begun(activation, watcher)) {
        activation = NEW(struct activation);
        activation->key = key_of(callee->cfa, stack->thread.registers, caller);
        activation->return_pc = caller->pc;
        activation->tid = stack->thread.tid;
        enter(watcher->function, activation);
    }
    activation_add_call(activation, watcher, time_ns, kept);
}
