#include "dwarf/value/library.h"

#include "dwarf/source/die.h"

enum {
    PATH_MAX_STEPS = 4,
    DIGEST_MAX_SIZE = 4096, /* Of one string or vector. */
    DIGEST_MAX_PARTS = 200,
};

enum shape {
    SHAPE_STRING,
    SHAPE_VECTOR,
    SHAPE_RAW_VECTOR, /* Its pointer is to bytes; the elements are of its first type parameter. */
    SHAPE_WRAPPER,    /* Of one array or pointer. */
};

/* A name that ends with '*' is a prefix. Members are named by paths, in which '?' marks a step that
 * older versions of the library lack. */
static const struct layout {
    const char *name;
    enum shape shape;
    const char *start[PATH_MAX_STEPS];
    const char *extent[PATH_MAX_STEPS]; /* The length, or a pointer past the end. */
} layouts[] = {
    { "basic_string<char,*", SHAPE_STRING, { "_M_dataplus", "_M_p" }, { "_M_string_length" } },
    { "basic_string_view<char,*", SHAPE_STRING, { "_M_str" }, { "_M_len" } },
    { "vector<*", SHAPE_VECTOR, { "_M_impl", "_M_start" }, { "_M_impl", "_M_finish" } },
    { "array<*", SHAPE_WRAPPER, .start = { "_M_elems" } },
    { "unique_ptr<*", SHAPE_WRAPPER, .start = { "_M_t" } },
    { "shared_ptr<*", SHAPE_WRAPPER, .start = { "_M_ptr" } },

    { "&str", SHAPE_STRING, { "data_ptr" }, { "length" } },
    { "&[*", SHAPE_VECTOR, { "data_ptr" }, { "length" } },
    { "&mut [*", SHAPE_VECTOR, { "data_ptr" }, { "length" } },
    { "String", SHAPE_STRING, { "vec", "buf", "?inner", "ptr" }, { "vec", "len" } },
    { "Vec<*", SHAPE_RAW_VECTOR, { "buf", "?inner", "ptr" }, { "len" } },
};

static const struct layout *layout_of(const struct type *type)
{
    Dwarf_Die die = type->die;
    const char *name = type->kind == TYPE_STRUCT && type->module ? dwarf_diename(&die) : NULL;
    for (const struct layout *layout = layouts; name && layout < layouts + COUNT_OF(layouts);
         layout++) {
        size_t length = *name == *layout->name ? strcspn(layout->name, "*") : 0;
        if (length && !strncmp(name, layout->name, length) &&
            (layout->name[length] || !name[length]))
            return layout;
    }
    return NULL;
}

/* The libraries wrap a pointer in layers of structs, each with its payload last. NULL if there is
 * none. */
static const struct value *payload(const struct value *wrapper)
{
    size_t count;
    const struct member *members = type_members(wrapper->type, &count);
    while (count > 0 && members[count - 1].type->size == 0)
        count--;
    return count ? value_part(wrapper, count - 1) : NULL;
}

/* NULL where a member is missing. */
static const struct value *follow(const struct value *value, const char *const path[PATH_MAX_STEPS])
{
    for (size_t i = 0; value && i < PATH_MAX_STEPS && path[i]; i++) {
        bool is_optional = *path[i] == '?';
        value = value_member(value, path[i] + is_optional) ?: is_optional ? value : NULL;
    }
    for (int depth = 0; value && value->type->kind == TYPE_STRUCT && depth < TYPE_MAX_DEPTH;
         depth++)
        value = payload(value);
    return value;
}

static const struct type *element_type(const struct layout *layout, const struct value *value,
                                       const struct value *start)
{
    if (layout->shape == SHAPE_STRING)
        return type_builtin(value->evaluator, BUILTIN_CHAR);
    if (layout->shape == SHAPE_VECTOR)
        return type_complete(value->evaluator, start->type->target);
    Dwarf_Die die = value->type->die;
    DIE_EACH_CHILD(child, &die) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            return type_of_die(value->type->module, &child);
    }
    return NULL;
}

