#include "stub/session/call_arguments.h"

#include "dwarf/expr/arithmetic.h"
#include "dwarf/source/die.h"

bool call_is_laid_out_alike(const struct type *first, const struct type *second)
{
    if (first->kind != second->kind)
        return false;
    if (type_has_members(first) || first->kind == TYPE_ENUM)
        return type_is_same(first, second);
    return first->size == second->size &&
           (first->is_signed == second->is_signed ||
            (first->is_character && second->is_character)) &&
           (first->kind != TYPE_POINTER || call_is_laid_out_alike(first->target, second->target));
}

/* The object itself, or its base class of that type; or NULL. */
static const struct value *as_type(const struct value *object, const struct type *type,
                                   unsigned depth)
{
    if (call_is_laid_out_alike(object->type, type))
        return object;
    const struct type *class = type_complete(object->evaluator, object->type);
    size_t count = 0;
    const struct member *members = type_has_members(class) ? type_members(class, &count) : NULL;
    const struct value *base = NULL;
    for (size_t i = 0; i < count && !base && depth < CALL_MAX_BASE_DEPTH; i++)
        base =
            members[i].is_base ? as_type(value_select(object, &members[i]), type, depth + 1) : NULL;
    return base;
}

/* An array that is in no memory is a string that the user has typed, and stays as it is. */
static const struct value *decayed(const struct value *value)
{
    uint64_t address;
    if (value->type->kind == TYPE_ARRAY && value_address(value, &address))
        return value_address_of(value_element(value, 0));
    return value->type->kind == TYPE_FUNCTION ? value_address_of(value) : value;
}

/* Each of these gives NULL if the value does not fit. */

const struct value *call_fit_pointer(const struct value *value, const struct type *type)
{
    if (value->type->kind == TYPE_INTEGER && value_is_number(value))
        return value_integer(value) == 0 ? expr_convert(value, type) : NULL;
    if (value->type->kind != TYPE_POINTER && value->type->kind != TYPE_ARRAY)
        return NULL;
    const struct type *given = value->type->target, *wanted = type->target;
    if (given->kind == TYPE_VOID || wanted->kind == TYPE_VOID ||
        call_is_laid_out_alike(given, wanted))
        return value;
    const struct value *base =
        type_has_members(given) ? as_type(value_dereference(value), wanted, 0) : NULL;
    if (base && value_is_number(value) && value_integer(value) == 0)
        return value;
    return base ? value_address_of(base) : NULL;
}

static const struct value *fit_scalar(const struct value *value, const struct type *type)
{
    value = decayed(value);
    if (type->kind == TYPE_POINTER)
        return call_fit_pointer(value, type);
    if (value->type->kind == TYPE_ARRAY && type->kind == TYPE_BOOL)
        return value_from_integer(value->evaluator, type, true);
    bool fits = type_is_scalar(value->type) && type_is_scalar(type) &&
                (value->type->kind != TYPE_POINTER || type->kind == TYPE_BOOL);
    if (!fits)
        return NULL;
    return value_is_number(value) ? expr_convert_implicitly(value, type) : value;
}

/* What a function wrote to a converted copy would be lost. */
static bool binds_to_copy(const struct type *reference)
{
    Dwarf_Die die = reference->die;
    return dwarf_tag(&die) == DW_TAG_rvalue_reference_type || reference->target->is_const;
}

static const struct value *fit_reference(const struct value *value, const struct type *type)
{
    const struct value *object = as_type(value, type->target, 0);
    uint64_t address;
    if (object && value_address(object, &address))
        return value_address_of(object);
    if (value->state != VALUE_OK)
        return value;
    const struct value *number = binds_to_copy(type) ? fit_scalar(value, type->target) : NULL;
    if (!number || !value_is_number(number))
        return number && number->state != VALUE_OK ? number : NULL;
    return value_from_bytes(value->evaluator, type_array_of(value->evaluator, type->target, 1),
                            number->bytes);
}

