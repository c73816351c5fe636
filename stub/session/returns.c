#include "stub/session/returns.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "dwarf/where/exits.h"

/* A machine frame. Several calls end with it where it has made tail calls, or has two watchers. */
struct activation {
    uint64_t cfa, return_pc;
    uint64_t function; /* The entry of the one that has the frame now. */
    unsigned tail_calls;
    struct watched_call *calls; /* Newest first. */
    UT_hash_handle hh;
};

struct exit {
    struct hook hook;
    struct where_place place;
    uint64_t function;
};

/* They are in a table in their module's cache, and go with it. */
struct watched_function {
    uint64_t entry;
    struct error *error;
    size_t count;
    UT_hash_handle hh;
    struct exit exits[];
};

static struct activation *find_activation(const struct program *program, uint64_t cfa)
{
    struct activation *activation;
    HASH_FIND(hh, program->activations, &cfa, sizeof cfa, activation);
    return activation;
}

/* Those of `watcher`, or all for NULL. The activation goes with the last. */
static void drop_calls(struct program *program, struct activation *activation,
                       const struct return_watcher *watcher)
{
    struct watched_call *call, *next;
    LL_FOREACH_SAFE(activation->calls, call, next) {
        if (watcher && call->watcher != watcher)
            continue;
        LL_DELETE(activation->calls, call);
        free(call->kept);
        free(call);
    }
    if (activation->calls)
        return;
    HASH_DEL(program->activations, activation);
    free(activation);
}

void returns_forget(struct program *program, const struct return_watcher *watcher)
{
    struct activation *activation, *next;
    HASH_ITER(hh, program->activations, activation, next)
        drop_calls(program, activation, watcher);
}

static struct error *watch_function(struct program *program, uint64_t entry, bool is_thumb);

static void follow_tail_call(struct program *program, struct activation *activation,
                             const struct where_place *callee)
{
    activation->function = callee->address;
    activation->tail_calls++;
    AUTO_ERROR struct error *error =
        error_wrap(watch_function(program, callee->address, callee->is_thumb), "after a tail call");
    if (!error)
        return;
    for (const struct watched_call *call = activation->calls; call; call = call->next)
        call->watcher->lost(call->watcher, error->message);
    drop_calls(program, activation, NULL);
}

static bool hit_exit(struct hook *hook, struct hit *hit)
{
    const struct exit *exit = CONTAINER_OF(hook, struct exit, hook);
    struct program *program = hook->program;
    struct branch_taken branch =
        where_follow_branch(program->modules, &exit->place, exit->function, &hit->thread.registers);
    bool is_left = branch.kind == BRANCH_LEAVES || branch.kind == BRANCH_RETURNS;
    struct activation *activation = is_left ? find_activation(program, branch.cfa) : NULL;
    if (!activation || activation->function != exit->function)
        return false;
    if (branch.kind == BRANCH_LEAVES) {
        follow_tail_call(program, activation, &branch.target);
        return false;
    }
    AUTO_STACK struct stack *caller = program_stack(program, &hit->thread);
    for (const struct watched_call *call = activation->calls;
         call && branch.target.address == activation->return_pc; call = call->next)
        call->watcher->returned(call, hit, caller);
    drop_calls(program, activation, NULL);
    return false;
}

static void free_function(struct watched_function *function)
{
    for (size_t i = 0; i < function->count; i++)
        hook_remove(&function->exits[i].hook);
    error_free(function->error);
    free(function);
}

static void free_functions(void *cache)
{
    HASH_FREE_ALL(*(struct watched_function **)cache, free_function);
}

static struct watched_function *hook_exits(struct program *program, uint64_t entry, bool is_thumb)
{
    static const struct hook_ops ops = { .hit = hit_exit };
    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place);
    struct error *error = where_exits(program->modules, entry, is_thumb, &places);
    struct watched_function *function =
        xcalloc(1, sizeof *function + utarray_len(&places) * sizeof *function->exits);
    ARRAY_EACH(const struct where_place, place, &places) {
        struct exit *exit = &function->exits[function->count++];
        *exit = (struct exit){ { &ops, .program = program }, *place, entry };
        error = error ?: hook_insert(&exit->hook, place);
    }
    function->entry = entry;
    function->error = error;
    return function;
}

static struct error *watch_function(struct program *program, uint64_t entry, bool is_thumb)
{
    static const struct module_cache kind = { sizeof(struct watched_function *), free_functions };
    struct module *module = modules_find(program->modules, entry);
    if (!module)
        return error_new(ERROR_UNSUPPORTED, "the code at 0x%jx is in no file", (uintmax_t)entry);
    struct watched_function **table = (struct watched_function **)module_cache(module, &kind);
    struct watched_function *function;
    HASH_FIND(hh, *table, &entry, sizeof entry, function);
    if (!function) {
        function = hook_exits(program, entry, is_thumb);
        HASH_ADD(hh, *table, entry, sizeof entry, function);
    }
    return error_copy(function->error);
}

struct error *returns_check(struct program *program, const struct where_place *place)
{
    AUTO_ARRAY UT_array exits = ARRAY_OF(struct where_place);
    TRY(where_exits(program->modules, place->entry ?: place->address, place->is_thumb, &exits));
    const struct trap *trap;
    ARRAY_EACH(const struct where_place, exit, &exits)
        TRY(where_admit(program->modules, exit, &trap));
    return NULL;
}

struct error *returns_watch(struct program *program, const struct where_place *place)
{
    return watch_function(program, place->entry ?: place->address, place->is_thumb);
}

/* The frame that the innermost machine function returns to, if that is certain. */
static const struct frame *find_caller(struct frame *callee)
{
    struct frame *caller = frame_outer(callee);
    while (caller && caller->kind == FRAME_TAIL_CALL)
        caller = frame_outer(caller);
    return callee->has_cfa && caller && caller->unwound_by != UNWOUND_BY_FRAME_POINTER ? caller
                                                                                       : NULL;
}

/* A call that longjmp or an exception has left is still noted when another takes its place. */
static bool is_abandoned(const struct activation *old, const struct activation *now,
                         const struct return_watcher *watcher)
{
    for (const struct watched_call *call = old->calls; call && call->tail_calls == old->tail_calls;
         call = call->next) {
        if (call->watcher == watcher)
            return true;
    }
    return old->function != now->function || old->return_pc != now->return_pc;
}

void returns_begin(struct program *program, struct return_watcher *watcher,
                   const struct where_place *place, struct stack *stack, void *kept)
{
    struct frame *callee = frame_host(stack_frame(stack, 0));
    const struct frame *caller = find_caller(callee);
    if (!caller) {
        watcher->lost(watcher, "its caller is not known");
        free(kept);
        return;
    }
    struct activation now = { callee->cfa, caller->pc, .function = place->entry ?: place->address };
    struct activation *activation = find_activation(program, now.cfa);
    if (activation && is_abandoned(activation, &now, watcher))
        drop_calls(program, TAKE(activation), NULL);
    if (!activation) {
        if (HASH_COUNT(program->activations) == RETURNS_MAX_ACTIVATIONS)
            drop_calls(program, program->activations, NULL);
        activation = xmemdup(&now, sizeof now, sizeof now);
        HASH_ADD(hh, program->activations, cfa, sizeof now.cfa, activation);
    }
    struct watched_call *call = NEW(struct watched_call);
    *call = (struct watched_call){ watcher, clock_ns(CLOCK_MONOTONIC), kept,
                                   .tail_calls = activation->tail_calls };
    LL_PREPEND(activation->calls, call);
}
