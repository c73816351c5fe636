/* Making values, and reading them. */
#include "base/bytes.h"
#include "dwarf/source/die.h"
#include "dwarf/value/context.h"
#include "dwarf/value/described_array.h"
#include "dwarf/value/footprint.h"
#include "dwarf/value/type_derive.h"
#include "dwarf/value/value_private.h"

struct value *value_new(struct evaluator *evaluator, const struct type *type,
                        struct location location)
{
    struct value *value = evaluator_alloc(evaluator, sizeof *value);
    value->evaluator = evaluator;
    value->type = type;
    value->location = location;
    return value;
}

struct value *value_derive(const struct value *source, const struct type *type)
{
    struct value *value = value_new(source->evaluator, type, source->location);
    value->bit_offset = source->bit_offset;
    value->live = source->live;
    value->undeclared = source->undeclared;
    value->is_outdated = source->is_outdated;
    value->frame = source->frame;
    value->module = source->module;
    return value;
}

void value_move_to(struct value *value, uint64_t address)
{
    value->location = location_of_piece(&value->evaluator->arena, piece_of_memory(address));
    value->bit_offset = 0;
}

struct value *value_derive_at(const struct value *source, const struct type *type, uint64_t address)
{
    struct value *value = value_derive(source, type);
    value_move_to(value, address);
    return value;
}

struct value *value_copy(const struct value *value)
{
    return arena_copy(&value->evaluator->arena, value, sizeof *value);
}

static struct value *make_unknown(struct value *value, enum value_state state, const char *reason)
{
    value->location = location_of_piece(&value->evaluator->arena, piece_unknown(state, reason));
    value->bit_offset = 0;
    value->state = state;
    value->reason = reason;
    return value;
}

const struct value *value_unknown(struct evaluator *evaluator, const struct type *type,
                                  enum value_state state, const char *reason)
{
    return make_unknown(value_new(evaluator, type, (struct location){ 0 }), state, reason);
}

struct value *value_derive_unknown(const struct value *source, const struct type *type,
                                   enum value_state state, const char *reason)
{
    return make_unknown(value_derive(source, type), state, reason);
}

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

static uint64_t bit_size(const struct value *value)
{
    return value->bit_size > 0 ? value->bit_size : 8 * value->type->size;
}

static void note_gap(struct value *value, const struct gap *gap)
{
    value->state = gap->state == VALUE_OK ? VALUE_OPTIMIZED_OUT : gap->state;
    value->reason = gap_reason(&value->evaluator->arena, gap);
}

static struct cell_type integer_layout(const struct type *type, uint64_t bits)
{
    return (struct cell_type){ .kind = type->is_signed ? CELL_SIGNED : CELL_UNSIGNED,
                               .width = (unsigned)bits };
}

