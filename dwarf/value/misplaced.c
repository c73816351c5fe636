#include "dwarf/value/misplaced.h"

#include <dwarf.h>

#include "dwarf/module/symbols.h"
#include "dwarf/source/prologue.h"
#include "dwarf/source/units.h"
#include "dwarf/unwind/cfi.h"
#include "dwarf/value/language.h"

enum {
    EPILOGUE_SIZE = 4 /* At most, from where the stack pointer takes over the CFA again. */
};

static bool has_cfa_in(const struct frame *frame, unsigned dwarf)
{
    for (unsigned back = 0; back <= EPILOGUE_SIZE; back += EPILOGUE_SIZE) {
        const struct cfi_row *row = cfi_row_at(frame->module, frame->lookup_pc - back);
        if (row && row->cfa.kind == RULE_REGISTER && row->cfa.source == dwarf)
            return true;
    }
    return false;
}

/* gcc 12's location lists for ARM have the right slots only in Thumb code that does without its
 * frame pointer. */
static bool gcc_misplaces_slots(const struct frame *frame, unsigned pointer)
{
    const struct symbol *symbol = symbol_at(frame->module, frame->lookup_pc);
    return !symbol || !symbol->is_thumb || has_cfa_in(frame, pointer);
}

/* One register, for one half of eight bytes. */
static bool is_lone_half(const struct expression *expression)
{
    unsigned registers = 0, halves = 0;
    struct operation operation;
    for (size_t at = 0; expression_next(expression, &at, &operation);) {
        if (operation.meaning == DW_OP_regx)
            registers++;
        else if (operation.meaning == DW_OP_piece && operation.operands[0] == HALF_REGISTER_SIZE)
            halves++;
        else
            return false;
    }
    return registers == 1 && (halves == 1 || halves == 2);
}

static bool is_ever_whole_in_memory(const struct location_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct expression *expression = &list->entries[i].expression;
        struct operation only;
        if (expression_only_operation(expression, &only) &&
            (only.meaning == DW_OP_bregx || only.meaning == DW_OP_fbreg))
            return true;
    }
    return false;
}

/* For 32 bits, LLVM 19 splits a 64-bit value that it stores in a variable, and describes each half
 * wherever that is computed. This can be after the next store, whose location it then replaces. */
static bool llvm_misorders_halves(const struct claim *claim)
{
    const struct expression *expression = claim->expression;
    return expression->from_llvm && expression->address_size == HALF_REGISTER_SIZE &&
           is_lone_half(expression) && is_ever_whole_in_memory(claim->variable->locations);
}

static bool is_in_own_frame(const struct expression *expression)
{
    struct operation only;
    return expression_only_operation(expression, &only) && only.meaning == DW_OP_fbreg &&
           (int64_t)only.operands[0] < 0;
}

/* A function without a prototype gets a float as a double. gcc describes that as if it were the
 * float, unless it has stored the converted one in the function's own frame. */
static bool gcc_describes_promoted_float(const struct claim *claim)
{
    const struct frame *frame = claim->frame;
    if (claim->variable->role != ROLE_ARGUMENT || frame->kind == FRAME_INLINE ||
        !frame->scope_count || !type_is_builtin(claim->variable->type, BUILTIN_FLOAT))
        return false;
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    return !die_flag(&function, DW_AT_prototyped) && language_of(&function) == LANGUAGE_C &&
           die_producer_has(&function, "GNU ") && !is_in_own_frame(claim->expression);
}

/* A list ends where a call destroys the register, but one location for all of a scope cannot. */
static bool gcc_overlooks_call(const struct claim *claim)
{
    unsigned dwarf;
    if (claim->frame->interrupted || claim->variable->locations->is_list ||
        claim->expression->from_llvm || !expression_names_register(claim->expression, &dwarf))
        return false;
    const struct reg *reg = reg_by_dwarf(claim->frame->stack->thread.registers->layout, dwarf);
    return reg && !reg->callee_saved;
}

/* Go goes on describing an argument x after it has copied that to where its local &x points. */
static bool go_has_moved_to_heap(const struct claim *claim)
{
    const struct frame *frame = claim->frame;
    const struct variable *variable = claim->variable;
    Dwarf_Die die = variable->die;
    if (variable->role != ROLE_ARGUMENT || !variable->name || !frame->scope_count ||
        die_language(&die) != DW_LANG_Go)
        return false;
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    uint64_t entry;
    if (die_entry_address(frame->module, &function, &entry) &&
        frame->lookup_pc <= prologue_end(frame->module, &function, entry))
        return false;
    DIE_EACH_CHILD(child, &function) {
        const char *name = dwarf_diename(&child);
        if (name && name[0] == '&' && strcmp(name + 1, variable->name) == 0)
            return true;
    }
    return false;
}

/* Whether the expression names one of `count` registers from `first` on. */
static bool names_any(const struct expression *expression, unsigned first, unsigned count)
{
    struct operation operation;
    for (size_t at = 0; count && expression_next(expression, &at, &operation);) {
        if ((operation.meaning == DW_OP_regx || operation.meaning == DW_OP_regval_type) &&
            operation.operands[0] - first < count)
            return true;
    }
    return false;
}

static bool gcc_names_x87_register(const struct claim *claim)
{
    const struct abi *abi = claim->frame->stack->view->arch->abi;
    return !claim->expression->from_llvm &&
           names_any(claim->expression, abi->first_x87_register, abi->x87_register_count);
}

static bool llvm_names_zero_register(const struct claim *claim)
{
    unsigned zero = claim->frame->stack->view->arch->llvm_zero_register;
    return zero && claim->expression->from_llvm && names_any(claim->expression, zero, 1);
}

static bool gcc_names_misplaced_slot(const struct claim *claim)
{
    unsigned pointer = claim->frame->stack->view->arch->gcc_faulty_frame_pointer;
    if (!pointer || !claim->variable->locations->is_list || claim->expression->from_llvm)
        return false;
    struct operation operation;
    for (size_t at = 0; expression_next(claim->expression, &at, &operation);) {
        if (operation.meaning == DW_OP_fbreg && (int64_t)operation.operands[0] < 0)
            return gcc_misplaces_slots(claim->frame, pointer);
    }
    return false;
}

static const struct {
    bool (*applies)(const struct claim *claim);
    const char *reason;
} faults[] = {
    { gcc_describes_promoted_float,
      "gcc confuses it with the double that a function without a prototype is passed" },
    { gcc_may_have_narrowed, "its register has changed, and may now hold only one of its fields" },
    { gcc_names_misplaced_slot, "gcc gives wrong stack slots for such optimised ARM code" },
    { gcc_names_x87_register, "gcc does not follow values as they move on the x87's stack" },
    { gcc_overlooks_call, "the compiler gives only a register that the call may have destroyed" },
    { go_has_moved_to_heap, "it has moved to the heap; its name with & before it points there" },
    { go_shifts_pieces, "Go does not say which of its fields is where" },
    { llvm_misorders_halves, "clang may give an outdated register for half of it" },
    { llvm_names_zero_register, "clang does not say whether it is zero or the stack pointer" },
};

const char *misplaced_because(const struct claim *claim)
{
    for (size_t i = 0; claim->frame && claim->frame->module && i < COUNT_OF(faults); i++) {
        if (faults[i].applies(claim))
            return faults[i].reason;
    }
    return NULL;
}
