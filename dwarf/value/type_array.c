/* Array types. Each dimension becomes an array of its own. */
#include "base/bytes.h"
#include "dwarf/value/described_array.h"
#include "dwarf/value/type_die.h"

bool dimension_bound(Dwarf_Die *dimension, Dwarf_Attribute *bound)
{
    return dwarf_attr_integrate(dimension, DW_AT_count, bound) ||
           dwarf_attr_integrate(dimension, DW_AT_upper_bound, bound);
}

uint64_t dimension_count(Dwarf_Die *dimension, uint64_t bound)
{
    if (dwarf_hasattr_integrate(dimension, DW_AT_count))
        return bound;
    /* An empty array has the upper bound -1, in as many bits as an address. */
    return low_bits(bound + 1, 8 * die_address_size(dimension));
}

static struct type dimension_type(const struct type_source *source, const struct type *element)
{
    Dwarf_Attribute attribute;
    uint64_t bound;
    bool has_bound = dimension_bound(source->die, &attribute);
    if (has_bound && !element->is_dynamic && attribute.form != DW_FORM_sec_offset &&
        attribute_number(&attribute, &bound))
        return type_defined_here(
            source, type_make_array(source->arena, element, dimension_count(source->die, bound)));
    struct type type = type_made_from(TYPE_ARRAY, element);
    type.is_dynamic = has_bound;
    type.is_incomplete = !has_bound;
    type_name_add_suffix(source->arena, &type, has_bound ? "[variable length]" : "[]");
    return type_defined_here(source, type);
}

static bool starts_at_zero(Dwarf_Die *dimension)
{
    Dwarf_Sword usual;
    if (dwarf_hasattr_integrate(dimension, DW_AT_lower_bound))
        return die_number(dimension, DW_AT_lower_bound, 1) == 0;
    return dwarf_default_lower_bound((int)die_language(dimension), &usual) != 0 || usual == 0;
}

static bool has_stride(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_byte_stride) || dwarf_hasattr(die, DW_AT_bit_stride);
}

/* Fortran's and Ada's arrays may begin at any index, run by columns, skip elements, or lie behind a
 * descriptor. All that is worked out for each value, in described_array.c. */
static bool is_laid_out_as_in_c(Dwarf_Die *array)
{
    if (has_stride(array) || dwarf_hasattr(array, DW_AT_data_location) ||
        die_number(array, DW_AT_ordering, DW_ORD_row_major) != DW_ORD_row_major)
        return false;
    DIE_EACH_CHILD(child, array) {
        if (dwarf_tag(&child) != DW_TAG_subrange_type || has_stride(&child) ||
            !starts_at_zero(&child))
            return false;
    }
    return true;
}

static struct type described_array(const struct type_source *source)
{
    const struct type *element = type_source_inner(source, source->die);
    struct type type = *element;
    AUTO_BUFFER struct buffer shape = { 0 };
    bool is_known = !dwarf_hasattr(source->die, DW_AT_bit_stride);
    DIE_EACH_CHILD(child, source->die) {
        is_known &= dwarf_tag(&child) == DW_TAG_subrange_type &&
                    !dwarf_hasattr(&child, DW_AT_bit_stride) &&
                    shape.size / strlen(",:") + 1 < DESCRIBED_MAX_RANK;
        if (!is_known)
            break;
        type = type_made_from(TYPE_ARRAY, arena_copy(source->arena, &type, sizeof type));
        type.is_incomplete = true;
        buffer_add_text(&shape, shape.size ? ",:" : ":");
    }
    if (!is_known || !shape.size) {
        type = type_made_from(TYPE_UNSUPPORTED, element);
        type.target = NULL;
        type_name_add_suffix(source->arena, &type, "[...]");
        return type;
    }
    type.is_incomplete = false;
    type.is_dynamic = true;
    type_name_add_suffix(source->arena, &type, arena_printf(source->arena, "(%s)", shape.data));
    return type_defined_here(source, type);
}

struct type type_make_string(const struct type_source *source)
{
    struct type character = { TYPE_INTEGER, .size = 1, .is_character = true };
    type_name_set(&character, "character");
    const struct type *stated = type_source_inner(source, source->die);
    const struct type *element =
        stated->is_character ? stated : arena_copy(source->arena, &character, sizeof character);
    bool is_dynamic = dwarf_hasattr(source->die, DW_AT_string_length);
    struct type type = type_make_array(
        source->arena, element,
        is_dynamic ? 0 : die_number(source->die, DW_AT_byte_size, 0) / element->size);
    type.is_dynamic = is_dynamic;
    type.first_index = 1;
    type_name_set(&type, is_dynamic ? "character(len=*)"
                                    : arena_printf(source->arena, "character(len=%ju)",
                                                   (uintmax_t)type.count));
    return type_defined_here(source, type);
}

struct type type_make_dimensions(const struct type_source *source)
{
    if (!is_laid_out_as_in_c(source->die))
        return described_array(source);
    Dwarf_Die dimensions[TYPE_MAX_DEPTH];
    size_t count = 0;
    DIE_EACH_CHILD(child, source->die) {
        if (count == COUNT_OF(dimensions))
            return type_unknown;
        dimensions[count++] = child;
    }
    if (count == 0) /* Its own DIE will do for one without a bound. */
        dimensions[count++] = *source->die;
    struct type type = *type_source_inner(source, source->die);
    struct type_source dimension = *source;
    while (count > 0) {
        dimension.die = &dimensions[--count];
        type = dimension_type(&dimension, arena_copy(source->arena, &type, sizeof type));
    }
    type.is_vector = die_flag(source->die, DW_AT_GNU_vector);
    if (type.is_vector) /* One of three elements has room for four. */
        type.size = MAX(type.size, die_number(source->die, DW_AT_byte_size, 0));
    return type;
}
