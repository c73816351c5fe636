#include "dwarf/value/described_array.h"

#include <inttypes.h>

#include "dwarf/source/die.h"
#include "dwarf/value/context.h"
#include "dwarf/value/type_derive.h"
#include "dwarf/value/value_private.h"

struct describing {
    struct evaluator *evaluator;
    struct context context;
    struct evaluation evaluation;
    bool is_fortran;
};

static int tag_if_dynamic(const struct type *type)
{
    Dwarf_Die die = type->die;
    return type->is_dynamic && type->module ? dwarf_tag(&die) : 0;
}

bool type_is_pointed_string(const struct type *type)
{
    return tag_if_dynamic(type) == DW_TAG_pointer_type;
}

bool type_is_described(const struct type *type)
{
    int tag = tag_if_dynamic(type);
    return tag == DW_TAG_array_type || tag == DW_TAG_string_type || tag == DW_TAG_pointer_type;
}

static bool fail(struct describing *describing, enum value_state state, const char *reason)
{
    describing->evaluation.state = state;
    describing->evaluation.reason = reason;
    return false;
}

/* *number stays as it is if the DIE lacks the attribute. */
static bool compute(struct describing *describing, Dwarf_Die *die, unsigned name, int64_t *number)
{
    Dwarf_Attribute attribute;
    uint64_t bits;
    if (!dwarf_attr_integrate(die, name, &attribute))
        return true;
    if (!context_compute(&describing->context, &describing->evaluation, &attribute, &bits))
        return false;
    *number = sign_extend(bits, 8 * die_address_size(die));
    return true;
}

/* NULL where it fails, as for the others that give a type. */
static struct type *array_of(struct describing *describing, const struct type *element,
                             int128_t count)
{
    struct arena *arena = &describing->evaluator->arena;
    struct type type = type_make_array(arena, element, (uint64_t)MIN(MAX(count, 0), INT64_MAX));
    type.is_fortran = describing->is_fortran;
    if (type.kind == TYPE_ARRAY)
        return arena_copy(arena, &type, sizeof type);
    fail(describing, VALUE_ERROR, "its bounds are damaged, or not set yet");
    return NULL;
}

static const struct type *string_of(struct describing *describing, const struct type *character,
                                    int64_t length)
{
    struct type *type = array_of(describing, character, length);
    if (type) {
        type->first_index = 1;
        type_name_set(type, evaluator_printf(describing->evaluator, "character(len=%" PRIu64 ")",
                                             type->count));
    }
    return type;
}

static const struct type *describe_string(struct describing *describing, const struct type *string)
{
    Dwarf_Die die = string->die;
    Dwarf_Attribute attribute;
    uint64_t length = 0;
    uint64_t size = die_number(&die, DW_AT_string_length_byte_size,
                               die_number(&die, DW_AT_byte_size, die_address_size(&die)));
    dwarf_attr(&die, DW_AT_string_length, &attribute);
    if (!context_read_number(&describing->context, &describing->evaluation, &attribute, size,
                             &length))
        return NULL;
    return string_of(describing, string->target, (int64_t)length);
}

/* `*stride` is what it would be if the DIE does not say; it becomes that for the next. */
static struct type *describe_dimension(struct describing *describing, Dwarf_Die *die,
                                       const struct type *element, int64_t *stride)
{
    Dwarf_Sword usual = 0;
    dwarf_default_lower_bound((int)die_language(die), &usual);
    int64_t lower = usual, upper = 0, count = 0;
    if (!compute(describing, die, DW_AT_lower_bound, &lower) ||
        !compute(describing, die, DW_AT_upper_bound, &upper) ||
        !compute(describing, die, DW_AT_count, &count) ||
        !compute(describing, die, DW_AT_byte_stride, stride))
        return NULL;
    bool has_upper = dwarf_hasattr_integrate(die, DW_AT_upper_bound);
    struct type *type =
        array_of(describing, element, has_upper ? (int128_t)upper - lower + 1 : count);
    if (!type)
        return NULL;
    type->is_incomplete = !has_upper && !dwarf_hasattr_integrate(die, DW_AT_count);
    type->first_index = lower;
    type->stride = (uint64_t)*stride != element->size || element->stride ? *stride : 0;
    *stride = (int64_t)((uint64_t)*stride * type->count);
    return type;
}

static void add_bounds(struct buffer *shape, const struct type *dimension)
{
    buffer_add_text(shape, shape->size ? "," : "");
    if (dimension->first_index != 1)
        buffer_printf(shape, "%" PRId64 ":", dimension->first_index);
    if (dimension->is_incomplete)
        buffer_add_char(shape, '*');
    else
        buffer_printf(shape, "%" PRId64,
                      (int64_t)((uint64_t)dimension->first_index + dimension->count - 1));
}

