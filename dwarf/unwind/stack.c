/* From unwinding steps to the frames that people see: inlined functions and tail calls too. */
#include "base/alloc.h"
#include "base/arena.h"
#include "dwarf/module/generated.h"
#include "dwarf/source/die.h"
#include "dwarf/unwind/callsite.h"
#include "dwarf/unwind/unwind.h"

enum {
    MAX_STACK_SWITCHES = 256
};

struct unwinder {
    struct arena arena;
    UT_array callee_saved; /* uint16_t: DWARF numbers */
    bool has_next;
    struct frame next;  /* The machine frame that the last step found. */
    uint64_t callee_pc; /* The lookup_pc of the one that it calls. */
    UT_array switches;  /* uint64_t: where steps have led that did not go up the stack */
};

static void list_callee_saved(const struct reg_layout *layout, UT_array *numbers)
{
    ARRAY_EACH(const struct reg, reg, &layout->regs) {
        uint16_t dwarf = (uint16_t)reg->dwarf;
        if (reg->callee_saved && reg->dwarf != NO_DWARF_NUMBER && reg != layout->sp &&
            reg != layout->pc)
            utarray_push_back(numbers, &dwarf);
    }
}

struct stack *stack_new(struct view *view, struct modules *modules, struct view_thread thread)
{
    struct unwinder *unwinder = NEW(struct unwinder);
    unwinder->callee_saved = ARRAY_OF(uint16_t);
    unwinder->switches = ARRAY_OF(uint64_t);
    struct stack *stack = NEW(struct stack);
    *stack = (struct stack){
        .view = view,
        .modules = modules,
        .thread = thread,
        .end = { END_UNREADABLE_MEMORY, .detail = "the thread's registers cannot be read" },
        .frames = ARRAY_OF(struct frame *),
        .unwinder = unwinder,
    };
    if (!thread.registers)
        return stack;
    const struct reg_layout *layout = thread.registers->layout;
    list_callee_saved(layout, &unwinder->callee_saved);
    struct frame *first = &unwinder->next;
    *first = (struct frame){ .stack = stack, .interrupted = true };
    unwinder->has_next = regfile_get(thread.registers, layout->pc, &first->pc) &&
                         regfile_get(thread.registers, layout->sp, &first->stack_floor);
    /* After the system call, ARM's first register would hold the result. A sleeper's still holds
     * the argument, so it is described as it is during the call. */
    first->lookup_pc = first->pc - (thread.registers->withheld && layout->arch->link_register_name);
    first->module = modules_find(modules, first->lookup_pc);
    /* Such a thread has these two cleared, and the other registers of the thread that made it. */
    if (unwinder->has_next && !first->pc && !first->stack_floor) {
        unwinder->has_next = false;
        stack->end = (struct stack_end){
            END_NO_UNWIND_INFO,
            .detail = "the thread runs only in the kernel, as io_uring's do",
        };
    }
    return stack;
}

void stack_free(struct stack *stack)
{
    if (!stack)
        return;
    if (stack->free_entry_answers)
        stack->free_entry_answers(stack);
    arena_free(&stack->unwinder->arena);
    array_free(&stack->unwinder->callee_saved);
    array_free(&stack->unwinder->switches);
    free(stack->unwinder);
    array_free(&stack->frames);
    free(stack);
}

const UT_array *stack_callee_saved(const struct stack *stack)
{
    return &stack->unwinder->callee_saved;
}

static void *keep(struct stack *stack, const void *bytes, size_t size)
{
    return arena_copy(&stack->unwinder->arena, bytes, size);
}

/* The twin that the call names, or NULL. A caller with twins of its own has several calls there,
 * and rustc rewrites the calls of a function that it merges. */
static const struct twin *called_twin(const struct frame *caller, struct twins twins,
                                      Dwarf_Die *origin)
{
    const struct call_site *site =
        caller->interrupted ? NULL : call_site_at(caller->stack->modules, caller->pc);
    if (!site || !call_site_origin(site, origin) || die_language(origin) == DW_LANG_Rust ||
        twins_at(site->module, caller->lookup_pc).count)
        return NULL;
    return twins_find(twins, site->module, origin);
}

