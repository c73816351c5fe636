#include "dwarf/unwind/codewalk.h"

#include "base/alloc.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/symbols.h"
#include "dwarf/unwind/cfi.h"

/* What is known before an instruction runs. */
struct state {
    int32_t frame_size, argument;
    uint8_t size_kind;  /* enum size_kind; 0 until the walk gets here. */
    uint8_t predicated; /* How many instructions from here on are conditional. */
    uint8_t length;     /* Of the instruction. */
    bool is_call;
    uint16_t untouched, pushed; /* Registers with the caller's value; those saved with it. */
};

struct walk {
    const struct arch *arch;
    int sp, fp;
    struct walked_function *function;
    struct code code;
    struct state *states;   /* One for each byte. */
    UT_array pending;       /* size_t: offsets whose state has changed */
    UT_array exits;         /* uint64_t */
    struct state at_switch; /* What the jumps through tables have in common. */
    struct state at_call;   /* The smallest frame at any call, which an exception handler has. */
    int32_t depths[WALK_REGISTER_COUNT]; /* Where each was first pushed. */
};

/* Adds what one more way to an instruction shows. True if `known` has changed. A size that is only
 * presumed never overrules another. */
static bool merge(struct state *known, struct state arriving)
{
    struct state before = *known;
    if (!known->size_kind) {
        *known = arriving;
        return true;
    }
    bool differs = arriving.size_kind == known->size_kind && known->size_kind != SIZE_UNKNOWN &&
                   arriving.frame_size != known->frame_size;
    if (differs || arriving.size_kind == SIZE_AT_LEAST) {
        known->size_kind = SIZE_AT_LEAST;
        known->frame_size = MIN(known->frame_size, arriving.frame_size);
    }
    if (known->argument != arriving.argument)
        known->argument = NO_ARGUMENT;
    if (arriving.size_kind == known->size_kind) {
        known->untouched &= arriving.untouched;
        known->pushed &= arriving.pushed;
    }
    return known->untouched != before.untouched || known->pushed != before.pushed ||
           known->size_kind != before.size_kind || known->frame_size != before.frame_size ||
           known->argument != before.argument;
}

static void go_to(struct walk *walk, uint64_t target, struct state state)
{
    uint64_t offset = arch_code_address(walk->arch, target) - walk->code.address;
    if (offset >= walk->code.size)
        utarray_push_back(&walk->exits, &target);
    else if (merge(&walk->states[offset], state))
        utarray_push_back(&walk->pending, &(size_t){ (size_t)offset });
}

/* A lower bound stays as it was before the allocation, since what is added may be given back. */
static void grow(struct state *state, int64_t bytes)
{
    if (state->size_kind == SIZE_AT_LEAST || state->size_kind == SIZE_UNKNOWN)
        return;
    if (bytes < -state->frame_size || bytes > INT32_MAX - state->frame_size)
        state->size_kind = SIZE_AT_LEAST;
    else
        state->frame_size += (int32_t)bytes;
}

static void move_to_record(const struct walk *walk, struct state *state, int64_t offset)
{
    state->size_kind = walk->function->record_depth ? SIZE_FIXED : SIZE_AT_LEAST;
    state->frame_size = walk->function->record_depth;
    grow(state, -offset);
}

static void assign(struct walk *walk, struct state *state, const struct frame_effect *effect)
{
    int64_t offset = (int64_t)effect->offset;
    if (effect->reg == walk->sp && effect->source == walk->sp) {
        grow(state, -offset);
    } else if (effect->reg == walk->sp && effect->source == walk->fp) {
        move_to_record(walk, state, offset);
    } else if (effect->reg == walk->sp) {
        state->size_kind = SIZE_AT_LEAST;
    } else if (effect->reg == walk->fp && effect->source == walk->sp &&
               state->size_kind == SIZE_FIXED && !walk->function->record_depth) {
        /* Where calls push, the record is at the top; elsewhere the register has other uses. */
        int64_t depth = state->frame_size - offset;
        if (walk->arch->link_register_name || depth == 2 * (int64_t)walk->arch->address_size)
            walk->function->record_depth = (int32_t)depth;
    }
}

