/* From a value to its members and elements, and to what it points to. */
#include <inttypes.h>

#include "dwarf/machine/loclist.h"
#include "dwarf/source/die.h"
#include "dwarf/value/context.h"
#include "dwarf/value/value_private.h"

enum {
    MEMBER_SEARCH_MAX_STEPS = 100000
};

static uint64_t live_reads(const struct value *value)
{
    return value->evaluator->view->live_reads;
}

static struct value *misuse(const struct value *value, const struct type *type, const char *what)
{
    const char *reason =
        evaluator_printf(value->evaluator, "a value of type %s %s", value->type->name, what);
    return value_derive_unknown(value, type, VALUE_ERROR, reason);
}

static struct value *derive_computed_member(const struct value *value, const struct member *member)
{
    uint64_t address;
    if (!value_address(value, &address))
        return value_derive_unknown(value, member->type, VALUE_OPTIMIZED_OUT,
                                    "its place depends on the address of an object that has none");
    struct context context = context_new(value->evaluator, value->type->module, value->frame);
    context.object = &address;
    Dwarf_Die die = member->die;
    Dwarf_Attribute attribute;
    dwarf_attr_integrate(&die, DW_AT_data_member_location, &attribute);
    struct evaluation evaluation = { .arena = &value->evaluator->arena };
    struct value *part = value_derive(value, member->type);
    part->location =
        machine_locate(&context.host, &evaluation,
                       &location_list_of(context.module, &attribute)->otherwise, &address);
    part->bit_offset = member->bit_offset;
    return part;
}

static struct value *unsized_member(const struct value *value, const struct member *member)
{
    struct value *part =
        value->state != VALUE_OK
            ? value_derive_unknown(value, member->type, value->state, value->reason)
        : value->type->is_fitted
            ? value_derive_untold(value, member->type)
            : value_derive_unknown(value, member->type, VALUE_ERROR,
                                   "its place and type are known only through a wide pointer");
    part->name = member->name;
    return part;
}

static struct value *load_member(const struct value *value, const struct member *member)
{
    if (type_is_unsized(member->type))
        return unsized_member(value, member);
    uint64_t before = live_reads(value);
    struct value *part;
    if (member->is_computed) {
        part = derive_computed_member(value, member);
    } else {
        part = value_derive(value, member->type);
        part->bit_offset += member->bit_offset;
    }
    part->name = member->name;
    part->is_base = member->is_base;
    part->bit_size = type_is_scalar(member->type) ? member->bit_size : 0;
    return value_load(part, before);
}

static const struct value *load_variant(const struct value *value,
                                        const struct member *discriminant)
{
    const struct type *nothing = type_builtin(value->evaluator, BUILTIN_VOID);
    const struct value *selector = discriminant ? load_member(value, discriminant) : NULL;
    if (selector && selector->state != VALUE_OK)
        return value_unknown_like(selector, nothing);
    const struct member *variant = type_variant(
        value->type, selector && value_is_number(selector) ? value_integer(selector) : 0);
    return variant ? load_member(value, variant)
                   : misuse(value, nothing,
                            value->type->is_rust ? "holds none of its variants"
                                                 : "has a variant that dwstub cannot read");
}

static struct value *load_element(const struct value *array, uint64_t index)
{
    const struct type *type = array->type->target;
    if (index != 0 && type->is_incomplete)
        return misuse(array, type, "has elements of unknown size");
    uint64_t address, distance = index * ((uint64_t)array->type->stride ?: type->size);
    if (array->type->stride && value_address(array, &address))
        return value_load(value_derive_at(array, type, address + distance), live_reads(array));
    struct value *element = value_derive(array, type);
    element->bit_offset += 8 * distance;
    return value_load(element, live_reads(array));
}

uint64_t value_part_count(const struct value *value)
{
    const struct member *discriminant;
    size_t count;
    if (value->type->kind == TYPE_ARRAY)
        return value->type->count;
    if (value->type->kind == TYPE_COMPLEX)
        return 2;
    type_members(value->type, &count);
    return count + type_has_variants(value->type, &discriminant);
}

const struct value *value_part(const struct value *value, uint64_t index)
{
    if (value->type->kind == TYPE_ARRAY || value->type->kind == TYPE_COMPLEX) {
        struct value *element = load_element(value, index);
        if (value->type->kind == TYPE_ARRAY)
            element->name = evaluator_printf(value->evaluator, "[%" PRId64 "]",
                                             (int64_t)(index + (uint64_t)value->type->first_index));
        else
            element->name = index == 0 ? "real" : "imag";
        return element;
    }
    size_t count;
    const struct member *members = type_members(value->type, &count);
    const struct member *discriminant = NULL;
    if (index < count)
        return load_member(value, &members[index]);
    type_has_variants(value->type, &discriminant);
    return load_variant(value, discriminant);
}

/* Seen with its definition, if its own unit only declares it. */
static const struct value *completed(const struct value *value)
{
    const struct type *type = type_complete(value->evaluator, value->type);
    return type == value->type ? value : value_reinterpret(value, type);
}

const struct value *value_select(const struct value *value, const struct member *member)
{
    if (value->type->is_fitted && type_is_unsized(member->type))
        member = &value->type->members[value->type->member_count - 1];
    return completed(load_member(completed(value), member));
}

