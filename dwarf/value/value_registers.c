/* Values that are in registers by the ABI or by the user's word, not by a DWARF location. */
#include "base/slow.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/symbols.h"
#include "dwarf/value/entry.h"
#include "dwarf/value/return_place.h"
#include "dwarf/value/type_derive.h"
#include "dwarf/value/value_private.h"

static struct piece register_piece(struct evaluator *evaluator, struct frame *frame, unsigned dwarf)
{
    struct frame_register contents;
    frame_read_register(frame, dwarf, &contents);
    if (contents.state == REGISTER_NOT_SAVED)
        return piece_unknown(VALUE_NOT_SAVED, "a call may have destroyed the register");
    if (contents.state == REGISTER_WITHHELD)
        return piece_unknown(VALUE_NOT_SAVED, withheld_reason);
    if (contents.state == REGISTER_UNAVAILABLE)
        return piece_unknown(VALUE_UNREADABLE, "the register is not available");
    if (contents.state == REGISTER_UNREADABLE) {
        struct gap gap = { VALUE_UNREADABLE, NULL, contents.address };
        return piece_unknown(gap.state, gap_reason(&evaluator->arena, &gap));
    }
    struct piece piece = piece_of_register(&evaluator->arena, &contents);
    piece.is_x87 = abi_is_x87_register(evaluator->view->arch->abi, dwarf);
    return piece;
}

static struct value *load(struct evaluator *evaluator, struct frame *frame, const struct type *type,
                          struct location location, uint64_t live_reads)
{
    struct value *value =
        value_new(evaluator, type, location_fit(&evaluator->arena, location, type->size));
    value->frame = frame;
    value->live = frame->live;
    return value_load(value, live_reads);
}

const struct value *value_of_register(struct evaluator *evaluator, struct frame *frame,
                                      unsigned dwarf, const struct type *type)
{
    uint64_t live_reads = evaluator->view->live_reads;
    struct piece piece = register_piece(evaluator, frame, dwarf);
    return load(evaluator, frame, type, location_of_piece(&evaluator->arena, piece), live_reads);
}

static bool is_at_entry(const struct frame *frame)
{
    const struct function *function = function_at(frame->stack->modules, frame->lookup_pc);
    const struct symbol *symbol = function ? NULL : symbol_at(frame->module, frame->lookup_pc);
    return frame->interrupted && frame->pc == (function ? function->entry
                                               : symbol ? symbol->address
                                                        : 0);
}

const struct value *value_of_entry_register(struct evaluator *evaluator, struct frame *frame,
                                            unsigned dwarf, const struct type *type)
{
    if (!frame || !frame->module)
        return value_unknown(evaluator, type, VALUE_NO_ENTRY_VALUE, "the function is not known");
    if (is_at_entry(frame))
        return value_of_register(evaluator, frame, dwarf, type);
    uint64_t live_reads = evaluator->view->live_reads;
    struct context context = context_new(evaluator, frame->module, frame);
    struct evaluation evaluation = { .arena = &evaluator->arena };
    struct cell cell;
    if (!entry_register(&context, &evaluation, dwarf, 0, &cell))
        return value_unknown(evaluator, type, evaluation.state, evaluation.reason);
    struct value *value = value_copy(value_from_integer(evaluator, type, (int128_t)cell.bits));
    value->origin = evaluation.origin;
    value->live = frame->live || evaluator->view->live_reads != live_reads;
    return value;
}

static struct location locate_returned(struct evaluator *evaluator, struct frame *frame,
                                       const struct return_place *place)
{
    struct piece *pieces = evaluator_alloc(evaluator, RETURN_MAX_PARTS * sizeof *pieces);
    uint64_t address;
    if (place->kind == RETURN_IN_REGISTERS) {
        for (size_t i = 0; i < place->part_count; i++) {
            pieces[i] = register_piece(evaluator, frame, place->parts[i].dwarf);
            pieces[i].bit_size = 8 * place->parts[i].size;
        }
        return (struct location){ .pieces = pieces, .count = place->part_count };
    }
    if (place->kind == RETURN_AT_ADDRESS &&
        frame_get_register(frame, place->parts[0].dwarf, &address))
        pieces[0] = piece_of_memory(address);
    else
        pieces[0] =
            piece_unknown(VALUE_NOT_SAVED, "the ABI does not say where it is after a return");
    return (struct location){ .pieces = pieces, .count = 1 };
}

/* What is the same at each return of a function. */
struct result {
    const struct type *declared; /* NULL if it is not known. */
    struct return_place place;
    struct return_doubts doubts;
};

/* A place that is not found may be once a library has brought a type's definition. */
static const struct result *result_of(struct evaluator *evaluator, struct module *module,
                                      Dwarf_Die *function)
{
    static const struct memo_kind kind = { sizeof(struct result) };
    bool is_new;
    struct result *result = memo_record(module, &kind, (uintptr_t)function->addr, &is_new);
    const struct type *type = is_new || result->place.kind == RETURN_LOST
                                  ? type_returned(evaluator, module, function)
                                  : NULL;
    if (!type || slow_work_cancelled())
        return result;
    result->declared = type_of_die(module, function);
    result->place = return_place_of(evaluator, function, type);
    result->doubts = return_doubts_of(module, function, type, &result->place);
    return result;
}

const struct value *value_returned(struct evaluator *evaluator, struct frame *frame,
                                   struct module *module, Dwarf_Die *function)
{
    const struct result *result = function ? result_of(evaluator, module, function) : NULL;
    if (!result || !result->declared)
        return value_unknown(evaluator, &type_unknown, VALUE_OPTIMIZED_OUT,
                             "the debug information does not say what the function returns; "
                             "print a register instead");
    const struct type *type = type_complete(evaluator, result->declared);
    if (type->kind == TYPE_VOID)
        return value_from_bytes(evaluator, type, "");
    const char *doubt = return_doubt_at(frame, &result->doubts, type, &result->place);
    if (doubt)
        return value_unknown(evaluator, type, VALUE_OPTIMIZED_OUT, doubt);
    uint64_t live_reads = evaluator->view->live_reads;
    return load(evaluator, frame, type, locate_returned(evaluator, frame, &result->place),
                live_reads);
}