/* C's rules for an argument without a parameter. */
static const struct value *promoted(const struct value *value)
{
    value = decayed(value);
    if (value->type->kind == TYPE_FLOAT && value->type->size < sizeof(double))
        return fit_scalar(value, type_builtin(value->evaluator, BUILTIN_DOUBLE));
    return type_is_scalar(value->type) || value->type->kind == TYPE_ARRAY ? value : NULL;
}

/* `type` is the parameter's, or NULL. */
static struct error *add_argument(const struct value *value, const struct type *type,
                                  UT_array *arguments)
{
    if (value->type->kind == TYPE_REFERENCE)
        value = value_dereference(value);
    const struct type *wanted = type && type->kind == TYPE_REFERENCE ? type->target : type;
    const struct value *fitted = !type            ? promoted(value)
                                 : wanted != type ? fit_reference(value, type)
                                                  : fit_scalar(value, type);
    if (!fitted && (!type || (!type_is_scalar(type) && call_is_laid_out_alike(value->type, type))))
        return error_new(ERROR_UNSUPPORTED,
                         "'%s' is passed by value, and dwstub passes only "
                         "numbers, pointers and references",
                         value->type->name);
    if (!fitted)
        return error_new(ERROR_INVALID, "it takes '%s', not '%s'", type->name, value->type->name);
    if (fitted->state != VALUE_OK || fitted->is_synthetic)
        return error_new(ERROR_INVALID, "an argument is unknown: %s",
                         fitted->reason ?: "it is optimized out");
    if (type_is_scalar(fitted->type) && fitted->type->size > sizeof(uint64_t))
        return error_new(ERROR_UNSUPPORTED, "dwstub cannot pass '%s'", fitted->type->name);
    utarray_push_back(arguments, (const void *)&fitted);
    return NULL;
}

/* gcc gathers the parameters of a pack in a DIE of their own. */
static bool list_children(struct module *module, Dwarf_Die *parent, UT_array *types,
                          bool *takes_self)
{
    bool is_open = false;
    DIE_EACH_CHILD(child, parent) {
        int tag = dwarf_tag(&child);
        is_open |= tag == DW_TAG_unspecified_parameters;
        if (tag == DW_TAG_GNU_formal_parameter_pack && dwarf_tag(parent) != tag)
            list_children(module, &child, types, takes_self);
        if (tag != DW_TAG_formal_parameter)
            continue;
        *takes_self |= die_flag(&child, DW_AT_artificial);
        const struct type *type = type_of_die(module, &child);
        utarray_push_back(types, (const void *)&type);
    }
    return is_open;
}

bool call_list_parameters(struct callee *callee, UT_array *types, bool *takes_self)
{
    /* Rust has no other methods that are called through an object. */
    *takes_self = !callee->die.addr || die_language(&callee->die) == DW_LANG_Rust;
    if (!callee->die.addr)
        return true;
    Dwarf_Die function = die_origin(&callee->die);
    return list_children(callee->module, &function, types, takes_self);
}

struct error *call_fit_arguments(const struct call_wish *wish, struct callee *callee,
                                 const struct value *self)
{
    AUTO_ARRAY UT_array types = ARRAY_OF(const struct type *);
    bool takes_self;
    call_list_parameters(callee, &types, &takes_self);
    size_t first = self && takes_self, wanted = utarray_len(&types);
    for (size_t i = 0; i < first + utarray_len(&wish->arguments); i++) {
        const struct type *type = i < wanted ? *ARRAY_AT(const struct type *, &types, i) : NULL;
        const struct value *value =
            i < first ? self : ARRAY_AT(struct call_argument, &wish->arguments, i - first)->value;
        if (i < first && (!type || type->kind == TYPE_POINTER))
            value = value_address_of(self);
        TRY(add_argument(value, type, &callee->arguments));
    }
    return NULL;
}
