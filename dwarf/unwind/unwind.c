/* Choosing a method for a step, and what the methods share. */
#include "dwarf/unwind/unwind.h"

#include <elf.h>
#include <string.h>

/* The surest first. */
static enum step_result (*const methods[])(struct frame *, struct unwind_step *) = {
    unwind_by_signal_context, /* Before CFI, which knows less of a signal's registers. */
    unwind_by_cfi,
    unwind_by_exidx,
    unwind_by_epilogue,
    unwind_by_prologue,
    unwind_by_leaf, /* Before the frame pointer, which a leaf leaves as its caller's. */
    unwind_by_frame_pointer,
};

void step_drop_slot(struct unwind_step *step, unsigned dwarf)
{
    for (size_t i = 0; i < step->slot_count; i++) {
        if (step->slots[i].dwarf == dwarf) {
            step->slots[i] = step->slots[--step->slot_count];
            return;
        }
    }
}

void step_set_slot(struct unwind_step *step, struct register_slot slot)
{
    step_drop_slot(step, slot.dwarf);
    if (step->slot_count < REGISTER_SLOTS_MAX)
        step->slots[step->slot_count++] = slot;
}

void step_inherit(struct unwind_step *step, struct frame *callee, unsigned dwarf, unsigned source)
{
    struct register_slot slot;
    if (frame_find_slot(callee, source, &slot)) {
        slot.dwarf = (uint16_t)dwarf;
        step_set_slot(step, slot);
    } else {
        step_drop_slot(step, dwarf);
    }
}

void step_inherit_callee_saved(struct unwind_step *step, struct frame *callee)
{
    step->slot_count = 0;
    ARRAY_EACH(const uint16_t, dwarf, stack_callee_saved(callee->stack)) {
        if (step->slot_count < REGISTER_SLOTS_MAX &&
            frame_find_slot(callee, *dwarf, &step->slots[step->slot_count]))
            step->slots[step->slot_count++].dwarf = *dwarf;
    }
}

void step_set_cfa(struct unwind_step *step, struct frame *callee, uint64_t cfa)
{
    const struct reg_layout *layout = frame_layout(callee);
    step->has_cfa = true;
    step->stack_floor = step->cfa = low_bits(cfa, layout->arch->address_size * 8U);
    step_set_slot(step,
                  (struct register_slot){ .dwarf = (uint16_t)layout->sp->dwarf, .at = step->cfa });
}

enum step_result step_end(struct unwind_step *step, enum end_reason reason, uint64_t address,
                          const char *detail)
{
    step->end = (struct stack_end){ reason, reason != END_OUTERMOST, address, detail };
    return STEP_END;
}

enum step_result step_return_through(struct unwind_step *step, struct frame *callee, unsigned dwarf)
{
    struct frame_register value;
    value.state = REGISTER_NOT_SAVED;
    for (size_t i = 0; i < step->slot_count; i++) {
        if (step->slots[i].dwarf == dwarf)
            slot_read(callee->stack, step->slots[i], &value);
    }
    if (value.state == REGISTER_UNREADABLE)
        return step_end(step, END_UNREADABLE_MEMORY, value.address,
                        "the return address cannot be read");
    if (value.state == REGISTER_WITHHELD)
        return step_end(step, END_LEFT_ASLEEP, callee->pc, NULL);
    if (value.state != REGISTER_KNOWN)
        return step_end(step, END_BAD_UNWIND_INFO, callee->pc, "the return address was not saved");
    step->pc = load_le(value.bytes, callee->stack->view->arch->address_size);
    /* Left in place, it would serve as the caller's own return address too. */
    if (!step->from_signal)
        step_drop_slot(step, dwarf);
    return STEP_DONE;
}

/* A signature takes the bits that addresses do not use, and the kernel puts the first stack, with
 * the bytes of AT_RANDOM, at the highest addresses. */
static unsigned address_width(const struct view *view)
{
    enum {
        USUAL_WIDTH = 48
    };
    uint64_t top = view_auxv_value(view, AT_RANDOM);
    return top ? 64 - (unsigned)__builtin_clzll(top) : USUAL_WIDTH;
}

/* Only a stop gives the mask of the signature's bits. Without one, as for a sleeper or a probe's
 * record, the width of addresses has to do. */