/* Sets host->also or host->proved. `caller` is NULL where it is not known. */
static struct address_scopes functions_of(struct frame *host, const struct frame *caller)
{
    static const struct function_scope unknown;
    struct address_scopes scopes = { &unknown, 1 };
    if (!host->module)
        return scopes;
    struct twins twins = twins_at(host->module, host->lookup_pc);
    if (!twins.count) {
        scopes.functions = scopes_at(host->module, host->lookup_pc, &scopes.count);
        return scopes;
    }
    Dwarf_Die origin;
    const struct twin *called = caller ? called_twin(caller, twins, &origin) : NULL;
    host->proved = called;
    if (!called)
        host->also = (struct twins){ twins.all + 1, twins.count - 1 };
    return twin_scopes_at(host->module, host->lookup_pc, called ?: twins.all,
                          called && caller->module == host->module ? &origin : NULL);
}

/* Adds a frame for each function that is inlined at this one's address, and then for itself. */
static void add_frames(struct frame host, const struct frame *caller)
{
    struct address_scopes scopes = functions_of(&host, caller);
    const struct function_scope *functions = scopes.functions;
    size_t count = scopes.count;
    for (size_t i = 0; i < count; i++) {
        struct frame *frame = keep(host.stack, &host, sizeof host);
        frame->level = utarray_len(&host.stack->frames);
        frame->inline_depth = (unsigned)(count - 1 - i);
        if (frame->inline_depth) {
            frame->kind = FRAME_INLINE;
            frame->also.count = 0;
        }
        frame->function = host.module ? functions[i].name
                                      : generated_name_at(host.stack->modules, host.lookup_pc);
        frame->position = functions[i].position;
        frame->scopes = functions[i].scopes;
        frame->scope_count = functions[i].scope_count;
        utarray_push_back(&host.stack->frames, &frame);
    }
}

/* A function that has jumped away has restored its caller's registers, but its frame is gone: the
 * callee has the same CFA, and has written over whatever was kept there. */
static void add_tail_calls(const struct frame *caller, uint64_t callee_pc)
{
    static const struct register_slots none;
    struct modules *modules = caller->stack->modules;
    struct tail_chain chain;
    call_site_tail_chain(modules, caller->pc, callee_pc, &chain);
    for (size_t i = 0; i < chain.length; i++) {
        add_frames(
            (struct frame){
                .stack = caller->stack,
                .kind = FRAME_TAIL_CALL,
                .unwound_by = UNWOUND_BY_CALL_SITE,
                .live = caller->live,
                .pc = chain.sites[i]->return_pc,
                .lookup_pc = chain.sites[i]->return_pc - 1,
                .module = chain.sites[i]->module,
                .registers = &none,
                .stack_floor = caller->stack_floor,
            },
            NULL);
    }
}

/* Any cycle has a step that does not go up the stack, and takes it a second time. */
static bool closes_cycle(struct unwinder *unwinder, const struct frame *callee,
                         const struct unwind_step *step)
{
    if (step->stack_floor > callee->stack_floor ||
        (step->stack_floor == callee->stack_floor && !step->from_signal))
        return false;
    ARRAY_EACH(uint64_t, earlier, &unwinder->switches) {
        if (*earlier == step->stack_floor)
            return true;
    }
    utarray_push_back(&unwinder->switches, &step->stack_floor);
    return utarray_len(&unwinder->switches) > MAX_STACK_SWITCHES;
}

/* On false, step->end says why there is none. */
static bool find_caller(struct frame *callee, struct unwind_step *step, struct frame *caller)
{
    struct stack *stack = callee->stack;
    if (has_switched_stacks(callee)) {
        step->has_cfa = step->from_signal = false;
        step_end(step, END_NO_UNWIND_INFO, callee->pc, "Go's runtime switched stacks here");
        return false;
    }
    if (!unwind_step(callee, step))
        return false;
    struct register_slots registers = {
        keep(stack, step->slots, step->slot_count * sizeof *step->slots),
        step->slot_count,
    };
    *caller = step_caller(step, callee, keep(stack, &registers, sizeof registers));
    if (closes_cycle(stack->unwinder, callee, step))
        step_end(step, END_REPEATED_FRAME, step->stack_floor, "the frames form a cycle");
    else if (was_never_called(caller))
        step_end(step, END_NO_UNWIND_INFO, step->pc,
                 "this return address follows no call: a coroutine began here, or it was "
                 "overwritten");
    else
        return true;
    return false;
}

