#include "stub/inspect/probe/activations.h"

#include <elf.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "dwarf/module/symbols.h"

/* An i386 function may pop some of its arguments as it returns. */
enum {
    CALLEE_MAX_POP = 256
};

struct thread_activations {
    pid_t tid;
    struct activation *newest; /* A list that goes on to the oldest. */
    size_t count;
    UT_hash_handle hh;
};

struct return_trap {
    uint64_t address;
    struct placed_site *site;
    UT_hash_handle hh;
};

static struct thread_activations *find_thread(const struct activations *activations, pid_t tid)
{
    struct thread_activations *thread;
    HASH_FIND_INT(activations->threads, &tid, thread);
    return thread;
}

static void drop(struct thread_activations *thread, struct activation *activation)
{
    DL_DELETE(thread->newest, activation);
    thread->count--;
    free(activation->data);
    free(activation);
}

void activations_forget_thread(struct activations *activations, pid_t tid)
{
    struct thread_activations *thread = find_thread(activations, tid);
    if (!thread)
        return;
    while (thread->newest)
        drop(thread, thread->newest);
    HASH_DEL(activations->threads, thread);
    free(thread);
}

void activations_forget_site(struct activations *activations, const struct placed_site *site)
{
    struct activation *activation, *next;
    for (struct thread_activations *thread = activations->threads; thread; thread = thread->hh.next)
        DL_FOREACH_SAFE(thread->newest, activation, next)
            if (activation->site == site)
                drop(thread, activation);
}

/* Several calls end at once where one function has tail-called another, or has two probes. */
static bool hit_return(struct placed_site *site, struct thread *thread)
{
    struct activations *activations = CONTAINER_OF(site->placement, struct activations, returns);
    struct thread_activations *calls = find_thread(activations, thread->tid);
    uint64_t sp = thread_sp(thread);
    struct activation *activation = calls ? calls->newest : NULL;
    while (activation && (activation->return_pc != site->where.address || activation->cfa > sp ||
                          sp - activation->cfa > CALLEE_MAX_POP))
        activation = activation->next;
    if (!activation)
        return false;

    AUTO_STACK struct stack *stack = placed_site_stack(site, thread);
    for (uint64_t cfa = activation->cfa; activation && activation->cfa == cfa;) {
        struct activation *older = activation->next;
        if (activation->return_pc == site->where.address)
            activations->returned(activation, stack);
        drop(calls, activation);
        activation = older;
    }
    return false;
}

static void release_return(struct placed_site *site)
{
    struct activations *activations = CONTAINER_OF(site->placement, struct activations, returns);
    struct return_trap *trap = site->data;
    HASH_DEL(activations->traps, trap);
    free(trap);
}

static bool trap_return(struct activations *activations, struct process *process,
                        const struct frame *caller)
{
    struct return_trap *trap;
    HASH_FIND(hh, activations->traps, &caller->pc, sizeof caller->pc, trap);
    if (trap)
        return !trap->site->error;
    /* Code outside any file may be rewritten at any time, and a signal's trampoline must stay as
     * the program's own unwinder knows it. */
    if (!caller->module || caller->kind == FRAME_SIGNAL)
        return false;

    struct where_place where = where_place_of_frame(caller);
    trap = NEW(struct return_trap);
    trap->address = caller->pc;
    trap->site = placement_add_site(&activations->returns, where);
    trap->site->data = trap;
    HASH_ADD(hh, activations->traps, address, sizeof trap->address, trap);
    placed_site_insert(trap->site, process);
    return !trap->site->error;
}

/* The frame that the innermost machine function returns to, if that is certain. */
static struct frame *find_caller(struct stack *stack, uint64_t *cfa)
{
    struct frame *callee = frame_host(stack_frame(stack, 0));
    struct frame *caller = frame_outer(callee);
    while (caller && caller->kind == FRAME_TAIL_CALL)
        caller = frame_outer(caller);
    *cfa = callee->cfa;
    return callee->has_cfa && caller && caller->unwound_by != UNWOUND_BY_FRAME_POINTER ? caller
                                                                                       : NULL;
}

struct activation *activations_begin(struct activations *activations, struct placed_site *site,
                                     struct thread *thread, struct stack *stack)
{
    uint64_t cfa;
    const struct frame *caller = find_caller(stack, &cfa);
    if (!caller || !trap_return(activations, thread->process, caller))
        return NULL;

    struct thread_activations *calls = find_thread(activations, thread->tid);
    if (!calls) {
        calls = NEW(struct thread_activations);
        calls->tid = thread->tid;
        HASH_ADD_INT(activations->threads, tid, calls);
    }
    if (calls->count == ACTIVATIONS_MAX_COUNT)
        drop(calls, calls->newest->prev);