static void load_scalar(struct value *value)
{
    const struct type *type = value->type;
    uint64_t bits = type->kind == TYPE_FLOAT ? 8 * float_size(type->format)
                                             : MIN(bit_size(value), 8 * type->size);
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
    for (uint64_t done = 0; done == 0 || done < bit_size(value);) {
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
        value->location.count > 1 && piece && bit_size(value) > piece->bit_size - offset;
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
        make_unknown(value, value->state, value->reason);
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

static const struct value *value_of_piece(struct evaluator *evaluator, const struct type *type,
                                          struct piece piece)
{
    struct location location = location_of_piece(&evaluator->arena, piece);
    return value_load(value_new(evaluator, type, location), evaluator->view->live_reads);
}

const struct value *value_at(struct evaluator *evaluator, const struct type *type, uint64_t address)
{
    return value_of_piece(evaluator, type, piece_of_memory(address));
}

const struct value *value_from_bytes(struct evaluator *evaluator, const struct type *type,
                                     const void *bytes)
{
    const void *copy = arena_copy(&evaluator->arena, bytes, type->size);
    return value_of_piece(evaluator, type, piece_of_bytes(ORIGIN_COMPUTED, copy, type->size));
}

const struct value *value_pair(const struct type *type, const struct value *first,
                               const struct value *second)
{
    const struct value *parts[] = { first, second };
    struct piece *pieces = evaluator_alloc(first->evaluator, COUNT_OF(parts) * sizeof *pieces);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        uint64_t address;
        pieces[i] = value_address(parts[i], &address)
                        ? piece_of_memory(address)
                        : piece_unknown(VALUE_OPTIMIZED_OUT, "it is not in memory");
        pieces[i].bit_size = 8 * parts[i]->type->size;
    }
    struct value *pair = value_derive(first, type);
    pair->location = (struct location){ pieces, .count = COUNT_OF(parts) };
    pair->bit_offset = 0;
    return value_load(pair, first->evaluator->view->live_reads);
}

static const struct value *not_a_number(struct evaluator *evaluator, const struct type *type)
{
    return value_unknown(evaluator, type, VALUE_ERROR,
                         evaluator_printf(evaluator, "a number cannot become %s", type->name));
}

const struct value *value_from_integer(struct evaluator *evaluator, const struct type *type,
                                       int128_t number)
{
    if (!type_is_scalar(type))
        return not_a_number(evaluator, type);
    if (type->kind == TYPE_FLOAT)
        return value_from_float(evaluator, type, (wide_float)number);
    if (type->kind == TYPE_BOOL)
        number = number != 0;
    /* Printers make many, so this does without loading. */
    struct {
        struct value value;
        struct piece piece;
    } *made = evaluator_alloc(evaluator, sizeof *made);
    made->piece = piece_of_bytes(ORIGIN_COMPUTED, made->value.bytes, type->size);
    made->value.evaluator = evaluator;
    made->value.type = type;
    made->value.origin = ORIGIN_COMPUTED;
    made->value.location = (struct location){ &made->piece, .count = 1 };
    memcpy(made->value.bytes, &number, type->size);
    return &made->value;
}

const struct value *value_from_float(struct evaluator *evaluator, const struct type *type,
                                     wide_float number)
{
    if (type->kind != TYPE_FLOAT)
        return value_from_integer(
            evaluator, type,
            type->kind == TYPE_BOOL ? number != 0 : float_to_integer(number, type->is_signed));
    uint8_t bytes[SCALAR_MAX_SIZE] = { 0 };
    float_store(type->format, bytes, number);
    return value_from_bytes(evaluator, type, bytes);
}

const struct value *value_reinterpret(const struct value *value, const struct type *type)
{
    return value_load(value_derive(value, type), value->evaluator->view->live_reads);
}

int128_t value_integer(const struct value *value)
{
    if (value->type->kind == TYPE_FLOAT)
        return float_to_integer(value_float(value), true);
    if (value->type->size == sizeof(uint64_t) && !value->type->is_signed)
        return load_le(value->bytes, sizeof(uint64_t));
    struct cell_type layout = integer_layout(value->type, 8 * value->type->size);
    return cell_integer(cell_load(layout, value->bytes, sizeof value->bytes));
}

wide_float value_float(const struct value *value)
{
    if (value->type->kind == TYPE_FLOAT)
        return float_load(value->type->format, value->bytes);
    int128_t number = value_integer(value);
    return value->type->is_signed ? (wide_float)number : (wide_float)(uint128_t)number;
}

size_t value_read(const struct value *value, uint64_t offset, void *bytes, size_t size)
{
    struct gap gap;
    return location_read(&value->location, value->evaluator->view, value->bit_offset + 8 * offset,
                         8 * size, bytes, &gap) /
           8;
}

/* The piece that holds all of the value, and where in its memory or bytes that starts; or NULL. */
static const struct piece *only_piece(const struct value *value, uint64_t *bit_offset)
{
    *bit_offset = value->bit_offset;
    const struct piece *piece = location_piece_at(&value->location, bit_offset);
    if (!piece || (value->location.count > 1 && bit_size(value) > piece->bit_size - *bit_offset))
        return NULL;
    *bit_offset += piece->bit_offset;
    return piece;
}

bool value_address(const struct value *value, uint64_t *address)
{
    uint64_t bit_offset;
    const struct piece *piece = only_piece(value, &bit_offset);
    if (!piece || piece->kind != PIECE_MEMORY || value->bit_size > 0 || bit_offset % 8 != 0)
        return false;
    *address =
        low_bits(piece->address + bit_offset / 8, 8U * value->evaluator->view->arch->address_size);
    return true;
}

struct error *value_place(const struct value *value, struct value_place *place)
{
    if (value->state != VALUE_OK)
        return error_new(ERROR_UNSUPPORTED, "it cannot be changed: %s", value->reason);
    const struct piece *piece = only_piece(value, &place->bit_offset);
    if (!piece)
        return error_new(ERROR_UNSUPPORTED, "it cannot be changed: it is in several pieces");
    if (piece->kind != PIECE_MEMORY && piece->home == HOME_NONE)
        return error_new(ERROR_UNSUPPORTED, "it cannot be changed: it is stored nowhere");
    place->home = piece->kind == PIECE_MEMORY ? HOME_MEMORY : piece->home;
    place->dwarf_register = piece->home_register;
    place->address = piece->address;
    place->bit_size =
        value->type->kind == TYPE_FLOAT ? 8 * float_size(value->type->format) : bit_size(value);
    if (place->home == HOME_MEMORY) {
        place->address += place->bit_offset / 8;
        place->bit_offset %= 8;
    }
    return NULL;
}
