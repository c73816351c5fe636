/* The variable is evaluated as usual, so that every rule on when a location can be trusted has its
 * say. Its expression then only has to tell which register the result depends on. */
#include "dwarf/value/anchor.h"

#include <dwarf.h>

#include "dwarf/machine/loclist.h"
#include "dwarf/unwind/cfi.h"
#include "dwarf/value/activation.h"

/* Zeroed unless the expression is one operation. */
static struct operation only_operation(const struct expression *expression)
{
    struct operation operation;
    size_t end = 0;
    bool is_alone = expression_next(expression, &end, &operation) && end == expression->size;
    return is_alone ? operation : (struct operation){ 0 };
}

/* The DWARF number of the one register that an address is a fixed distance from. */
static bool base_register(struct frame *frame, struct operation operation, uint64_t *dwarf)
{
    const struct location_list *bases = frame_base_of(frame_host(frame));
    if (operation.meaning == DW_OP_fbreg && bases)
        operation = only_operation(location_list_at(bases, frame->lookup_pc, false));
    *dwarf = operation.operands[0];
    if (operation.meaning != DW_OP_call_frame_cfa)
        return operation.meaning == DW_OP_regx || operation.meaning == DW_OP_bregx;
    const struct cfi_row *row = cfi_row_at(frame->module, frame->lookup_pc);
    *dwarf = row ? row->cfa.source : 0;
    return row && !row->is_damaged && row->cfa.kind == RULE_REGISTER;
}

struct anchor variable_anchor(struct evaluator *evaluator, const struct variable *variable,
                              struct frame *frame)
{
    static const struct anchor none = { .kind = ANCHOR_NONE };
    const struct value *value = variable_value(evaluator, variable, frame);
    const struct piece *piece = value->location.pieces;
    if (value->state != VALUE_OK || value->undeclared || value->location.count != 1 ||
        !variable->locations || variable->type->is_dynamic)
        return none;
    struct context context = context_new(evaluator, variable->module, frame);
    struct operation operation = only_operation(context_expression(&context, variable));
    if (operation.meaning == DW_OP_addr || operation.meaning == DW_OP_addrx)
        return (struct anchor){ ANCHOR_IN_MEMORY, .offset = piece->address };

    struct regfile *registers = frame->stack->thread.registers;
    uint64_t dwarf, base;
    const struct reg *reg = frame->module == variable->module &&
                                    base_register(frame, operation, &dwarf) && dwarf <= INT16_MAX
                                ? reg_by_dwarf(registers->layout, (unsigned)dwarf)
                                : NULL;
    if (!reg || reg->regset != REGSET_GENERAL || !regfile_get(registers, reg, &base))
        return none;
    if (piece->kind == PIECE_MEMORY)
        return (struct anchor){ ANCHOR_IN_MEMORY, reg, piece->address - base };
    bool is_whole = operation.meaning == DW_OP_regx && value->type->size <= reg->size;
    return is_whole ? (struct anchor){ ANCHOR_IN_REGISTER, .reg = reg } : none;
}
