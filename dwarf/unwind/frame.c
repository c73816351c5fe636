/* A frame's registers. */
#include "dwarf/unwind/cfi.h"
#include "dwarf/unwind/unwind.h"

const struct cfi_row *frame_cfi_row(const struct frame *frame)
{
    return frame->module ? cfi_row_at(frame->module, frame->lookup_pc) : NULL;
}

static bool find_whole_slot(const struct frame *frame, unsigned dwarf, struct register_slot *slot)
{
    *slot = (struct register_slot){ (uint16_t)dwarf, HOME_REGISTER, .at = dwarf };
    const struct recovered_register *recovered =
        frame->recovered_link.value && frame->recovered_link.dwarf == dwarf
            ? &frame->recovered_link
            : &frame->recovered_base;
    if (recovered->value && recovered->dwarf == dwarf) {
        *slot = (struct register_slot){ (uint16_t)dwarf, HOME_NONE, .at = recovered->value };
        return true;
    }
    if (!frame->registers)
        return true;
    if ((int64_t)dwarf == frame_layout(frame)->pc->dwarf) {
        *slot = (struct register_slot){ (uint16_t)dwarf, HOME_NONE, .at = frame->pc };
        return true;
    }
    for (size_t i = 0; i < frame->registers->count; i++) {
        if (frame->registers->slots[i].dwarf == dwarf) {
            *slot = frame->registers->slots[i];
            return true;
        }
    }
    return false;
}

/* A low half is given as the whole register, since gcc names a double by it too. */
bool frame_find_slot(const struct frame *frame, unsigned dwarf, struct register_slot *slot)
{
    const struct arch *arch = frame->stack->view->arch;
    unsigned whole = arch_whole_register(arch, dwarf);
    if (!find_whole_slot(frame, whole, slot))
        return false;
    if (!arch_is_high_half(arch, dwarf))
        return true;
    if (slot->home == HOME_MEMORY) {
        slot->size = HALF_REGISTER_SIZE;
        slot->at += HALF_REGISTER_SIZE;
        return true;
    }
    bool is_in_place = slot->home == HOME_REGISTER && slot->at == whole;
    slot->at = dwarf;
    return is_in_place;
}

/* CFI does not say how much of a register was saved: no ABI preserves more than eight bytes. */
static size_t saved_size(const struct stack *stack, struct register_slot slot)
{
    size_t word = stack->view->arch->address_size;
    if (slot.size || word == sizeof(uint64_t))
        return slot.size ? slot.size : word;
    const struct reg *reg = reg_by_dwarf(stack->thread.registers->layout, slot.dwarf);
    return reg ? MIN(reg->size, sizeof(uint64_t)) : word;
}

void slot_read(struct stack *stack, struct register_slot slot, struct frame_register *result)
{
    result->state = REGISTER_KNOWN;
    result->home = slot.home;
    result->number = slot.home == HOME_REGISTER ? (unsigned)slot.at : 0;
    result->address = slot.home == HOME_MEMORY ? slot.at : 0;
    switch (result->home) {
    case HOME_REGISTER:
        result->size = regfile_read_dwarf(stack->thread.registers, result->number, result->bytes);
        if (result->size == 0)
            result->state =
                stack->thread.registers->withheld ? REGISTER_WITHHELD : REGISTER_UNAVAILABLE;
        break;
    case HOME_MEMORY:
        result->size = saved_size(stack, slot);
        if (!view_read(stack->view, slot.at, result->bytes, result->size))
            result->state = REGISTER_UNREADABLE;
        break;
    case HOME_NONE:
        result->size = stack->view->arch->address_size;
        store_le(result->bytes, result->size, slot.at);
        break;
    }
}

void frame_read_register(struct frame *frame, unsigned dwarf, struct frame_register *result)
{
    struct register_slot slot;
    if (!frame_find_slot(frame, dwarf, &slot)) {
        *result = (struct frame_register){ .state = REGISTER_NOT_SAVED };
        return;
    }
    slot_read(frame->stack, slot, result);
    if (!frame->interrupted) /* A callee need not preserve the upper part of a vector register. */
        result->size = MIN(result->size, sizeof(uint64_t));
}

enum {
    MAX_PRESERVING_FRAMES = 64
};

void frame_read_preserved_register(struct frame *frame, unsigned dwarf,
                                   struct frame_register *result)
{
    const struct reg_layout *layout = frame_layout(frame);
    const struct reg *reg = reg_by_dwarf(layout, arch_whole_register(layout->arch, dwarf));
    struct register_slot slot;
    /* A function that has jumped away made no call that could preserve anything. */
    unsigned limit = frame_host(frame)->kind == FRAME_TAIL_CALL ? 1 : MAX_PRESERVING_FRAMES;
    for (unsigned i = 0; i < limit; i++) {
        if (frame_find_slot(frame, dwarf, &slot)) {
            slot_read(frame->stack, slot, result);
            return;
        }
        if (frame->interrupted || !reg || reg->callee_saved)
            break;
        frame = stack_frame(frame->stack, frame->level - 1);
    }
    *result = (struct frame_register){ .state = REGISTER_NOT_SAVED };
}

bool frame_get_register(struct frame *frame, unsigned dwarf, uint64_t *value)
{
    struct frame_register result;
    frame_read_register(frame, dwarf, &result);
    if (result.state != REGISTER_KNOWN)
        return false;
    *value = load_le(result.bytes, MIN(result.size, frame->stack->view->arch->address_size));
    return true;
}