static void follow_stack(struct walk *walk, struct state *state, const struct frame_effect *effect)
{
    int64_t word = walk->arch->address_size;
    if (effect->kind == EFFECT_PUSH || effect->kind == EFFECT_POP)
        grow(state, effect->kind == EFFECT_PUSH ? word : -word);
    else if (effect->kind == EFFECT_LEAVE)
        move_to_record(walk, state, word);
    else if (effect->kind == EFFECT_ASSIGN)
        assign(walk, state, effect);
    else if (effect->kind == EFFECT_OTHER && effect->written >> walk->sp & 1)
        state->size_kind = SIZE_AT_LEAST;
}

static void follow_registers(struct walk *walk, struct state *state,
                             const struct frame_effect *effect)
{
    unsigned bit = (unsigned)effect->reg < WALK_REGISTER_COUNT ? 1U << effect->reg : 0;
    uint64_t written = effect->written;
    if (effect->kind == EFFECT_PUSH && (bit & state->untouched)) {
        int32_t *depth = &walk->depths[effect->reg];
        *depth = *depth ?: state->frame_size;
        state->pushed |= *depth == state->frame_size ? (uint16_t)bit : 0;
    } else if (effect->kind == EFFECT_POP || effect->kind == EFFECT_LEAVE) {
        written = effect->kind == EFFECT_POP ? bit : 1U << walk->fp;
        state->pushed &= (uint16_t)~written;
    } else if (effect->kind == EFFECT_ASSIGN || effect->kind == EFFECT_CONSTANT) {
        written = bit;
    }
    state->untouched &= (uint16_t)~written;
}

static int32_t argument_after(struct state state, const struct frame_effect *effect)
{
    if (effect->kind == EFFECT_CONSTANT && effect->reg == 0 && effect->offset <= INT32_MAX)
        return (int32_t)effect->offset;
    bool is_changed =
        state.is_call || effect->written & 1 || (effect->kind == EFFECT_ASSIGN && effect->reg == 0);
    return is_changed ? NO_ARGUMENT : state.argument;
}

/* The size of a frame that holds nothing but what the call has pushed. */
static int32_t empty_size(const struct arch *arch)
{
    return (int32_t)arch_pushed_size(arch);
}

/* A tail call gives the frame back first, so a jump that keeps it stays in the function. */
static void jump_anywhere(struct walk *walk, struct state state)
{
    bool has_frame = state.frame_size > empty_size(walk->arch);
    if (!has_frame || state.size_kind == SIZE_AT_LEAST)
        walk->function->jumps_through_pointer = true;
    if (has_frame)
        merge(&walk->at_switch, state);
}

static void follow_control(struct walk *walk, struct state state, const struct frame_effect *effect,
                           uint64_t next)
{
    if (effect->kind == EFFECT_JUMP || effect->kind == EFFECT_BRANCH)
        go_to(walk, effect->target, state);
    else if (effect->kind == EFFECT_COMPUTED_JUMP || effect->is_tail_call)
        jump_anywhere(walk, state);
    bool goes_on = effect->kind != EFFECT_JUMP && effect->kind != EFFECT_COMPUTED_JUMP &&
                   effect->kind != EFFECT_RETURN && effect->kind != EFFECT_UNKNOWN;
    /* Only assembly code runs on into the next function. A last call is one that never returns. */
    bool may_run_out = effect->kind != EFFECT_CALL && state.size_kind == SIZE_FIXED &&
                       state.frame_size == empty_size(walk->arch);
    if (goes_on && (next < walk->function->end || may_run_out))
        go_to(walk, next, state);
}

