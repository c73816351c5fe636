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
static bool llvm_misorders_halves(const struct expression *expression,
                                  const struct location_list *list)
{
    return expression->from_llvm && expression->address_size == HALF_REGISTER_SIZE &&
           is_lone_half(expression) && is_ever_whole_in_memory(list);
}

static bool is_in_own_frame(const struct expression *expression)
{
    struct operation only;
    return expression_only_operation(expression, &only) && only.meaning == DW_OP_fbreg &&
           (int64_t)only.operands[0] < 0;
}

/* A function without a prototype gets a float as a double. gcc describes that as if it were the
 * float, unless it has stored the converted one in the function's own frame. */
static bool gcc_describes_promoted_float(const struct frame *frame, const struct variable *variable,
                                         const struct expression *expression)
{
    if (variable->role != ROLE_ARGUMENT || frame->kind == FRAME_INLINE || !frame->scope_count ||
        !type_is_builtin(variable->type, BUILTIN_FLOAT))
        return false;
    Dwarf_Die function = frame->scopes[frame->scope_count - 1];
    return !die_flag(&function, DW_AT_prototyped) && language_of(&function) == LANGUAGE_C &&
           die_producer_has(&function, "GNU ") && !is_in_own_frame(expression);
}

/* A list ends where a call destroys the register, but one location for all of a scope cannot. */
static bool gcc_overlooks_call(const struct frame *frame, const struct variable *variable,
                               const struct expression *expression)
{
    unsigned dwarf;
    if (frame->interrupted || variable->locations->is_list || expression->from_llvm ||
        !expression_names_register(expression, &dwarf))
        return false;
    const struct reg *reg = reg_by_dwarf(frame->stack->thread.registers->layout, dwarf);
    return reg && !reg->callee_saved;
}

/* Go goes on describing an argument x after it has copied that to where its local &x points. */
static bool go_has_moved_to_heap(struct frame *frame, const struct variable *variable)
{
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

const char *misplaced_because(struct frame *frame, const struct variable *variable,
                              const struct expression *expression)
{
    const struct location_list *list = variable->locations;
    if (!frame || !frame->module)
        return NULL;
    if (go_shifts_pieces(variable, expression))
        return "Go does not say which of its fields is where";
    if (gcc_describes_promoted_float(frame, variable, expression))
        return "gcc confuses it with the double that a function without a prototype is passed";
    if (gcc_may_have_narrowed(frame, variable, expression))
        return "its register has changed, and may now hold only one of its fields";
    if (go_has_moved_to_heap(frame, variable))
        return "it has moved to the heap; its name with & before it points there";
    if (gcc_overlooks_call(frame, variable, expression))
        return "the compiler gives only a register that the call may have destroyed";
    if (llvm_misorders_halves(expression, list))
        return "clang may give an outdated register for half of it";
    const struct arch *arch = frame->stack->view->arch;
    unsigned zero = expression->from_llvm ? arch->llvm_zero_register : 0;
    unsigned pointer = list->is_list && !expression->from_llvm ? arch->gcc_faulty_frame_pointer : 0;
    struct operation operation;
    for (size_t at = 0; expression_next(expression, &at, &operation);) {
        bool names_register =
            operation.meaning == DW_OP_regx || operation.meaning == DW_OP_regval_type;
        if (names_register && !expression->from_llvm &&
            abi_is_x87_register(arch->abi, (unsigned)operation.operands[0]))
            return "gcc does not follow values as they move on the x87's stack";
        if (zero && operation.meaning == DW_OP_regx && operation.operands[0] == zero)
            return "clang does not say whether it is zero or the stack pointer";
        if (pointer && operation.meaning == DW_OP_fbreg && (int64_t)operation.operands[0] < 0 &&
            gcc_misplaces_slots(frame, pointer))
            return "gcc gives wrong stack slots for such optimised ARM code";
    }
    return NULL;
}
