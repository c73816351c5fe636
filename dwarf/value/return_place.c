/* Where the C and C++ ABI puts a function's result. */
#include "dwarf/value/return_place.h"

#include "dwarf/source/die.h"

enum {
    SHAPE_MAX_STEPS = 1000
};

/* A return type on its way to being flattened. */
struct flattening {
    struct evaluator *evaluator;
    struct return_shape shape;
    unsigned steps;
    bool is_unknown;
};

static bool is_destructor(Dwarf_Die *method)
{
    const char *name = dwarf_diename(method);
    return name && name[0] == '~';
}

static bool copies_or_moves(Dwarf_Die *class, Dwarf_Die *method)
{
    const char *name = dwarf_diename(method);
    const char *class_name = dwarf_diename(class);
    if (!name || !class_name)
        return false;
    size_t length = strcspn(class_name, "<");
    if (strncmp(name, class_name, length) != 0 || name[length] != '\0')
        return false;
    /* A constructor: it copies or moves if its first argument refers to the class. */
    DIE_EACH_CHILD(parameter, method) {
        Dwarf_Die type;
        if (dwarf_tag(&parameter) != DW_TAG_formal_parameter ||
            die_flag(&parameter, DW_AT_artificial))
            continue;
        return die_follow(&parameter, DW_AT_type, &type) &&
               (dwarf_tag(&type) == DW_TAG_reference_type ||
                dwarf_tag(&type) == DW_TAG_rvalue_reference_type) &&
               die_follow(&type, DW_AT_type, &type) && dwarf_peel_type(&type, &type) == 0 &&
               type.addr == class->addr;
    }
    return false;
}

static bool is_user_provided(Dwarf_Die *method)
{
    return !dwarf_hasattr(method, DW_AT_deleted) && !die_flag(method, DW_AT_artificial) &&
           die_number(method, DW_AT_defaulted, 0) != DW_DEFAULTED_in_class;
}

/* Whether C++ forbids copying the class through registers. Only clang says so outright. */
static bool is_nontrivial(const struct type *type)
{
    Dwarf_Die die = type->die;
    uint64_t convention = die_number(&die, DW_AT_calling_convention, 0);
    if (convention != 0)
        return convention == DW_CC_pass_by_reference;
    bool has_deleted = false, has_usable = false;
    DIE_EACH_CHILD(child, &die) {
        if (die_number(&child, DW_AT_virtuality, 0) != 0)
            return true;
        if (dwarf_tag(&child) != DW_TAG_subprogram)
            continue;
        bool copies = copies_or_moves(&die, &child);
        if ((copies || is_destructor(&child)) && is_user_provided(&child))
            return true;
        if (copies)
            *(dwarf_hasattr(&child, DW_AT_deleted) ? &has_deleted : &has_usable) = true;
    }
    return (has_deleted && !has_usable) || dwarf_hasattr(&die, DW_AT_containing_type);
}

static void add_field(struct return_shape *shape, struct abi_field field, uint64_t alignment)
{
    if (shape->field_count == RETURN_MAX_FIELDS || field.size == 0 || field.offset % alignment != 0)
        shape->in_memory = true;
    else
        shape->fields[shape->field_count++] = field;
}

static void flatten(struct flattening *flat, const struct type *type, uint64_t offset);

static void flatten_members(struct flattening *flat, const struct type *type, uint64_t offset)
{
    size_t count;
    const struct member *members = type_members(type, &count);
    flat->shape.in_memory |= is_nontrivial(type);
    for (size_t i = 0; i < count && !flat->shape.in_memory; i++) {
        uint64_t start = offset + members[i].bit_offset / 8;
        uint64_t size = (members[i].bit_offset % 8 + members[i].bit_size + 7) / 8;
        if (members[i].bit_size == 0) {
            flatten(flat, members[i].type, start);
            continue;
        }
        struct abi_field *last = &flat->shape.fields[MAX(flat->shape.field_count, 1) - 1];
        if (last->class == ABI_INTEGER && start >= last->offset &&
            start < last->offset + last->size)
            last->size = MAX(last->size, start + size - last->offset);
        else
            add_field(&flat->shape, (struct abi_field){ ABI_INTEGER, start, size }, 1);
    }
}

static void flatten(struct flattening *flat, const struct type *type, uint64_t offset)
{
    type = type_complete(flat->evaluator, type);
    struct abi_field field = { ABI_INTEGER, offset, type->size };
    if (++flat->steps > SHAPE_MAX_STEPS || type->kind == TYPE_UNSUPPORTED ||
        (type->is_incomplete && type->kind != TYPE_ARRAY)) {
        flat->is_unknown = true;
    } else if (type->is_vector || type_is_scalar(type)) {
        if (type->kind == TYPE_FLOAT)
            field.class = type->format == FLOAT_X87 ? ABI_X87 : ABI_FLOAT;
        else if (type->is_vector)
            field.class = ABI_VECTOR;
        add_field(&flat->shape, field, MAX(MIN(type->size, 8), 1));
    } else if (type->kind == TYPE_ARRAY || type->kind == TYPE_COMPLEX) {
        uint64_t count = type->kind == TYPE_ARRAY ? type->count : 2;
        for (uint64_t i = 0; i < count && !flat->shape.in_memory && !flat->is_unknown; i++)
            flatten(flat, type->target, offset + i * type->target->size);
    } else if (type->module) {
        flatten_members(flat, type, offset);
    }
}

static bool is_variadic(Dwarf_Die *function)
{
    Dwarf_Die origin = die_origin(function);
    DIE_EACH_CHILD(child, &origin) {
        if (dwarf_tag(&child) == DW_TAG_unspecified_parameters)
            return true;
    }
    return false;
}

struct return_place return_place_of(struct evaluator *evaluator, Dwarf_Die *function,
                                    const struct type *type)
{
    struct flattening flat = {
        .evaluator = evaluator,
        .shape = { .size = type->size,
                   .is_aggregate = type->kind == TYPE_STRUCT || type->kind == TYPE_UNION,
                   .is_complex = type->kind == TYPE_COMPLEX,
                   .is_variadic = function->addr && is_variadic(function) },
    };
    flatten(&flat, type, 0);
    if (flat.is_unknown)
        return (struct return_place){ .kind = RETURN_LOST };
    return evaluator->view->arch->abi->place_return(&flat.shape);
}
