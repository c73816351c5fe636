/* Fortran's `class(t)`. gfortran makes it a struct of the `_data` and a `_vptr`, which points to a
 * variable `__vtab_NAME` of the type `__vtype_NAME`. */
#include "dwarf/module/symbols.h"
#include "dwarf/value/dynamic.h"
#include "dwarf/value/type_derive.h"
#include "dwarf/value/value_private.h"

bool type_is_fortran_class(const struct type *type)
{
    return type->is_fortran && type->kind == TYPE_STRUCT &&
           !strncmp(type_own_name(type), "__class_", strlen("__class_"));
}

/* The table's `_def_init` points to a default object of its owner. NULL unless that is a derived
 * type, and is described. */
static const struct type *owner_of_table(struct evaluator *evaluator, uint64_t address)
{
    struct module *module = modules_find(evaluator->modules, address);
    const struct symbol *symbol = module ? symbol_at(module, address) : NULL;
    const char *name =
        symbol && symbol->address == address ? strstr(symbol->name, "__vtab_") : NULL;
    if (!name)
        return NULL;
    name += strlen("__vtab_");
    const struct type *type = type_class_named(
        evaluator, module,
        evaluator_printf(evaluator, "__vtype_%.*s", (int)strcspn(name, "."), name));
    if (!type)
        return NULL;
    const struct value *table = value_at(evaluator, type, address);
    const struct value *example = value_member(table, "_def_init");
    const struct value *size = value_member(table, "_size");
    const struct type *owner = example ? example->type->target : NULL;
    bool fits = owner && owner->kind == TYPE_STRUCT && size && value_is_number(size) &&
                value_integer(size) == owner->size;
    return fits ? owner : NULL;
}

/* The same shape, with each element where it was. */
static const struct type *with_element(struct evaluator *evaluator, const struct type *type,
                                       const struct type *element)
{
    if (type->kind != TYPE_ARRAY || !type->target)
        return element;
    struct type *array = arena_copy(&evaluator->arena, type, sizeof *array);
    array->stride = type->stride ?: (int64_t)type->target->size;
    array->target = with_element(evaluator, type->target, element);
    type_name_set(
        array, evaluator_printf(evaluator, "%s %s", element->name, strrchr(type->name, '(') ?: ""));
    return array;
}

struct dynamic value_fortran_class(const struct value *class)
{
    struct evaluator *evaluator = class->evaluator;
    const struct value *data = value_member(class, "_data"), *table = value_member(class, "_vptr");
    if (!data || !table || data->state != VALUE_OK || !data->type->target)
        return (struct dynamic){ 0 };
    if (value_is_number(data) && !value_integer(data))
        return (struct dynamic){ .object = value_derive_unknown(data, class->type, VALUE_UNREADABLE,
                                                                "it is not allocated") };

    const struct type *owner =
        value_is_number(table) ? owner_of_table(evaluator, (uint64_t)value_integer(table)) : NULL;
    const struct type *declared = data->type;
    while (declared->target)
        declared = declared->target;
    if (!owner && declared->kind != TYPE_STRUCT)
        return (struct dynamic){ .object = value_derive_unknown(
                                     data, class->type, VALUE_ERROR,
                                     "the debug information does not give its dynamic type") };
    if (!owner || !strcmp(type_own_name(declared), type_own_name(owner)))
        return (struct dynamic){ 0 };
    const struct value *object =
        data->type->kind == TYPE_ARRAY
            ? value_reinterpret(data, with_element(evaluator, data->type, owner))
            : value_dereference(value_reinterpret(data, type_pointer_to(evaluator, owner)));
    return (struct dynamic){ type_own_name(owner), .object = object };
}
