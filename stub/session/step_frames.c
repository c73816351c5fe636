#include "stub/session/step_frames.h"

#include "base/alloc.h"
#include "dwarf/module/plt.h"
#include "dwarf/source/prologue.h"
#include "dwarf/source/units.h"
#include "dwarf/where/where.h"

bool frame_has_lines(const struct frame *frame)
{
    struct line_row row;
    return frame->module && line_at(frame->module, frame->lookup_pc, &row);
}

uint64_t machine_function_of(struct frame *frame)
{
    const struct frame *host = frame_host(frame);
    if (host->scope_count)
        return (uintptr_t)host->scopes[host->scope_count - 1].addr;
    return host->module ? (uintptr_t)symbol_at(host->module, host->lookup_pc) : 0;
}

uint64_t frame_body_start(struct frame *frame)
{
    if (!frame->scope_count)
        return frame->pc;
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    uint64_t entry;
    if (!die_entry_address(frame->module, &function, &entry) || entry != frame->pc)
        return frame->pc;
    return prologue_end(frame->module, &function, entry);
}

struct frame *frame_returns_to(struct frame *frame)
{
    while (frame && (frame = frame_outer(frame_host(frame)))) {
        if (frame_host(frame)->kind == FRAME_NORMAL)
            break;
    }
    return frame;
}

struct frame *own_frame_from(const struct foreign_code *foreign, struct frame *frame)
{
    while (frame && (frame_is_foreign(foreign, frame) || !frame_has_lines(frame)))
        frame = frame->kind == FRAME_INLINE ? frame_outer(frame) : frame_returns_to(frame);
    return frame;
}

uint64_t frame_cfa_bound(const struct frame *frame)
{
    return frame->has_cfa ? frame->cfa : frame->stack_floor;
}

bool machine_frame_is_new(struct frame *frame, uint64_t caller_cfa)
{
    const struct frame *caller = frame_returns_to(frame);
    return caller && frame_cfa_bound(caller) == caller_cfa;
}

struct frame *frame_under_handler(struct stack *stack)
{
    struct frame *handler = stack_frame(stack, 0);
    struct frame *trampoline = handler ? frame_outer(frame_host(handler)) : NULL;
    return trampoline && trampoline->kind == FRAME_SIGNAL ? frame_outer(trampoline) : NULL;
}

bool is_in_plt(struct module *module, uint64_t address)
{
    return module && span_holds(plt_around(module, address), address);
}
