#include "dwarf/machine/cell.h"

#include <dwarf.h>
#include <string.h>

static const char needs_integers[] = "an integer operation is applied to a float";
static const char mixed_types[] = "an operation has operands of different types";

struct cell cell_load(struct cell_type type, const void *bytes, size_t size)
{
    uint128_t bits = 0;
    memcpy(&bits, bytes, MIN(size, sizeof bits));
    return cell_make(type, bits);
}

static int128_t with_sign(struct cell cell)
{
    uint128_t sign = (uint128_t)1 << (cell.type.width - 1);
    return (int128_t)((cell.bits ^ sign) - sign);
}

int128_t cell_integer(struct cell cell)
{
    return cell.type.kind == CELL_UNSIGNED ? (int128_t)cell.bits : with_sign(cell);
}

static wide_float cell_float(struct cell cell)
{
    if (cell.type.kind == CELL_FLOAT)
        return float_load(cell.type.format, &cell.bits);
    return cell.type.kind == CELL_UNSIGNED ? (wide_float)cell.bits : (wide_float)with_sign(cell);
}

static struct cell from_float(struct cell_type type, wide_float number)
{
    if (type.kind != CELL_FLOAT)
        return cell_make(type, (uint128_t)float_to_integer(number, type.kind == CELL_SIGNED));
    struct cell cell = { .type = type };
    float_store(type.format, &cell.bits, number);
    return cell;
}

struct cell cell_convert(struct cell cell, struct cell_type type)
{
    if (cell.type.kind == CELL_FLOAT || type.kind == CELL_FLOAT)
        return from_float(type, cell_float(cell));
    /* The generic type has no sign of its own, so it takes that of the type it becomes. */
    bool as_unsigned = cell.type.kind == CELL_GENERIC && type.kind == CELL_UNSIGNED;
    return cell_make(type, as_unsigned ? cell.bits : (uint128_t)cell_integer(cell));
}

const char *cell_unary(uint8_t code, struct cell operand, struct cell *result)
{
    if (operand.type.kind == CELL_FLOAT) {
        if (code == DW_OP_not)
            return needs_integers;
        uint128_t sign = (uint128_t)1 << (8 * float_size(operand.type.format) - 1);
        *result =
            cell_make(operand.type, code == DW_OP_neg ? operand.bits ^ sign : operand.bits & ~sign);
        return NULL;
    }
    bool is_negative = operand.type.kind != CELL_UNSIGNED && with_sign(operand) < 0;
    if (code == DW_OP_not)
        operand.bits = ~operand.bits;
    else if (code == DW_OP_neg || is_negative)
        operand.bits = -operand.bits;
    *result = cell_make(operand.type, operand.bits);
    return NULL;
}

static bool is_comparison(uint8_t code)
{
    return code >= DW_OP_eq && code <= DW_OP_ne;
}

/* None of the three holds where a float is a NaN. */
static bool comparison_holds(uint8_t code, bool less, bool equal, bool greater)
{
    switch (code) {
    case DW_OP_eq:
        return equal;
    case DW_OP_ne:
        return !equal;
    case DW_OP_lt:
        return less;
    case DW_OP_le:
        return less || equal;
    case DW_OP_gt:
        return greater;
    default:
        return greater || equal;
    }
}

static bool compare(uint8_t code, struct cell left, struct cell right)
{
    if (left.type.kind == CELL_FLOAT) {
        wide_float a = cell_float(left);
        wide_float b = cell_float(right);
        return comparison_holds(code, a < b, a == b, b < a);
    }
    bool equal = left.bits == right.bits;
    bool less = left.type.kind == CELL_UNSIGNED ? left.bits < right.bits
                                                : with_sign(left) < with_sign(right);
    return comparison_holds(code, less, equal, !less && !equal);
}

static const char *float_binary(uint8_t code, struct cell left, struct cell right,
                                struct cell *result)
{
    wide_float a = cell_float(left);
    wide_float b = cell_float(right);
    switch (code) {
    case DW_OP_plus:
        *result = from_float(left.type, a + b);
        return NULL;
    case DW_OP_minus:
        *result = from_float(left.type, a - b);
        return NULL;
    case DW_OP_mul:
        *result = from_float(left.type, a * b);
        return NULL;
    case DW_OP_div:
        *result = from_float(left.type, a / b);
        return NULL;
    default:
        return needs_integers;
    }
}

/* Generic numbers are signed for a division, but not for a remainder. */
static const char *divide(uint8_t code, struct cell left, struct cell right, struct cell *result)
{
    if (right.bits == 0)
        return "division by zero";
    bool is_division = code == DW_OP_div;
    if (left.type.kind == CELL_UNSIGNED || (left.type.kind == CELL_GENERIC && !is_division)) {
        *result =
            cell_make(left.type, is_division ? left.bits / right.bits : left.bits % right.bits);
        return NULL;
    }
    int128_t a = with_sign(left);
    int128_t b = with_sign(right);
    if (b == -1 && left.bits == (uint128_t)1 << (left.type.width - 1))
        return "a division overflows";
    *result = cell_make(left.type, (uint128_t)(is_division ? a / b : a % b));
    return NULL;
}

static struct cell shift(uint8_t code, struct cell cell, uint128_t count)
{
    if (code == DW_OP_shra)
        return cell_make(cell.type, (uint128_t)(with_sign(cell) >> (count < 128 ? count : 127)));
    if (count >= cell.type.width)
        return cell_make(cell.type, 0);
    return cell_make(cell.type, code == DW_OP_shl ? cell.bits << count : cell.bits >> count);
}

static uint128_t wrapping_binary(uint8_t code, uint128_t a, uint128_t b)
{
    switch (code) {
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    default:
        return a ^ b;
    }
}

/* The standard wants both operands of one type, but clang leaves constants generic. */
static bool unify(struct cell *left, struct cell *right)
{
    if (left->type.kind == CELL_FLOAT || right->type.kind == CELL_FLOAT)
        return left->type.kind == right->type.kind && left->type.format == right->type.format;
    if (left->type.kind == CELL_GENERIC)
        *left = cell_convert(*left, right->type);
    else if (right->type.kind == CELL_GENERIC)
        *right = cell_convert(*right, left->type);
    return left->type.width == right->type.width;
}

const char *cell_binary(uint8_t code, struct cell left, struct cell right, struct cell_type generic,
                        struct cell *result)
{
    if (code == DW_OP_shl || code == DW_OP_shr || code == DW_OP_shra) {
        if (left.type.kind == CELL_FLOAT || right.type.kind == CELL_FLOAT)
            return needs_integers;
        *result = shift(code, left, right.bits);
        return NULL;
    }
    bool divides = code == DW_OP_div || code == DW_OP_mod;
    if (!unify(&left, &right) ||
        ((divides || is_comparison(code)) && left.type.kind != right.type.kind))
        return mixed_types;
    if (is_comparison(code))
        *result = cell_make(generic, compare(code, left, right));
    else if (left.type.kind == CELL_FLOAT)
        return float_binary(code, left, right, result);
    else if (divides)
        return divide(code, left, right, result);
    else
        *result = cell_make(left.type, wrapping_binary(code, left.bits, right.bits));
    return NULL;
}
