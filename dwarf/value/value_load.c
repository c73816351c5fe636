/* From a type and a location to a value that says how much of it is known. */
#include "dwarf/source/die.h"
#include "dwarf/value/context.h"
#include "dwarf/value/described_array.h"
#include "dwarf/value/footprint.h"
#include "dwarf/value/value_private.h"

/* NULL where a bound is not known. */
static const struct type *resolve_bounds(const struct value *value, struct evaluation *evaluation,
                                         const struct type *type)
{
    if (!type->is_dynamic)
        return type;
    const struct type *element = resolve_bounds(value, evaluation, type->target);
    if (!element)
        return NULL;
    struct context context = context_new(value->evaluator, type->module, value->frame);
    uint64_t address;
    if (value_address(value, &address))
        context.object = &address;
    Dwarf_Die dimension = type->die;
    Dwarf_Attribute attribute;
    uint64_t bound;
    if (!dimension_bound(&dimension, &attribute) ||
        !context_compute(&context, evaluation, &attribute, &bound))
        return NULL;
    return type_array_of(value->evaluator, element, dimension_count(&dimension, bound));
}

/* An array whose length is lost still has its elements, if they have a size. */
static void resolve_type(struct value *value)
{
    struct evaluator *evaluator = value->evaluator;
    struct evaluation evaluation = { .arena = &evaluator->arena };
    const struct type *resolved = resolve_bounds(value, &evaluation, value->type);
    if (resolved) {
        value->type = resolved;
        return;
    }
    struct type *unbounded = arena_copy(&evaluator->arena, value->type, sizeof *unbounded);
    unbounded->is_dynamic = false;
    unbounded->is_incomplete = true;
    value->type = unbounded;
    value->state = evaluation.state;
    value->reason = evaluator_printf(evaluator, "its length is not known: %s", evaluation.reason);
}

static void note_gap(struct value *value, const struct gap *gap)
{
    value->state = gap->state == VALUE_OK ? VALUE_OPTIMIZED_OUT : gap->state;
    value->reason = gap_reason(&value->evaluator->arena, gap);
}

static void load_scalar(struct value *value)
{
    const struct type *type = value->type;
    uint64_t bits = type->kind == TYPE_FLOAT ? 8 * float_size(type->format)
                                             : MIN(value_bits(value), 8 * type->size);
    struct gap gap;
    uint64_t known = location_read(&value->location, value->evaluator->view, value->bit_offset,
                                   bits, value->bytes, &gap);
    uint64_t offset = value->bit_offset;
    if (known == 0 && gap.state == VALUE_OK && type->target && type->kind != TYPE_INTEGER &&
        location_piece_at(&value->location, &offset) && offset == 0) {
        value->is_synthetic = true;
    } else if (known < bits) {
        note_gap(value, &gap);
    } else if (value->bit_size > 0) {
        int128_t extended =
            cell_integer(cell_load(integer_layout(type, bits), value->bytes, sizeof value->bytes));
        memcpy(value->bytes, &extended, type->size);
    }
}

/* An aggregate is known if any of its pieces begins with a bit that is. */
static void probe_aggregate(struct value *value)
{
    struct gap first = { .state = VALUE_OK };
    for (uint64_t done = 0; done == 0 || done < value_bits(value);) {
        uint8_t byte = 0;
        struct gap gap;
        uint64_t offset = value->bit_offset + done;
        if (location_read(&value->location, value->evaluator->view, offset, 1, &byte, &gap) == 1 ||
            gap.state == VALUE_OK)
            return;
        if (done == 0)
            first = gap;
        const struct piece *piece = location_piece_at(&value->location, &offset);
        if (!piece || piece->bit_size == PIECE_WHOLE)
            break;
        done += piece->bit_size - offset;
    }
    note_gap(value, &first);
}

static enum value_origin find_origin(const struct value *value)
{
    uint64_t offset = value->bit_offset;
    const struct piece *piece = location_piece_at(&value->location, &offset);
    bool is_split =
        value->location.count > 1 && piece && value_bits(value) > piece->bit_size - offset;
    if (value->location.is_pointee)
        return ORIGIN_IMPLICIT_POINTER;
    return piece && !is_split ? piece->origin : ORIGIN_PIECES;
}

/* Rust's types of no size have one value, and may be at any address. */
static bool is_stored(const struct type *type)
{
    if (type->is_rust && type->kind == TYPE_STRUCT)
        return type->size > 0 || type->is_incomplete;
    return type->kind != TYPE_FUNCTION && type->kind != TYPE_VOID;
}

/* Why no value of its type can be shown, or NULL. */
static const char *obstacle_in_type(const struct value *value)
{
    const struct type *type = value->type;
    if (type->is_incomplete && !type->target)
        return evaluator_printf(value->evaluator, "the type %s is not defined", type->name);
    if (type->kind == TYPE_UNSUPPORTED)
        return evaluator_printf(value->evaluator, "dwstub cannot read the type %s", type->name);
    return type->is_incomplete && type->is_fortran
               ? "its last upper bound is not known; give subscripts"
               : NULL;
}

static void note_address(const struct value *value)
{
    uint64_t address;
    if (value->state == VALUE_OK && value_address(value, &address))
        footprint_add(value->evaluator->footprint, address);
}

struct value *value_load(struct value *value, uint64_t live_reads)
{
    if (value->type->size == 0)
        value->type = type_complete_cheaply(value->evaluator, value->type);
    if (type_is_described(value->type) && !value_describe(value)) {
        /* If its own place is not known, that is the better reason. */
        probe_aggregate(value);
        value_make_unknown(value, value->state, value->reason);
    } else if (value->type->is_dynamic) {
        resolve_type(value);
    }
    if (type_is_scalar(value->type))
        load_scalar(value);
    else if (is_stored(value->type))
        probe_aggregate(value);
    const char *obstacle = value->state == VALUE_OK ? obstacle_in_type(value) : NULL;
    if (obstacle) {
        value->state = VALUE_ERROR;
        value->reason = obstacle;
    }
    if (value->evaluator->footprint)
        note_address(value);
    value->origin = find_origin(value);
    value->live |= value->evaluator->view->live_reads != live_reads;
    return value;
}
