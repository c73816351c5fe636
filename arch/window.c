#include "arch/window.h"

bool window_jumps(const struct arch *arch, const struct window *window, uint64_t target,
                  struct jump_bytes *first, struct jump_bytes *at_hop)
{
    const struct window_arch *windows = arch->windows;
    if (!windows)
        return false;
    *first = (struct jump_bytes){ window->address, .size = windows->jump_size };
    *at_hop = (struct jump_bytes){ 0 };
    if (!window->hop)
        return windows->aim(first, target);
    first->size = windows->short_jump_size;
    *at_hop = (struct jump_bytes){ window->hop, .size = windows->jump_size };
    return windows->aim(first, window->hop) && windows->aim(at_hop, target);
}

uint64_t window_reach(const struct arch *arch)
{
    return arch->windows ? arch->windows->reach : 0;
}

bool window_move(const struct arch *arch, const struct code *code, uint64_t address,
                 struct moved *moved)
{
    return arch->windows && arch->windows->move(code, address, moved);
}
