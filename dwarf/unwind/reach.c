#include "dwarf/unwind/reach.h"

enum {
    MAX_TARGETS = 64
};

/* The addresses that a call leads to without a further call. */
struct targets {
    uint64_t addresses[MAX_TARGETS];
    size_t count;
    bool is_incomplete;
};

uint64_t stub_slot_at(struct view *view, uint64_t address)
{
    uint8_t bytes[STUB_MAX_SIZE];
    struct code code = { .address = arch_code_address(view->arch, address), .bytes = bytes };
    code.size = view->read(view, code.address, bytes, sizeof bytes);
    return view->arch->stub_slot ? view->arch->stub_slot(&code) : 0;
}

static void add_target(struct targets *targets, uint64_t address)
{
    for (size_t i = 0; i < targets->count; i++) {
        if (targets->addresses[i] == address)
            return;
    }
    if (targets->count < MAX_TARGETS)
        targets->addresses[targets->count++] = address;
    else
        targets->is_incomplete = true;
}

static void add_successors(struct targets *targets, struct modules *modules, uint64_t address)
{
    struct view *view = modules_view(modules);
    uint64_t slot = stub_slot_at(view, address), bound;
    if (slot && view_read_word(view, slot, &bound)) {
        add_target(targets, bound);
        return;
    }
    const struct walked_function *function = walk_function(modules, address);
    targets->is_incomplete |= !function || function->jumps_through_pointer;
    for (size_t i = 0; function && i < function->exit_count; i++)
        add_target(targets, function->exits[i]);
}

enum reach reach_from(struct modules *modules, uint64_t target,
                      const struct walked_function *function)
{
    if (!function)
        return REACH_PERHAPS;
    struct targets targets = { { target }, .count = 1 };
    for (size_t i = 0; i < targets.count; i++) {
        uint64_t address = arch_code_address(modules_view(modules)->arch, targets.addresses[i]);
        if (address >= function->start && address < function->end)
            return REACH_DIRECTLY;
        add_successors(&targets, modules, address);
    }
    return targets.is_incomplete ? REACH_PERHAPS : REACH_NEVER;
}

uint64_t direct_call_target(struct modules *modules, uint64_t return_address)
{
    struct view *view = modules_view(modules);
    uint64_t end = arch_code_address(view->arch, return_address);
    uint8_t bytes[CALL_MAX_SIZE];
    struct code code = { end - view->arch->direct_call_size, bytes, view->arch->direct_call_size,
                         arch_trap_for(view->arch, end != return_address) };
    if (!modules_is_code(modules, code.address) || !view_read(view, code.address, bytes, code.size))
        return 0;
    struct frame_effect effect = view->arch->frame_effect(&code);
    bool is_direct = effect.kind == EFFECT_CALL && effect.size == code.size &&
                     modules_is_code(modules, effect.target);
    return is_direct ? effect.target : 0;
}
