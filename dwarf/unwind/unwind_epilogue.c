/* Unwinding code that has no unwind information by reading on from its PC to a return, and doing
 * to the registers what the instructions on the way would do. This is right in a prologue or an
 * epilogue, where the frame pointer is the caller's, and for code that keeps none, such as musl. */
#include "dwarf/module/symbols.h"
#include "dwarf/unwind/unwind.h"

enum {
    MAX_INSTRUCTIONS = 2000,
    MAX_BRANCHES = 128,
    MAX_PUSHES = 8,
    REGISTER_COUNT = 16,
    CODE_WINDOW_SIZE = 256,
};

struct tracked {
    bool is_known;
    struct register_slot slot;
};

/* One way through the code. */
struct path {
    uint64_t pc;
    struct tracked registers[REGISTER_COUNT];
    struct push {
        uint64_t address;
        struct tracked value;
    } pushes[MAX_PUSHES]; /* They have not happened yet, so memory does not have them. */
    size_t push_count;
    uint64_t call_sp; /* The stack pointer at the last call, or 0. */
    bool has_popped;  /* Then a computed jump is a tail call, and no switch. */
    bool in_function; /* It has not jumped out of the symbol that it began in. */
};

struct search {
    struct frame *frame;
    const struct symbol *function; /* May be NULL. */
    unsigned sp, fp, word;
    UT_array pending; /* struct path */
    uint64_t targets[MAX_BRANCHES];
    size_t target_count, instruction_count;

    uint8_t window[CODE_WINDOW_SIZE];
    uint64_t window_start;
    size_t window_size;
};

static struct frame_effect effect_at(struct search *search, uint64_t pc)
{
    struct view *view = search->frame->stack->view;
    uint64_t inside = pc - search->window_start;
    if (inside >= search->window_size || search->window_size - inside < INSTRUCTION_MAX_SIZE) {
        inside = 0;
        search->window_start = pc;
        search->window_size = view->read(view, pc, search->window, sizeof search->window);
    }
    return view->arch->frame_effect(&(struct code){
        .address = pc, .bytes = search->window + inside, .size = search->window_size - inside });
}

static bool get(const struct search *search, const struct path *path, unsigned dwarf,
                uint64_t *value)
{
    struct frame_register result;
    if (!path->registers[dwarf].is_known)
        return false;
    slot_read(search->frame->stack, path->registers[dwarf].slot, &result);
    *value = load_le(result.bytes, search->word);
    return result.state == REGISTER_KNOWN;
}

static void assign(const struct search *search, struct path *path, unsigned dwarf, unsigned source,
                   uint64_t offset)
{
    uint64_t value = 0;
    bool is_known = get(search, path, source, &value);
    path->registers[dwarf] =
        (struct tracked){ is_known,
                          { .home = HOME_NONE, .at = low_bits(value + offset, search->word * 8) } };
}

static struct tracked stack_word(const struct path *path, uint64_t address)
{
    for (size_t i = path->push_count; i-- > 0;) {
        if (path->pushes[i].address == address)
            return path->pushes[i].value;
    }
    return (struct tracked){ true, { .home = HOME_MEMORY, .at = address } };
}

static bool push(const struct search *search, struct path *path, int dwarf)
{
    struct push pushed = { .value = dwarf == NO_DWARF_NUMBER ? (struct tracked){ 0 }
                                                             : path->registers[dwarf] };
    assign(search, path, search->sp, search->sp, -(uint64_t)search->word);
    if (!get(search, path, search->sp, &pushed.address))
        return true;
    while (path->push_count && path->pushes[path->push_count - 1].address <= pushed.address)
        path->push_count--;
    if (path->push_count == MAX_PUSHES)
        return false;
    path->pushes[path->push_count++] = pushed;
    return true;
}

static void pop(const struct search *search, struct path *path, int dwarf)
{
    uint64_t sp;
    struct tracked value =
        get(search, path, search->sp, &sp) ? stack_word(path, sp) : (struct tracked){ 0 };
    assign(search, path, search->sp, search->sp, search->word);
    path->has_popped = true;
    if (dwarf != NO_DWARF_NUMBER)
        path->registers[dwarf] = value;
}

static void forget(struct path *path, uint64_t registers)
{
    for (unsigned dwarf = 0; dwarf < REGISTER_COUNT; dwarf++)
        path->registers[dwarf].is_known &= !(registers >> dwarf & 1);
}

static uint64_t destroyed_by_calls(const struct search *search)
{
    uint64_t kept = UINT64_C(1) << search->sp;
    ARRAY_EACH(const uint16_t, dwarf, stack_callee_saved(search->frame->stack))
        kept |= *dwarf < REGISTER_COUNT ? UINT64_C(1) << *dwarf : 0;
    return ~kept;
}

static bool is_in_function(const struct search *search, uint64_t pc)
{
    return search->function && pc - search->function->address < search->function->size;
}