static uint64_t without_signature(const struct stack *stack, uint64_t address)
{
    struct regfile *registers = stack->thread.registers;
    if (registers->layout->cpu.has_pointer_authentication && !registers->withheld)
        return stack->view->arch->strip_return_address(registers, address);
    return modules_region_at(stack->modules, address)
               ? address
               : low_bits(address, address_width(stack->view));
}

uint64_t plain_code_address(const struct stack *stack, uint64_t address)
{
    const struct arch *arch = stack->view->arch;
    if (arch->strip_return_address)
        address = without_signature(stack, address);
    return arch_code_address(arch, address);
}

bool is_return_address(struct stack *stack, uint64_t address)
{
    const struct arch *arch = stack->view->arch;
    uint64_t plain = plain_code_address(stack, address);
    if (!modules_is_code(stack->modules, plain - 1) && !modules_is_code(stack->modules, plain))
        return false;
    /* Code that a core leaves out cannot be checked, and gets the benefit of the doubt. */
    uint8_t before[CALL_MAX_SIZE];
    return !arch->ends_in_call ||
           !view_read(stack->view, plain - sizeof before, before, sizeof before) ||
           arch->ends_in_call(before, address) || signal_trampoline_at(stack->view, plain);
}

/* Stacks grow down, so each caller lies above its callee: only a signal, or a program with several
 * stacks, leads elsewhere. */
static bool makes_progress(const struct frame *callee, const struct unwind_step *step)
{
    if (step->from_signal || step->stack_floor > callee->stack_floor)
        return true;
    const struct modules *modules = callee->stack->modules;
    if (step->stack_floor == callee->stack_floor)
        return callee->interrupted;
    return modules_region_at(modules, step->stack_floor) !=
           modules_region_at(modules, callee->stack_floor);
}

static enum step_result check_step(struct frame *callee, struct unwind_step *step)
{
    struct stack *stack = callee->stack;
    if (!makes_progress(callee, step)) {
        step->has_cfa = false;
        return step_end(step, END_REPEATED_FRAME, step->stack_floor,
                        "the caller's frame would lie inside this one: the stack is corrupt");
    }
    step->to_thumb = stack->view->arch->has_thumb_bit && step->pc & 1;
    step->pc = plain_code_address(stack, step->pc);
    if (step->from_signal || modules_is_code(stack->modules, step->pc - 1) ||
        modules_is_code(stack->modules, step->pc))
        return STEP_DONE;
    if (step->pc == 0 && stack->view->arch->link_register_name &&
        nothing_calls_from_above(stack, step->stack_floor))
        return step_end(step, END_OUTERMOST, 0, NULL); /* A thread starts with it cleared. */
    return step_end(step, END_UNMAPPED_PC, step->pc, "the return address is not in any code");
}

bool unwind_by_methods(struct frame *callee, struct unwind_step *step)
{
    enum step_result result = STEP_NOT_APPLICABLE;
    for (size_t i = 0; i < COUNT_OF(methods) && result == STEP_NOT_APPLICABLE; i++) {
        step->has_cfa = step->from_signal = false;
        step->slot_count = 0;
        result = methods[i](callee, step);
    }
    if (result == STEP_DONE)
        return check_step(callee, step) == STEP_DONE;
    if (result == STEP_END)
        return false;
    step->has_cfa = false;
    if (!modules_is_code(callee->stack->modules, callee->lookup_pc))
        step_end(step, END_UNMAPPED_PC, callee->pc, "this frame is not in any code");
    else if (callee->module && !module_elf(callee->module))
        step_end(step, END_NO_UNWIND_INFO, callee->pc, "the file of this code is missing");
    else
        step_end(step, END_NO_UNWIND_INFO, callee->pc, NULL);
    return false;
}

bool unwind_step(struct frame *callee, struct unwind_step *step)
{
    return (callee->stack->thread.registers->withheld ? unwind_sleeper : unwind_by_methods)(callee,
                                                                                            step);
}

struct frame step_caller(const struct unwind_step *step, const struct frame *callee,
                         const struct register_slots *registers)
{
    uint64_t lookup_pc = step->from_signal ? step->pc : step->pc - 1;
    return (struct frame){
        .stack = callee->stack,
        .module = modules_find(callee->stack->modules, lookup_pc),
        .unwound_by = step->method,
        .interrupted = step->from_signal,
        .is_thumb = step->to_thumb,
        .pc = step->pc,
        .lookup_pc = lookup_pc,
        .registers = registers,
        .stack_floor = step->stack_floor,
    };
}