static const struct value *find_member(const struct value *value, const char *name, unsigned depth,
                                       unsigned *steps)
{
    size_t count;
    const struct member *members = type_members(value->type, &count);
    for (size_t i = 0; i < count; i++) {
        if (members[i].name && strcmp(members[i].name, name) == 0)
            return completed(load_member(value, &members[i]));
    }
    for (size_t i = 0; i < count && depth < TYPE_MAX_DEPTH; i++) {
        if ((members[i].name && !members[i].is_base) || ++*steps > MEMBER_SEARCH_MAX_STEPS)
            continue;
        const struct value *found =
            find_member(completed(load_member(value, &members[i])), name, depth + 1, steps);
        if (found)
            return found;
    }
    return NULL;
}

const struct value *value_member(const struct value *value, const char *name)
{
    unsigned steps = 0;
    return find_member(completed(value), name, 0, &steps);
}

static const struct piece *pointer_piece(const struct value *pointer)
{
    uint64_t offset = pointer->bit_offset;
    return location_piece_at(&pointer->location, &offset);
}

static struct value *follow_synthetic(const struct value *pointer, const struct type *type)
{
    const struct piece *piece = pointer_piece(pointer);
    struct arena *arena = &pointer->evaluator->arena;
    Dwarf_Die die;
    if (!pointer->module || !die_at_offset(piece->unit, piece->target_die, false, &die))
        return value_derive_unknown(pointer, type, VALUE_ERROR,
                                    "the debug information has a damaged reference");
    if ((uint64_t)piece->target_offset > TYPE_MAX_SIZE)
        return value_derive_unknown(pointer, type, VALUE_OPTIMIZED_OUT,
                                    "it lies outside the object that the pointer belongs to");
    uint64_t before = live_reads(pointer);
    struct context context = context_new(pointer->evaluator, pointer->module, pointer->frame);
    struct evaluation evaluation = { .arena = arena };
    struct value *target = value_derive(pointer, type);
    target->location = location_fit(arena, context_locate_referenced(&context, &evaluation, &die),
                                    type_of_die(pointer->module, &die)->size);
    target->location.is_pointee = true;
    target->bit_offset = 8 * (uint64_t)piece->target_offset;
    return value_load(target, before);
}

const struct value *value_synthetic_add(const struct value *pointer, int64_t count)
{
    struct piece piece = *pointer_piece(pointer);
    uint64_t distance = (uint64_t)count * MAX(pointer->type->target->size, 1);
    piece.target_offset = (int64_t)((uint64_t)piece.target_offset + distance);
    piece.bit_size = PIECE_WHOLE;
    struct value *moved = value_derive(pointer, pointer->type);
    moved->location = location_of_piece(&pointer->evaluator->arena, piece);
    moved->bit_offset = 0;
    return value_load(moved, live_reads(pointer));
}

/* The element at `index` from `address`, of a type whose size may depend on the frame. */
static const struct value *element_in_memory(const struct value *source, const struct type *type,
                                             uint64_t address, int64_t index)
{
    if (index != 0 && type->is_dynamic)
        type = value_load(value_derive_at(source, type, address), live_reads(source))->type;
    if (index != 0 && (type->is_incomplete || type->kind == TYPE_UNSUPPORTED))
        return misuse(source, type, "has elements of unknown size");
    address += (uint64_t)index * type->size;
    return value_load(value_derive_at(source, type, address), live_reads(source));
}

static const struct value *array_element(const struct value *array, int64_t index)
{
    const struct type *type = array->type->target;
    uint64_t address;
    if (value_address(array, &address) && array->type->stride)
        return load_element(array, (uint64_t)index);
    if (value_address(array, &address))
        return element_in_memory(array, type_complete(array->evaluator, type), address, index);
    if (array->state != VALUE_OK)
        return value_unknown_like(array, type);
    if (index < 0 || (uint64_t)index >= array->type->count)
        return misuse(array, type, "that is not in memory has no such element");
    return load_element(array, (uint64_t)index);
}

static const struct value *pointer_element(const struct value *pointer, const struct type *type,
                                           int64_t index)
{
    if (pointer->state != VALUE_OK)
        return value_unknown_like(pointer, type);
    if (type->kind == TYPE_VOID)
        return misuse(pointer, type, "points to nothing that can be shown");
    if (pointer->is_synthetic)
        return follow_synthetic(index ? value_synthetic_add(pointer, index) : pointer, type);
    return element_in_memory(pointer, type, (uint64_t)value_integer(pointer), index);
}

const struct value *value_element(const struct value *value, int64_t index)
{
    const struct type *type = value->type;
    if (type->kind == TYPE_ARRAY)
        return array_element(value, index);
    if (type->kind != TYPE_POINTER && type->kind != TYPE_REFERENCE)
        return misuse(value, type, "is neither a pointer nor an array");
    return pointer_element(value, type_complete(value->evaluator, type->target), index);
}

const struct value *value_dereference(const struct value *value)
{
    return value_element(value, 0);
}

const struct value *value_peek(const struct value *pointer)
{
    return pointer_element(pointer,
                           type_complete_cheaply(pointer->evaluator, pointer->type->target), 0);
}

const struct value *value_address_of(const struct value *value)
{
    const struct type *type = type_pointer_to(value->evaluator, value->type);
    uint64_t address;
    if (value_address(value, &address)) {
        struct value *pointer = value_copy(value_from_integer(value->evaluator, type, address));
        pointer->live = value->live;
        pointer->frame = value->frame;
        return pointer;
    }
    if (value->state != VALUE_OK)
        return value_unknown_like(value, type);
    const char *reason = "it has no address: it is not in memory";
    if (value->bit_size > 0)
        reason = "it has no address: it is a bit field";
    else if (value->origin == ORIGIN_REGISTER)
        reason = "it has no address: it is in a register";
    return value_derive_unknown(value, type, VALUE_ERROR, reason);
}
