/* Making values, and reading them. */
#include "base/bytes.h"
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

struct value *value_make_unknown(struct value *value, enum value_state state, const char *reason)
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
    return value_make_unknown(value_new(evaluator, type, (struct location){ 0 }), state, reason);
}

struct value *value_derive_unknown(const struct value *source, const struct type *type,
                                   enum value_state state, const char *reason)
{
    return value_make_unknown(value_derive(source, type), state, reason);
}

const struct value *value_unknown_like(const struct value *operand, const struct type *type)
{
    if (operand->state == VALUE_OK)
        return value_derive_unknown(operand, type, VALUE_OPTIMIZED_OUT,
                                    "a synthetic pointer has no address");
    return value_derive_unknown(operand, type, operand->state, operand->reason);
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
    if (!piece || (value->location.count > 1 && value_bits(value) > piece->bit_size - *bit_offset))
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
        value->type->kind == TYPE_FLOAT ? 8 * float_size(value->type->format) : value_bits(value);
    if (place->home == HOME_MEMORY) {
        place->address += place->bit_offset / 8;
        place->bit_offset %= 8;
    }
    return NULL;
}