/* Moves the path to `target`. False if another has been there already. */
static bool jump(struct search *search, struct path *path, uint64_t target)
{
    for (size_t i = 0; i < search->target_count; i++) {
        if (search->targets[i] == target)
            return false;
    }
    if (search->target_count == MAX_BRANCHES)
        return false;
    path->pc = search->targets[search->target_count++] = target;
    path->in_function = is_in_function(search, target);
    return true;
}

/* False where the path leads nowhere. */
static bool apply(struct search *search, struct path *path, const struct frame_effect *effect)
{
    path->pc += effect->size;
    switch (effect->kind) {
    case EFFECT_JUMP:
        return jump(search, path, effect->target);
    case EFFECT_BRANCH: {
        struct path taken = *path;
        if (jump(search, &taken, effect->target))
            utarray_push_back(&search->pending, &taken);
        return true;
    }
    case EFFECT_CALL:
        get(search, path, search->sp, &path->call_sp);
        forget(path, destroyed_by_calls(search));
        path->has_popped = false;
        return true;
    case EFFECT_PUSH:
        return push(search, path, effect->reg);
    case EFFECT_POP:
        pop(search, path, effect->reg);
        return true;
    case EFFECT_LEAVE:
        assign(search, path, search->sp, search->fp, 0);
        pop(search, path, (int)search->fp);
        return true;
    case EFFECT_ASSIGN:
        assign(search, path, (unsigned)effect->reg, (unsigned)effect->source, effect->offset);
        return true;
    case EFFECT_OTHER:
        forget(path, effect->written);
        return true;
    default:
        return false;
    }
}

static bool reaches_return(struct search *search, struct path *path)
{
    while (search->instruction_count++ < MAX_INSTRUCTIONS) {
        /* What follows a call that never returns is another function. */
        if (path->in_function && !is_in_function(search, path->pc))
            return false;
        struct frame_effect effect = effect_at(search, path->pc);
        if (effect.kind == EFFECT_RETURN ||
            (effect.kind == EFFECT_COMPUTED_JUMP && path->has_popped))
            return true;
        if (!apply(search, path, &effect))
            return false;
    }
    return false;
}

static enum unwound_by name_method(const struct search *search, const struct path *path,
                                   uint64_t sp)
{
    const struct tracked *restored = &path->registers[search->fp];
    uint64_t fp;
    if (frame_get_register(search->frame, search->fp, &fp) && restored->is_known &&
        restored->slot.home == HOME_MEMORY && restored->slot.at == fp)
        return UNWOUND_BY_FRAME_POINTER;
    return sp == search->frame->stack_floor ? UNWOUND_BY_LEAF : UNWOUND_BY_EPILOGUE;
}

static bool take_return(const struct search *search, struct path *path, struct unwind_step *step)
{
    /* A function that calls has a frame, if only to align the stack. So a path that returns without
     * raising the stack pointer has run on into the next function, with no symbol to stop it. */
    uint64_t sp;
    struct stack *stack = search->frame->stack;
    if (!get(search, path, search->sp, &sp) || sp <= path->call_sp ||
        sp < search->frame->stack_floor)
        return false;
    struct tracked top = stack_word(path, sp);
    if (top.slot.home != HOME_MEMORY || !view_read_word(stack->view, top.slot.at, &step->pc) ||
        !is_return_address(stack, step->pc))
        return false;

    step->method = name_method(search, path, sp);
    forget(path, destroyed_by_calls(search));
    for (unsigned dwarf = 0; dwarf < REGISTER_COUNT; dwarf++) {
        path->registers[dwarf].slot.dwarf = (uint16_t)dwarf;
        if (path->registers[dwarf].is_known)
            step_set_slot(step, path->registers[dwarf].slot);
    }
    step_set_cfa(step, search->frame, sp + search->word);
    return true;
}

enum step_result unwind_by_epilogue(struct frame *callee, struct unwind_step *step)
{
    const struct reg_layout *layout = frame_layout(callee);
    if (layout->arch->link_register_name || !modules_is_code(callee->stack->modules, callee->pc))
        return STEP_NOT_APPLICABLE;
    struct search search = {
        .frame = callee,
        .function = callee->module ? symbol_at(callee->module, callee->lookup_pc) : NULL,
        .sp = (unsigned)layout->sp->dwarf,
        .fp = (unsigned)layout->fp->dwarf,
        .word = layout->arch->address_size,
        .pending = ARRAY_OF(struct path),
    };
    struct path path = {
        .pc = callee->pc,
        .call_sp = callee->interrupted ? 0 : callee->stack_floor,
        .in_function = is_in_function(&search, callee->lookup_pc),
    };
    for (unsigned dwarf = 0; dwarf < REGISTER_COUNT; dwarf++)
        path.registers[dwarf].is_known =
            frame_find_slot(callee, dwarf, &path.registers[dwarf].slot);

    utarray_push_back(&search.pending, &path);
    bool found = false;
    while (!found && utarray_len(&search.pending)) {
        path = *ARRAY_AT(struct path, &search.pending, utarray_len(&search.pending) - 1);
        utarray_pop_back(&search.pending);
        found = reaches_return(&search, &path) && take_return(&search, &path, step);
    }
    array_free(&search.pending);
    return found ? STEP_DONE : STEP_NOT_APPLICABLE;
}