static const struct type *describe_array(struct describing *describing, const struct type *array)
{
    Dwarf_Die die = array->die, dimensions[DESCRIBED_MAX_RANK];
    const struct type *element = array;
    size_t rank = 0;
    DIE_EACH_CHILD(child, &die) {
        dimensions[rank++] = child;
        element = element->target;
    }
    Dwarf_Die element_die = element->die;
    if (type_is_described(element) && dwarf_tag(&element_die) == DW_TAG_string_type &&
        !(element = describe_string(describing, element)))
        return NULL;
    int64_t stride = (int64_t)element->size;
    if (element->is_dynamic || element->kind == TYPE_UNSUPPORTED) {
        fail(describing, VALUE_ERROR, "dwstub cannot read the type of its elements");
        return NULL;
    }
    if (!compute(describing, &die, DW_AT_byte_stride, &stride))
        return NULL;

    unsigned usual = describing->is_fortran ? DW_ORD_col_major : DW_ORD_row_major;
    bool by_columns = die_number(&die, DW_AT_ordering, usual) == DW_ORD_col_major;
    AUTO_BUFFER struct buffer shape = { 0 };
    const struct type *inner = element;
    for (size_t i = 0; i < rank; i++) {
        struct type *type = describe_dimension(
            describing, &dimensions[by_columns ? i : rank - 1 - i], inner, &stride);
        if (!(inner = type))
            return NULL;
        add_bounds(&shape, type);
        if (by_columns)
            type_name_set(type, evaluator_printf(describing->evaluator, "%s (%s)", element->name,
                                                 shape.data));
    }
    return inner;
}

static bool exists(struct describing *describing, Dwarf_Die *die)
{
    int64_t is_allocated = true, is_associated = true;
    if (!compute(describing, die, DW_AT_allocated, &is_allocated) ||
        !compute(describing, die, DW_AT_associated, &is_associated))
        return false;
    return (is_allocated && is_associated) ||
           fail(describing, VALUE_UNREADABLE,
                is_allocated ? "it is not associated" : "it is not allocated");
}

static bool describe(struct describing *describing, struct value *value)
{
    Dwarf_Die die = value->type->die;
    int64_t data = 0;
    if (!exists(describing, &die) || !compute(describing, &die, DW_AT_data_location, &data))
        return false;
    const struct type *type =
        (dwarf_tag(&die) == DW_TAG_string_type ? describe_string : describe_array)(describing,
                                                                                   value->type);
    if (!type)
        return false;
    value->type = type;
    if (dwarf_hasattr(&die, DW_AT_data_location))
        value_move_to(value, low_bits((uint64_t)data, 8 * die_address_size(&die)));
    return true;
}

/* The word that lies `distance` bits from the value's own place. */
static bool read_word(struct describing *describing, const struct value *value, int64_t distance,
                      int64_t *number)
{
    struct value *word = value_derive(value, type_builtin(value->evaluator, BUILTIN_LONG));
    word->bit_offset += (uint64_t)distance;
    if (!value_is_number(value_load(word, value->evaluator->view->live_reads)))
        return fail(describing, word->state, word->reason);
    *number = (int64_t)value_integer(word);
    return true;
}

static const struct type *find_pointed_string(struct describing *describing,
                                              const struct value *value)
{
    Dwarf_Die pointer = value->type->die;
    const struct type *string = type_of_die(value->type->module, &pointer);
    int64_t length, distance = value->type->length_distance;
    if (distance)
        return read_word(describing, value, distance, &length)
                   ? string_of(describing, string->target, length)
                   : NULL;
    if (string->is_dynamic)
        return describe_string(describing, string);
    if (!string->count)
        fail(describing, VALUE_OPTIMIZED_OUT, "the debug information does not give its length");
    return string->count ? string : NULL;
}

static bool describe_pointed_string(struct describing *describing, struct value *value)
{
    int64_t address;
    if (!read_word(describing, value, 0, &address))
        return false;
    if (!address)
        return fail(describing, VALUE_UNREADABLE, "it is not allocated");
    const struct type *type = find_pointed_string(describing, value);
    if (type)
        value_move_to(value, (uint64_t)address);
    value->type = type ?: value->type;
    return type;
}

bool value_describe(struct value *value)
{
    struct describing describing = { value->evaluator,
                                     context_new(value->evaluator, value->type->module,
                                                 value->frame),
                                     { .arena = &value->evaluator->arena },
                                     value->type->is_fortran };
    uint64_t address;
    if (value_address(value, &address))
        describing.context.object = &address;
    if ((type_is_pointed_string(value->type) ? describe_pointed_string : describe)(&describing,
                                                                                   value))
        return true;
    value->state = describing.evaluation.state;
    value->reason = describing.evaluation.reason;
    return false;
}
