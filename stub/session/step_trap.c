#include "stub/session/step_trap.h"

#include "base/alloc.h"
#include "stub/session/step_frames.h"

void step_trap_aim(struct step_trap *trap, struct frame *frame)
{
    trap->floor = frame->stack_floor;
    trap->pc = frame->pc;
    trap->cfa = frame_cfa_bound(frame);
    trap->function = machine_function_of(frame);
}

struct frame *step_trap_find_frame(const struct step_trap *trap, struct frame *frame)
{
    while (frame && frame_cfa_bound(frame) < trap->cfa)
        frame = frame_returns_to(frame);
    bool is_it = frame && frame_cfa_bound(frame) == trap->cfa &&
                 machine_function_of(frame) == trap->function;
    return is_it ? frame : NULL;
}

struct error *line_fence_put(struct line_fence *fence, struct step_trap model, struct frame *frame,
                             const UT_array *exits)
{
    step_trap_aim(&model, frame);
    fence->traps = xcalloc(utarray_len(exits) + 1, sizeof *fence->traps);
    fence->traps[0] = model;
    ARRAY_EACH(const uint64_t, address, exits) {
        struct step_trap *trap = &fence->traps[fence->count++];
        struct where_place place = where_place_at(frame->module, *address);
        *trap = model;
        struct error *error = hook_insert(&trap->hook, &place);
        if (error) {
            line_fence_remove(fence);
            return error;
        }
    }
    return NULL;
}

void line_fence_remove(struct line_fence *fence)
{
    while (fence->count > 0)
        hook_remove(&fence->traps[--fence->count].hook);
    free(TAKE(fence->traps));
}
