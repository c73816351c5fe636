/* What the text and the JSON of a value share. */
#include <inttypes.h>

#include "dwarf/module/symbols.h"
#include "dwarf/value/language.h"
#include "stub/present/value.h"

static void add_magnitude(struct buffer *out, uint128_t number)
{
    const uint64_t nineteen_digits = UINT64_C(10000000000000000000);
    if (number <= UINT64_MAX) {
        buffer_add_decimal(out, (uint64_t)number, 0);
    } else {
        add_magnitude(out, number / nineteen_digits);
        buffer_add_decimal(out, (uint64_t)(number % nineteen_digits), 19);
    }
}

static void add_decimal(struct buffer *out, int128_t number, bool is_signed)
{
    bool is_negative = is_signed && number < 0;
    if (is_negative)
        buffer_add_char(out, '-');
    add_magnitude(out, is_negative ? -(uint128_t)number : (uint128_t)number);
}

static const char *number_name(const struct type *type, int128_t number)
{
    if (type->kind == TYPE_BOOL && (number == 0 || number == 1))
        return number ? "true" : "false";
    size_t count;
    const struct enumerator *enumerators = type_enumerators(type, &count);
    for (size_t i = 0; i < count; i++) {
        if (enumerators[i].number == number)
            return enumerators[i].name;
    }
    return NULL;
}

static bool add_complex(struct buffer *out, const struct value *value)
{
    const struct value *real = value_part(value, 0);
    const struct value *imaginary = value_part(value, 1);
    if (!value_is_number(real) || !value_is_number(imaginary))
        return false;
    render_scalar(out, real);
    buffer_add_text(out, " + ");
    render_scalar(out, imaginary);
    buffer_add_char(out, 'i');
    return true;
}

/* In C and C++, a bound of 0 stands for one that is not known. */
static bool is_flexible(const struct type *type)
{
    Dwarf_Die die = type->die;
    if (type->kind != TYPE_ARRAY || type->count > 0 || type->is_rust || type->is_fortran)
        return false;
    return type->is_incomplete || !type->module || language_is_like_c(language_of(&die));
}

/* A function and an array without a length stand for their addresses. */
static bool find_address(const struct value *value, uint64_t *address)
{
    const struct type *type = value->type;
    if (type->kind == TYPE_FUNCTION || is_flexible(type))
        return value_address(value, address);
    if (!value_is_number(value) || (type->kind != TYPE_POINTER && type->kind != TYPE_REFERENCE))
        return false;
    *address = (uint64_t)value_integer(value);
    return true;
}

bool render_scalar(struct buffer *out, const struct value *value)
{
    const struct type *type = value->type;
    uint64_t address;
    if (value->is_synthetic) {
        buffer_add_text(out, "<synthetic pointer>");
    } else if (find_address(value, &address)) {
        buffer_add_text(out, "0x");
        buffer_add_hex(out, address, 0);
    } else if (!type_is_scalar(type)) {
        return type->kind == TYPE_COMPLEX && add_complex(out, value);
    } else if (type->kind == TYPE_FLOAT) {
        float_add_text(out, type->format, value_float(value));
    } else {
        const char *name = number_name(type, value_integer(value));
        if (name)
            buffer_add_text(out, name);
        else
            add_decimal(out, value_integer(value), type->is_signed);
    }
    return true;
}

bool render_symbol(struct buffer *out, const struct value *value)
{
    struct evaluator *evaluator = value->evaluator;
    uint64_t address;
    if (!evaluator->modules || !find_address(value, &address))
        return false;
    if (value->type->kind == TYPE_POINTER && value->type->target->kind == TYPE_FUNCTION)
        address &= evaluator->view->arch->abi->code_address_mask;
    struct module *module = modules_find(evaluator->modules, address);
    const struct symbol *symbol = module ? symbol_at(module, address) : NULL;
    if (!symbol)
        return false;
    AUTO_FREE char *name = symbol_demangle(symbol->name, true);
    buffer_add_text(out, name);
    if (address != symbol->address)
        buffer_printf(out, "+%" PRIu64, address - symbol->address);
    return true;
}