    struct activation *activation = NEW(struct activation);
    *activation =
        (struct activation){ site, cfa, caller->pc, .start_ns = clock_ns(CLOCK_MONOTONIC) };
    DL_PREPEND(calls->newest, activation);
    calls->count++;
    return activation;
}

bool activations_has_begun(struct activations *activations, const struct placed_site *site,
                           struct stack *stack)
{
    uint64_t cfa;
    const struct frame *caller = find_caller(stack, &cfa);
    const struct thread_activations *calls = find_thread(activations, stack->thread.tid);
    for (const struct activation *activation = calls && caller ? calls->newest : NULL;
         activation && activation->cfa == cfa; activation = activation->next)
        if (activation->site == site && activation->return_pc == caller->pc)
            return true;
    return false;
}

/* The calls of the thread at an escape's site; NULL if it has none. */
static struct thread_activations *escaping_calls(const struct placed_site *site,
                                                 const struct thread *thread)
{
    const struct escape *escape = CONTAINER_OF(site->placement, struct escape, placement);
    struct thread_activations *calls = find_thread(escape->activations, thread->tid);
    return calls && calls->newest ? calls : NULL;
}

/* The stack pointer in the jmp_buf of a thread that is entering longjmp; 0 if it is unknown. musl
 * stores it as it is; glibc mixes in the second word of the random bytes that the kernel gave. */
static uint64_t longjmp_destination(struct view *view, struct thread *thread)
{
    const struct jump_buffer *format = &view->arch->jump_buffer;
    uint64_t word = view->arch->address_size, buffer = 0, stored, guard, probe;
    if (format->register_name)
        regfile_get(thread_registers(thread),
                    reg_by_name(thread->process->layout, format->register_name), &buffer);
    else if (!view_read_word(view, thread_sp(thread) + word, &buffer))
        return 0;
    if (!view_read_word(view, buffer + format->sp_index * word, &stored))
        return 0;

    unsigned bits = 8U * view->arch->address_size;
    uint64_t rotated = stored >> format->rotation | stored << (bits - format->rotation) % bits;
    if (view_read_word(view, view_auxv_value(view, AT_RANDOM) + word, &guard) &&
        view_read_word(view, low_bits(rotated ^ guard, bits), &probe))
        return low_bits(rotated ^ guard, bits);
    return view_read_word(view, stored, &probe) ? stored : 0;
}

static bool hit_longjmp(struct placed_site *site, struct thread *thread)
{
    struct thread_activations *calls = escaping_calls(site, thread);
    if (!calls)
        return false;
    uint64_t from = thread_sp(thread);
    uint64_t to = longjmp_destination(site->placement->placer->target->view, thread);

    /* A handler's alternate stack may lie above the one that it jumps back to. */
    while (to && calls->newest &&
           (calls->newest->cfa <= to || (from > to && calls->newest->cfa >= from)))
        drop(calls, calls->newest);
    return false;
}

/* The catching function has called this one, so all that it called before is over. */
static bool hit_catch(struct placed_site *site, struct thread *thread)
{
    struct thread_activations *calls = escaping_calls(site, thread);
    if (!calls)
        return false;
    AUTO_STACK struct stack *stack = placed_site_stack(site, thread);
    const struct frame *frame = frame_host(stack_frame(stack, 0));
    while (frame->has_cfa && calls->newest && calls->newest->cfa <= frame->cfa)
        drop(calls, calls->newest);
    return false;
}

void activations_start(struct activations *activations, struct placer *placer)
{
    static const struct placement_ops returns = { .hit = hit_return, .release = release_return };
    static const struct placement_ops escape_ops[] = {
        [ESCAPE_LONGJMP] = { .hit = hit_longjmp },
        [ESCAPE_CATCH] = { .hit = hit_catch },
    };
    if (activations->returns.placer)
        return;
    activations->returns.ops = &returns;
    placer_add(placer, &activations->returns);
    for (size_t i = 0; i < COUNT_OF(escape_functions); i++) {
        const struct escape_function *function = &escape_functions[i];
        struct where entry = { WHERE_OFFSET, function->name, .function = function->name };
        activations->escapes[i] =
            (struct escape){ { .ops = &escape_ops[function->kind], .where = entry }, activations };
        placer_add(placer, &activations->escapes[i].placement);
    }
}

void activations_stop(struct activations *activations)
{
    placer_remove(&activations->returns);
    for (size_t i = 0; i < COUNT_OF(escape_functions); i++)
        placer_remove(&activations->escapes[i].placement);
    while (activations->threads)
        activations_forget_thread(activations, activations->threads->tid);
}
