#include "dwarf/value/activation.h"

#include "dwarf/machine/loclist.h"
#include "dwarf/module/memo.h"
#include "dwarf/source/die.h"
#include "dwarf/source/prologue.h"
#include "dwarf/source/units.h"
#include "dwarf/value/entry.h"
#include "dwarf/value/slot.h"

/* gcc ends a location in a register one byte before the end of a call that destroys it, so one that
 * goes on is in a register that the callee is known to leave alone. clang makes no such promise. */
static bool outlives_call(const struct call_site *site)
{
    return site->is_direct && !site->is_tail_call && site->from_gcc;
}

void activation_read_register(struct context *context, unsigned dwarf,
                              struct frame_register *result)
{
    struct frame *frame = context->frame;
    frame_read_register(frame, dwarf, result);
    if (result->state != REGISTER_NOT_SAVED || frame->interrupted)
        return;
    const struct call_site *site = call_site_at(frame->stack->modules, frame->pc);
    if (site && outlives_call(site))
        frame_read_preserved_register(frame, dwarf, result);
    else if (site && !context->is_in_call_site)
        entry_read_passed_register(context, site, dwarf, result);
}

/* The machine frame, if it still has its part of the stack. */
static struct frame *stacked_frame(struct context *context, struct evaluation *evaluation)
{
    struct frame *frame = context->frame ? frame_host(context->frame) : NULL;
    if (!frame || frame->module != context->module)
        evaluation_fail(evaluation, VALUE_ERROR, "it exists only in a frame of its function");
    else if (frame->kind == FRAME_TAIL_CALL)
        evaluation_fail(evaluation, VALUE_NOT_SAVED, "a tail call has reused its stack frame");
    else
        return frame;
    return NULL;
}

bool activation_cfa(struct context *context, struct evaluation *evaluation, uint64_t *cfa)
{
    struct frame *frame = stacked_frame(context, evaluation);
    if (!frame)
        return false;
    *cfa = frame->cfa;
    if (!frame->has_cfa && frame->stack->end.reason == END_LEFT_ASLEEP)
        return evaluation_fail(evaluation, VALUE_NOT_SAVED, "%s", withheld_reason);
    return frame->has_cfa ||
           evaluation_fail(evaluation, VALUE_UNREADABLE, "its stack frame cannot be found");
}

static bool is_before(struct frame *frame,
                      uint64_t (*place)(struct module *, Dwarf_Die *, uint64_t))
{
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    uint64_t entry;
    return die_entry_address(frame->module, &function, &entry) && frame->pc >= entry &&
           frame->pc < place(frame->module, &function, entry);
}

static bool in_epilogue(struct frame *frame)
{
    struct line_row row;
    return line_at(frame->module, frame->pc, &row) && row.epilogue_begin && frame->pc > row.address;
}

/* clang names one register as the frame base of a whole function, although it holds that address
 * only between the prologue and the epilogue. */
static bool register_holds_base(struct frame *frame, uint64_t base)
{
    return !frame->interrupted || ((!frame->has_cfa || base <= frame->cfa) &&
                                   !is_before(frame, prologue_end) && !in_epilogue(frame));
}

bool activation_has_moved_stack(struct context *context, const struct expression *expression,
                                bool from_list)
{
    struct frame *frame = context->frame;
    if (!expression->from_llvm || !frame || !frame->interrupted || !frame->module)
        return false;
    const struct reg_layout *layout = frame->stack->thread.registers->layout;
    struct operation operation;
    for (size_t offset = 0; expression_next(expression, &offset, &operation);) {
        int64_t dwarf = (int64_t)operation.operands[0];
        if (operation.meaning == DW_OP_bregx &&
            (dwarf == layout->sp->dwarf || dwarf == layout->fp->dwarf))
            return in_epilogue(frame) ||
                   (!from_list && frame->scope_count > 0 && is_before(frame, prologue_end));
    }
    return false;
}

const struct location_list *frame_base_of(struct frame *frame)
{
    static const struct memo_kind kind = { sizeof(struct location_list *) };
    if (frame->scope_count == 0)
        return NULL;
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    Dwarf_Attribute attribute;
    bool is_new;
    const struct location_list **list =
        memo_record(frame->module, &kind, (uintptr_t)function.addr, &is_new);
    if (is_new && dwarf_attr(&function, DW_AT_frame_base, &attribute))
        *list = location_list_of(frame->module, &attribute);
    return *list;
}

bool activation_frame_base(struct context *context, struct evaluation *evaluation, uint64_t *base)
{
    struct frame *frame = stacked_frame(context, evaluation);
    if (!frame)
        return false;
    const struct location_list *list = frame_base_of(frame);
    const struct expression *expression =
        list ? location_list_at(list, frame->lookup_pc, false) : NULL;
    if (!expression || expression->size == 0)
        return evaluation_fail(evaluation, VALUE_OPTIMIZED_OUT, "its function has no frame base");
    struct cell result;
    unsigned dwarf;
    if (!machine_compute(&context->host, evaluation, expression, NULL, &result))
        return false;
    *base = (uint64_t)result.bits;
    if (!list->is_list && expression_names_register(expression, &dwarf) &&
        !register_holds_base(frame, *base))
        return evaluation_fail(evaluation, VALUE_OPTIMIZED_OUT,
                               "its stack frame is being set up or taken down");
    return true;
}

static bool has_memory_below(const struct location *location, uint64_t limit)
{
    for (size_t i = 0; i < location->count; i++) {
        if (location->pieces[i].kind == PIECE_MEMORY && location->pieces[i].address < limit)
            return true;
    }
    return false;
}

/* A sanitizer keeps variables in a frame of its own, and its address in a slot. */
static bool is_in_second_frame(const struct expression *expression)
{
    struct operation slot, load, offset;
    size_t at = 0;
    return expression->from_llvm && expression_next(expression, &at, &slot) &&
           slot.meaning == DW_OP_bregx && expression_next(expression, &at, &load) &&
           load.meaning == DW_OP_deref && expression_next(expression, &at, &offset) &&
           (offset.meaning == DW_OP_plus_uconst || offset.meaning == DW_OP_constu);
}

bool activation_awaits_prologue(struct context *context, const struct variable *argument,
                                const struct location *location)
{
    struct frame *frame = context->frame;
    if (!frame || !frame->interrupted || frame->kind != FRAME_NORMAL || !frame->scope_count ||
        !frame->has_cfa)
        return false;
    const struct location_list *list = argument->locations;
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    if (!list->is_list && is_in_second_frame(&list->otherwise))
        return die_is_optimized(&function) || is_before(frame, prologue_arguments_stored);
    if (!has_memory_below(location, frame->cfa))
        return has_memory_below(location, UINT64_MAX) &&
               prologue_may_store_above_frame(frame->module, &function) &&
               is_before(frame, prologue_arguments_stored);
    return is_before(frame, prologue_arguments_stored) ||
           (!list->is_list && location->count == 1 &&
            slot_awaits_store(frame, argument, location->pieces[0].address));
}