static void note_call(struct walk *walk, struct state state)
{
    if (state.frame_size <= empty_size(walk->arch) || walk->at_call.size_kind == SIZE_AT_LEAST)
        return;
    if (state.size_kind == SIZE_AT_LEAST ||
        (state.size_kind == SIZE_FIXED &&
         (!walk->at_call.size_kind || state.frame_size < walk->at_call.frame_size)))
        walk->at_call = state;
}

static void visit(struct walk *walk, size_t offset)
{
    struct code code = { walk->code.address + offset, walk->code.bytes + offset,
                         walk->code.size - offset, walk->code.trap };
    struct frame_effect effect = walk->arch->frame_effect(&code);
    struct state *here = &walk->states[offset];
    here->length = effect.size;
    here->is_call = effect.kind == EFFECT_CALL || walk->arch->is_syscall(&code);

    struct state state = *here;
    if (effect.kind == EFFECT_CALL)
        note_call(walk, state);
    uint64_t next = code.address + effect.size;
    bool is_conditional = effect.is_conditional || state.predicated;
    state.predicated = state.predicated ? (uint8_t)(state.predicated - 1) : effect.predicates;
    if (is_conditional && next < walk->function->end)
        go_to(walk, next, state);
    state.argument = argument_after(state, &effect);
    follow_stack(walk, &state, &effect);
    follow_registers(walk, &state, &effect);
    follow_control(walk, state, &effect, next);
}

static void walk_from(struct walk *walk, size_t offset, struct state state)
{
    state.argument = NO_ARGUMENT;
    go_to(walk, walk->code.address + offset, state);
    while (utarray_len(&walk->pending)) {
        offset = *ARRAY_AT(size_t, &walk->pending, utarray_len(&walk->pending) - 1);
        utarray_pop_back(&walk->pending);
        visit(walk, offset);
    }
}

/* What no direct jump reaches: the cases of switches, exception handlers, padding and literals. */
static void walk_gaps(struct walk *walk)
{
    for (size_t at = 0; at < walk->code.size; at += MAX(walk->states[at].length, 1U)) {
        struct state state = { .size_kind = SIZE_UNKNOWN };
        if (walk->at_switch.size_kind)
            state = (struct state){ walk->at_switch.frame_size, .size_kind = SIZE_PRESUMED };
        else if (walk->at_call.size_kind == SIZE_FIXED)
            state = (struct state){ walk->at_call.frame_size, .size_kind = SIZE_PRESUMED };
        if (!walk->states[at].size_kind)
            walk_from(walk, at, state);
    }
}

/* A part that the compiler has split off, such as a cold one, begins with a frame already there. */
static struct state entry_state(const struct walk *walk)
{
    const struct cfi_row *row = cfi_row_at(walk->function->module, walk->function->start);
    bool is_empty = !row || (row->cfa.kind == RULE_REGISTER && row->cfa.source == walk->sp &&
                             row->cfa.offset == empty_size(walk->arch));
    return is_empty ? (struct state){ empty_size(walk->arch), .size_kind = SIZE_FIXED,
                                      .untouched = UINT16_MAX }
                    : (struct state){ .size_kind = SIZE_UNKNOWN };
}

static void keep_results(const struct walk *walk)
{
    /* A table can lead to any instruction, with whatever has been allocated by then. */
    bool all_vary = walk->at_switch.size_kind == SIZE_AT_LEAST;
    AUTO_ARRAY UT_array calls = ARRAY_OF(struct walked_call);
    for (size_t at = 0; at < walk->code.size; at++) {
        const struct state *state = &walk->states[at];
        struct walked_call call = { walk->code.address + at + state->length,
                                    all_vary ? SIZE_AT_LEAST : state->size_kind, state->frame_size,
                                    state->argument };
        if (state->is_call)
            utarray_push_back(&calls, &call);
    }
    struct walked_function *function = walk->function;
    function->calls = memo_keep_array(function->module, &calls, &function->call_count);
    function->exits = memo_keep_array(function->module, &walk->exits, &function->exit_count);
}