/* A frame's CFA and kind come from the step to its caller, so the unwinder is one step ahead. */
static void add_machine_frame(struct stack *stack)
{
    struct unwinder *unwinder = stack->unwinder;
    struct frame frame = unwinder->next;
    uint64_t live_reads = stack->view->live_reads;
    struct unwind_step step;
    unwinder->has_next = find_caller(&frame, &step, &unwinder->next);
    unwinder->next.live = frame.live || stack->view->live_reads != live_reads;
    if (!unwinder->has_next)
        stack->end = step.end;

    frame.has_cfa = step.has_cfa;
    frame.cfa = step.has_cfa ? step.cfa : 0;
    if (step.from_signal) { /* No call led to a trampoline. */
        frame.kind = FRAME_SIGNAL;
        frame.lookup_pc = frame.pc;
        frame.module = modules_find(stack->modules, frame.pc);
    } else if (!frame.interrupted) {
        add_tail_calls(&frame, unwinder->callee_pc);
    }
    unwinder->callee_pc = frame.lookup_pc;
    add_frames(frame, unwinder->has_next ? &unwinder->next : NULL);
}

struct frame *stack_frame(struct stack *stack, size_t level)
{
    while (level >= utarray_len(&stack->frames) && stack->unwinder->has_next) {
        if (utarray_len(&stack->frames) >= STACK_MAX_FRAMES) {
            stack->unwinder->has_next = false;
            stack->end = (struct stack_end){ .reason = END_MAX_FRAMES };
        } else {
            add_machine_frame(stack);
        }
    }
    return level < utarray_len(&stack->frames) ? *ARRAY_AT(struct frame *, &stack->frames, level)
                                               : NULL;
}

struct frame *frame_outer(struct frame *frame)
{
    return stack_frame(frame->stack, frame->level + 1);
}

struct frame *frame_host(struct frame *frame)
{
    return stack_frame(frame->stack, frame->level + frame->inline_depth);
}

const char *frame_kind_name(enum frame_kind kind)
{
    static const char *const names[] = {
        [FRAME_NORMAL] = "normal",
        [FRAME_INLINE] = "inline",
        [FRAME_TAIL_CALL] = "tail-call",
        [FRAME_SIGNAL] = "signal",
    };
    return names[kind];
}

const char *unwound_by_name(enum unwound_by method)
{
    static const char *const names[] = {
        [UNWOUND_BY_REGISTERS] = "registers",
        [UNWOUND_BY_EH_FRAME] = "eh_frame",
        [UNWOUND_BY_DEBUG_FRAME] = "debug_frame",
        [UNWOUND_BY_EXIDX] = "exidx",
        [UNWOUND_BY_FRAME_POINTER] = "frame-pointer",
        [UNWOUND_BY_SIGNAL_CONTEXT] = "signal-context",
        [UNWOUND_BY_CALL_SITE] = "call-site",
        [UNWOUND_BY_LEAF] = "leaf",
        [UNWOUND_BY_EPILOGUE] = "epilogue",
        [UNWOUND_BY_FRAME_SIZE] = "frame-size",
        [UNWOUND_BY_STACK_SEARCH] = "stack-search",
        [UNWOUND_BY_CALLER_SEARCH] = "caller-search",
    };
    return names[method];
}

const char *end_reason_name(enum end_reason reason)
{
    static const char *const names[] = {
        [END_OUTERMOST] = "outermost",
        [END_MAX_FRAMES] = "max-frames",
        [END_NO_UNWIND_INFO] = "no-unwind-info",
        [END_BAD_UNWIND_INFO] = "bad-unwind-info",
        [END_UNREADABLE_MEMORY] = "unreadable-memory",
        [END_UNMAPPED_PC] = "unmapped-pc",
        [END_REPEATED_FRAME] = "repeated-frame",
        [END_LEFT_ASLEEP] = "left-asleep",
    };
    return names[reason];
}