/* Negative if the two pointers cannot be the ends of one array. */
static int128_t count_between(const struct value *start, const struct value *end,
                              const struct type *element)
{
    int128_t size = value_integer(end) - value_integer(start);
    return element->size && size % element->size == 0 ? size / element->size : -1;
}

static const struct value *array_from(const struct value *start, const struct value *extent,
                                      const struct type *element)
{
    struct evaluator *evaluator = start->evaluator;
    const struct type *empty = type_array_of(evaluator, element, 0);
    const struct value *unknown = start->state != VALUE_OK ? start : extent;
    bool has_end = extent->type->kind == TYPE_POINTER;
    if (unknown->state != VALUE_OK)
        return value_unknown(evaluator, empty, unknown->state, unknown->reason);
    if (!value_is_number(extent) || (has_end && start->is_synthetic))
        return value_unknown(evaluator, empty, VALUE_OPTIMIZED_OUT, "its length is not known");

    int128_t count = has_end ? count_between(start, extent, element) : value_integer(extent);
    const struct type *array = type_array_of(evaluator, element, (uint64_t)count);
    if (count < 0 || array->kind != TYPE_ARRAY)
        return value_unknown(evaluator, empty, VALUE_ERROR,
                             "it is damaged, or not constructed yet");
    /* Without elements the pointer leads nowhere, so any known value has to stand behind them. */
    const struct value *first =
        count ? value_dereference(start) : value_from_integer(evaluator, extent->type, 0);
    struct value *contents = value_copy(value_reinterpret(first, array));
    contents->live |= extent->live;
    return contents;
}

static bool owns_elements(const struct layout *layout)
{
    return layout->shape != SHAPE_WRAPPER && *layout->name != '&';
}

const struct value *library_contents(const struct value *value)
{
    const struct layout *layout = layout_of(value->type);
    const struct value *start = layout ? follow(value, layout->start) : NULL;
    if (!start)
        return NULL;
    if (layout->shape == SHAPE_WRAPPER)
        return start->type->kind == TYPE_POINTER || start->type->kind == TYPE_ARRAY ? start : NULL;

    const struct value *extent = follow(value, layout->extent);
    if (start->type->kind != TYPE_POINTER || !extent || !type_is_scalar(extent->type))
        return NULL;
    const struct type *element = element_type(layout, value, start);
    if (element && value->is_outdated && owns_elements(layout))
        return value_unknown(value->evaluator, type_array_of(value->evaluator, element, 0),
                             VALUE_NO_ENTRY_VALUE,
                             "its elements may have been changed or freed since");
    return element ? array_from(start, extent, element) : NULL;
}

static unsigned digest_parts(const struct value *value, unsigned *budget)
{
    const struct layout *layout = layout_of(value->type);
    const struct value *contents = layout && owns_elements(layout) ? library_contents(value) : NULL;
    unsigned digest = 0;
    if (contents) {
        uint8_t bytes[DIGEST_MAX_SIZE];
        size_t size = value_read(contents, 0, bytes, MIN(contents->type->size, sizeof bytes));
        HASH_VALUE(bytes, size, digest);
    } else if (value->type->kind == TYPE_STRUCT && value->state == VALUE_OK) {
        for (uint64_t i = 0; i < value_part_count(value) && *budget; i++) {
            --*budget;
            digest = digest * 31 + digest_parts(value_part(value, i), budget);
        }
    }
    return digest;
}

unsigned library_digest(const struct value *value)
{
    return digest_parts(value, &(unsigned){ DIGEST_MAX_PARTS });
}

bool library_is_string(const struct value *value)
{
    const struct layout *layout = layout_of(value->type);
    return layout && layout->shape == SHAPE_STRING && library_contents(value);
}
