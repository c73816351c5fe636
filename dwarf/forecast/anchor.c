/* The variable is evaluated as usual too, so that every rule on when a location can be trusted has
 * its say. */
#include "dwarf/forecast/anchor.h"

#include "dwarf/forecast/anchor_parts.h"
#include "dwarf/machine/loclist.h"
#include "dwarf/module/binding.h"
#include "dwarf/unwind/callsite.h"
#include "dwarf/value/return_place.h"

struct prospect anchor_constant(struct forecast *forecast, const struct value *value)
{
    const struct term *bits = NULL;
    if (value_is_number(value) && value->type->size <= sizeof(uint64_t))
        bits = term_number(forecast_arena(forecast), load_le(value->bytes, value->type->size));
    return prospect_of_number(forecast, value->type, bits);
}

/* A library that has just been mapped may yet be bound to another's variable. */
static const struct term *bound_address(struct forecast *forecast, const struct variable *variable,
                                        uint64_t address)
{
    struct arena *arena = forecast_arena(forecast);
    struct view *view = forecast->evaluator->view;
    const struct symbol *symbol =
        variable->is_external ? symbol_at(variable->module, address) : NULL;
    uint64_t slot = symbol && symbol->address == address && symbol->type == STT_OBJECT
                        ? binding_unfilled_slot(view, variable->module, symbol)
                        : 0;
    return slot ? term_load(arena, term_number(arena, slot), view->arch->address_size)
                : term_number(arena, address);
}

/* Without a frame or a thread, only what is at a fixed address can be found. */
static struct prospect anchor_static(struct forecast *forecast, const struct variable *variable)
{
    const struct value *value = variable_value(forecast->evaluator, variable, NULL);
    const struct piece *piece = value->location.pieces;
    if (piece->kind == PIECE_MEMORY)
        return prospect_at(forecast, variable->type,
                           bound_address(forecast, variable, piece->address));
    if (value->state == VALUE_OPTIMIZED_OUT)
        return prospect_of_number(forecast, variable->type, &term_absent);
    return value->state == VALUE_OK ? anchor_constant(forecast, value)
                                    : prospect_unforeseen(forecast, variable->type);
}

/* Takes the terms from those parts that the evaluator does not vouch for. */
static void keep_trusted(const struct value *value, UT_array *parts)
{
    const struct piece *piece = value->location.pieces;
    bool is_alike = value->location.count >= utarray_len(parts) && !value->undeclared &&
                    value->state == VALUE_OK;
    ARRAY_EACH(struct part, part, parts) {
        if (!is_alike || piece++->kind != (part->is_in_memory ? PIECE_MEMORY : PIECE_BYTES))
            part->term = NULL;
    }
}

static struct prospect anchor_by(struct forecast *forecast, struct context *context,
                                 const struct variable *variable,
                                 const struct expression *expression, bool at_entry)
{
    AUTO_ARRAY UT_array parts = ARRAY_OF(struct part);
    anchor_list_parts(forecast, context, expression, variable->type->size, at_entry, &parts);
    struct part *first = utarray_front(&parts);
    if (utarray_len(&parts) == 1 && first->is_in_memory && term_is_number(first->term) &&
        variable_is_static(variable))
        return anchor_static(forecast, variable); /* The loader may have bound it elsewhere. */
    if (forecast->must_be_sure)
        keep_trusted((at_entry ? variable_entry_value : variable_value)(forecast->evaluator,
                                                                        variable, forecast->frame),
                     &parts);
    return prospect_of_parts(forecast, variable->type, first, utarray_len(&parts));
}

struct prospect anchor_variable(struct forecast *forecast, const struct variable *variable)
{
    if (!variable->locations) {
        bool is_hidden =
            forecast->must_be_sure && variable_is_undeclared(variable, forecast->frame);
        return is_hidden ? prospect_unforeseen(forecast, variable->type)
                         : anchor_static(forecast, variable);
    }
    if (variable->module != forecast->frame->module && !variable_is_static(variable))
        return prospect_unforeseen(forecast, variable->type);
    struct context context = context_new(forecast->evaluator, variable->module, forecast->frame);
    return anchor_by(forecast, &context, variable, context_expression(&context, variable), false);
}

struct prospect anchor_entry_value(struct forecast *forecast, const struct variable *variable)
{
    struct frame *frame = forecast->frame;
    const struct function *function =
        frame->kind == FRAME_INLINE ? NULL : function_at(frame->stack->modules, frame->lookup_pc);
    if (!function || variable->role != ROLE_ARGUMENT)
        return prospect_of_number(forecast, variable->type, &term_absent);
    if (!variable->locations || (frame->pc == function->entry && frame->statement <= 1))
        return anchor_variable(forecast, variable);
    struct context context = context_new(forecast->evaluator, variable->module, frame);
    return anchor_by(forecast, &context, variable,
                     location_list_at(variable->locations, function->entry, true), true);
}

/* Arguments that are listed near each other get different numbers. */
static unsigned note_of_word(const struct variable *variable, unsigned word)
{
    Dwarf_Die die = variable->die;
    return (uint16_t)(dwarf_dieoffset(&die) * ANCHOR_KEPT_WORDS + word);
}

static uint64_t bits_in_word(const struct variable *variable, unsigned word)
{
    uint64_t size = variable->type->size, start = word * sizeof(uint64_t);
    return 8 * MIN(size - MIN(size, start), sizeof(uint64_t));
}

struct prospect anchor_kept(struct forecast *forecast, const struct variable *variable)
{
    struct part parts[ANCHOR_KEPT_WORDS + 1] = { [ANCHOR_KEPT_WORDS].bit_size = PIECE_WHOLE };
    for (unsigned word = 0; word < ANCHOR_KEPT_WORDS; word++)
        parts[word] = (struct part){
            .term = term_note(forecast_arena(forecast), note_of_word(variable, word)),
            .bit_size = 64,
        };
    return prospect_of_parts(forecast, variable->type, parts, COUNT_OF(parts));
}

struct note anchor_note(struct forecast *forecast, const struct variable *variable, unsigned word)
{
    struct note note = { .number = note_of_word(variable, word) };
    uint64_t bits = bits_in_word(variable, word);
    const struct type *type = type_integer(forecast->evaluator, sizeof(uint64_t), false);
    if (bits > 0)
        note.term =
            prospect_bits(forecast, prospect_inside(forecast, anchor_variable(forecast, variable),
                                                    type, UINT64_C(64) * word, bits));
    return note;
}

struct prospect anchor_result(struct forecast *forecast, struct module *module, Dwarf_Die *function)
{
    struct evaluator *evaluator = forecast->evaluator;
    const struct type *type = type_returned(evaluator, module, function);
    if (!type || type->kind == TYPE_VOID)
        return prospect_of_number(forecast, type_builtin(evaluator, BUILTIN_VOID), &term_absent);
    struct return_place place = return_place_of(evaluator, function, type);
    if (place.kind == RETURN_AT_ADDRESS)
        return prospect_at(forecast, type,
                           forecast_register(forecast, place.parts[0].dwarf, PIECE_WHOLE).term);
    struct part parts[RETURN_MAX_PARTS];
    size_t count = place.kind == RETURN_IN_REGISTERS ? place.part_count : 0;
    for (size_t i = 0; i < count; i++)
        parts[i] = forecast_register(forecast, place.parts[i].dwarf, 8 * place.parts[i].size);
    return prospect_of_parts(forecast, type, parts, count);
}
