/* Where the C and C++ ABI puts a function's result. */
#include "dwarf/value/return_place.h"

#include "dwarf/source/die.h"
#include "dwarf/value/copying.h"

enum {
    SHAPE_MAX_STEPS = 1000,
    SHAPE_MAX_SIZE = 64, /* Nothing larger is returned in registers. */
};

/* A return type on its way to being flattened. */
struct flattening {
    struct evaluator *evaluator;
    struct return_shape shape;
    unsigned steps;
    bool is_unknown;
    bool may_be_elsewhere; /* Than in the registers that the shape leads to. */
    bool has_hole;         /* It may be a bit field without a name, which counts as an integer. */
};

static void add_field(struct return_shape *shape, struct abi_field field, uint64_t alignment)
{
    if (shape->field_count == RETURN_MAX_FIELDS || field.size == 0 || field.offset % alignment != 0)
        shape->in_memory = true;
    else
        shape->fields[shape->field_count++] = field;
}

/* The ABIs leave these out, and compilers differ. */
static bool is_odd_vector(const struct type *type)
{
    return type->is_vector && (type->size < sizeof(uint64_t) || type->count == 1);
}

static bool is_atomic(Dwarf_Die member)
{
    for (unsigned depth = 0; depth < TYPE_MAX_DEPTH && die_follow(&member, DW_AT_type, &member);
         depth++) {
        int tag = dwarf_tag(&member);
        if (tag == DW_TAG_atomic_type || tag == DW_TAG_pointer_type)
            return tag == DW_TAG_atomic_type;
    }
    return false;
}

/* Compilers differ on these too. */
static bool is_odd_member(const struct member *member)
{
    Dwarf_Die die = member->die;
    if (member->type->kind == TYPE_ARRAY && member->type->size == 0)
        return true;
    return die.addr && is_atomic(die) && die_producer_has(&die, "clang");
}

/* Whether there is more room around its members than their alignment calls for. */
static bool has_hole(struct evaluator *evaluator, const struct type *type)
{
    size_t count;
    const struct member *members = type_members(type, &count);
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t start = members[i].bit_offset / 8;
        if (start >= end + type_alignment(evaluator, members[i].type))
            return true;
        end = MAX(end, start + members[i].type->size);
    }
    return count > 0 && type->size >= end + type_alignment(evaluator, type);
}

static void flatten(struct flattening *flat, const struct type *type, uint64_t offset);

static void flatten_members(struct flattening *flat, const struct type *type, uint64_t offset)
{
    size_t count;
    const struct member *members = type_members(type, &count);
    enum class_passing passing = class_passing_of(flat->evaluator, type);
    flat->shape.in_memory |= passing == PASSED_IN_MEMORY;
    flat->may_be_elsewhere |= passing == PASSING_UNKNOWN;
    flat->has_hole |= type->size <= SHAPE_MAX_SIZE && has_hole(flat->evaluator, type);
    for (size_t i = 0; i < count && !flat->shape.in_memory; i++) {
        flat->may_be_elsewhere |= is_odd_member(&members[i]);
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
    if (++flat->steps > SHAPE_MAX_STEPS || type->kind == TYPE_UNSUPPORTED || is_odd_vector(type) ||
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
                   .is_aggregate = type_has_members(type),
                   .is_complex = type->kind == TYPE_COMPLEX,
                   .is_variadic = function->addr && is_variadic(function) },
    };
    flatten(&flat, type, 0);
    for (size_t i = 0; i < flat.shape.field_count; i++)
        flat.may_be_elsewhere |= flat.has_hole && flat.shape.fields[i].class != ABI_INTEGER;
    const struct return_place lost = { .kind = RETURN_LOST };
    struct return_place place =
        flat.is_unknown ? lost : evaluator->view->arch->abi->place_return(&flat.shape);
    return flat.may_be_elsewhere && place.kind == RETURN_IN_REGISTERS ? lost : place;
}