static void end_walk(struct walk *walk)
{
    free((void *)walk->code.bytes);
    free(walk->states);
    array_free(&walk->pending);
    array_free(&walk->exits);
}

/* Follows all that direct jumps reach from the entry. False if the code cannot be read. */
static bool begin_walk(struct walk *walk, struct view *view, struct walked_function *function)
{
    size_t size = (size_t)(function->end - function->start);
    uint8_t *bytes = xmalloc(size);
    const struct reg_layout *layout = reg_layout_baseline(view->arch);
    *walk = (struct walk){
        .arch = view->arch,
        .sp = layout->sp->dwarf,
        .fp = layout->fp->dwarf,
        .function = function,
        .code = { function->start, bytes, size, arch_trap_for(view->arch, function->is_thumb) },
        .states = xcalloc(size, sizeof *walk->states),
        .pending = ARRAY_OF(size_t),
        .exits = ARRAY_OF(uint64_t),
    };
    if (!view_read(view, function->start, bytes, size))
        return false;
    walk_from(walk, 0, entry_state(walk));
    return true;
}

struct walked_frame walk_to(struct view *view, struct walked_function function, uint64_t address)
{
    CLEANUP(end_walk) struct walk walk;
    struct walked_frame frame = { 0 };
    if (!begin_walk(&walk, view, &function) || walk.at_switch.size_kind == SIZE_AT_LEAST)
        return frame;
    size_t offset = (size_t)(address - function.start), at = offset;
    while (at > 0 && !walk.states[at].size_kind)
        at--;
    const struct state *state = &walk.states[at];
    if (state->size_kind != SIZE_FIXED || offset - at >= MAX(state->length, 1U))
        return frame;
    frame = (struct walked_frame){ state->frame_size, .untouched = state->untouched };
    for (unsigned i = 0; i < WALK_REGISTER_COUNT; i++)
        frame.depths[i] =
            state->pushed >> i & 1 && walk.depths[i] <= frame.size ? walk.depths[i] : 0;
    return frame;
}

/* Only a symbol tells ARM from Thumb. */
static struct walked_function find_bounds(const struct arch *arch, struct module *module,
                                          uint64_t address)
{
    struct cfi_entry entry;
    if (!arch->has_thumb_bit && cfi_find_entry(module, address, &entry))
        return (struct walked_function){ module, entry.start, .end = entry.end };
    const struct symbol *symbol = symbol_at(module, address);
    if (!symbol)
        return (struct walked_function){ 0 };
    return (struct walked_function){ module, symbol->address, symbol->address + symbol->size,
                                     .is_thumb = symbol->is_thumb };
}

const struct walked_function *walk_function(struct modules *modules, uint64_t address)
{
    static const struct memo_kind kind = { sizeof(struct walked_function) };
    struct view *view = modules_view(modules);
    struct module *module = modules_find(modules, address);
    if (!view || !module)
        return NULL;
    struct walked_function bounds = find_bounds(view->arch, module, address);
    if (bounds.end <= bounds.start || bounds.end - bounds.start > WALK_MAX_FUNCTION_SIZE)
        return NULL;
    bool is_new;
    struct walked_function *function = memo_record(module, &kind, bounds.start, &is_new);
    CLEANUP(end_walk) struct walk walk = { 0 };
    if (is_new && begin_walk(&walk, view, &bounds)) {
        walk_gaps(&walk);
        keep_results(&walk);
        *function = bounds;
    }
    return function->module ? function : NULL;
}

const struct walked_call *walked_call_at(const struct walked_function *function, uint64_t return_pc)
{
    for (size_t i = 0; function && i < function->call_count; i++) {
        if (function->calls[i].return_pc == return_pc)
            return &function->calls[i];
    }
    return NULL;
}
