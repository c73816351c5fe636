/* Unwinding a signal trampoline by the context that the kernel put on the stack. This needs no
 * CFI, which musl and AArch64's vdso lack, and finds the vector registers, which glibc's leaves
 * out. */
#include <string.h>

#include "arch/window.h"
#include "base/alloc.h"
#include "dwarf/module/patches.h"
#include "dwarf/unwind/cfi.h"
#include "dwarf/unwind/unwind.h"

static bool code_matches(struct view *view, uint64_t address, const struct signal_frame *kind)
{
    uint8_t code[sizeof kind->code];
    return view_read(view, address, code, kind->code_size) &&
           memcmp(code, kind->code, kind->code_size) == 0;
}

static const struct signal_frame *find_trampoline(struct view *view, uint64_t address,
                                                  bool may_have_begun)
{
    for (size_t i = 0; i < view->arch->signal_frame_count; i++) {
        const struct signal_frame *kind = &view->arch->signal_frames[i];
        if (code_matches(view, address, kind) ||
            (may_have_begun && code_matches(view, address - kind->second_instruction, kind)))
            return kind;
    }
    return NULL;
}

const struct signal_frame *signal_trampoline_at(struct view *view, uint64_t address)
{
    return find_trampoline(view, address, false);
}

static void add_vectors(struct view *view, const struct signal_frame *kind, uint64_t sp,
                        struct unwind_step *step)
{
    uint64_t base = sp;
    if (kind->vectors.pointer_offset &&
        (!view_read_word(view, sp + kind->vectors.pointer_offset, &base) || base == 0))
        return;
    for (uint16_t i = 0; i < kind->vectors.count; i++) {
        step_set_slot(step,
                      (struct register_slot){
                          .dwarf = (uint16_t)(kind->vectors.first_dwarf + i),
                          .home = HOME_MEMORY,
                          .size = kind->vectors.size,
                          .at = base + kind->vectors.offset + (uint64_t)i * kind->vectors.size,
                      });
    }
}

static bool interrupted_thumb(struct view *view, const struct signal_frame *kind, uint64_t sp)
{
    uint64_t offset =
        kind->registers_offset + (uint64_t)kind->register_count * view->arch->address_size;
    uint64_t status;
    return kind->thumb_flag && view_read_word(view, sp + offset, &status) &&
           status & kind->thumb_flag;
}

/* The signal may have come in code of dwstub's own. */
static void undo_patches(struct frame *callee, struct unwind_step *step)
{
    const struct reg_layout *layout = frame_layout(callee);
    struct view *view = callee->stack->view;
    if (!window_reach(view->arch))
        return;
    CLEANUP(regfile_free)
    struct regfile registers = { layout,
                                 { xcalloc(1, layout->regsets[REGSET_GENERAL].size) },
                                 .loaded = 1U << REGSET_GENERAL };
    for (size_t i = 0; i < step->slot_count; i++) {
        uint64_t saved;
        if (!view_read_word(view, step->slots[i].at, &saved))
            return;
        regfile_set(&registers, reg_by_dwarf(layout, step->slots[i].dwarf), saved);
    }
    regfile_set(&registers, layout->pc, step->pc);
    if (!modules_undo_patches(callee->stack->modules, &registers))
        return;
    regfile_get(&registers, layout->pc, &step->pc);
    regfile_get(&registers, layout->sp, &step->cfa);
    for (size_t i = 0; i < step->slot_count; i++) {
        struct register_slot *slot = &step->slots[i];
        slot->home = HOME_NONE;
        regfile_get(&registers, reg_by_dwarf(layout, slot->dwarf), &slot->at);
    }
}

enum step_result unwind_by_signal_context(struct frame *callee, struct unwind_step *step)
{
    const struct cfi_row *row = frame_cfi_row(callee);
    if (row && !row->is_signal_frame && module_bias(callee->module) + row->end > callee->pc)
        return STEP_NOT_APPLICABLE;
    struct view *view = callee->stack->view;
    const struct signal_frame *kind = find_trampoline(view, callee->pc, callee->interrupted);
    int16_t sp_dwarf = frame_layout(callee)->sp->dwarf;
    uint64_t sp;
    if (!kind || !frame_get_register(callee, (unsigned)sp_dwarf, &sp))
        return STEP_NOT_APPLICABLE;

    step->method = UNWOUND_BY_SIGNAL_CONTEXT;
    step->from_signal = true;
    for (size_t i = 0; i < kind->register_count; i++) {
        uint64_t address = sp + kind->registers_offset + i * view->arch->address_size;
        uint64_t *wanted = i == kind->pc_index              ? &step->pc
                           : kind->registers[i] == sp_dwarf ? &step->cfa
                                                            : NULL;
        if (wanted && !view_read_word(view, address, wanted))
            return step_end(step, END_UNREADABLE_MEMORY, address,
                            "the signal's context cannot be read");
        if (kind->registers[i] != NO_DWARF_NUMBER)
            step_set_slot(step, (struct register_slot){ .dwarf = (uint16_t)kind->registers[i],
                                                        .home = HOME_MEMORY,
                                                        .at = address });
    }
    step->pc |= interrupted_thumb(view, kind, sp); /* As a return address would have it. */
    undo_patches(callee, step);
    step->has_cfa = true;
    step->stack_floor = step->cfa;
    add_vectors(view, kind, sp, step);
    return STEP_DONE;
}
