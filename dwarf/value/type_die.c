/* Types from DIEs. Members are read on demand (members.c), so no valid type needs itself here. */
#include "base/alloc.h"
#include "base/bytes.h"
#include "dwarf/module/memo.h"
#include "dwarf/source/die.h"
#include "dwarf/source/names.h"
#include "dwarf/source/scopes.h"
#include "dwarf/value/type_derive.h"

static const struct type nothing = { .kind = TYPE_VOID, .name = "void", .name_hole = 4 };
static const struct type unknown = { .kind = TYPE_UNSUPPORTED, .name = "?", .name_hole = 1 };

/* One DIE on its way to being a type. */
struct source {
    struct module *module;
    struct arena *arena;
    Dwarf_Die *die;
    unsigned depth;
};

static const struct type *convert(struct module *module, Dwarf_Die *die, unsigned depth);

static const struct type *inner_type(const struct source *source, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Die inner;
    if (!dwarf_attr_integrate(die, DW_AT_type, &attribute))
        return &nothing;
    return dwarf_formref_die(&attribute, &inner)
               ? convert(source->module, &inner, source->depth + 1)
               : &unknown;
}

static bool is_c(Dwarf_Die *die)
{
    unsigned language = die_language(die);
    return language != DW_LANG_Rust && language != DW_LANG_C_plus_plus &&
           language != DW_LANG_C_plus_plus_03 && language != DW_LANG_C_plus_plus_11 &&
           language != DW_LANG_C_plus_plus_14;
}

/* NULL if it has none. */
static const char *declared_name(const struct source *source)
{
    const char *name = dwarf_diename(source->die);
    if (!name || (die_language(source->die) != 0 && is_c(source->die)))
        return name;
    AUTO_FREE char *qualified = die_qualified_name(source->module, source->die);
    return qualified ? arena_printf(source->arena, "%s", qualified) : name;
}

static struct type defined_here(const struct source *source, struct type type)
{
    type.module = source->module;
    type.die = *source->die;
    return type;
}

static const char *usual_spelling(const char *name)
{
    static const char *const spellings[][2] = {
        { "short int", "short" },
        { "short unsigned int", "unsigned short" },
        { "long int", "long" },
        { "long unsigned int", "unsigned long" },
        { "long long int", "long long" },
        { "long long unsigned int", "unsigned long long" },
        { "__int128 unsigned", "unsigned __int128" },
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (strcmp(name, spellings[i][0]) == 0)
            return spellings[i][1];
    }
    return name;
}

/* DWARF gives only a size, which two formats may share. */
static struct type float_type(const struct arch *arch, const char *name, uint64_t size)
{
    struct type type = { .kind = TYPE_FLOAT, .size = size, .is_signed = true };
    type_name_set(&type, name);
    if (size == 2)
        type.format = strstr(name, "bf16") ? FLOAT_BRAIN : FLOAT_HALF;
    else if (size == 4 || size == 8)
        type.format = size == 4 ? FLOAT_SINGLE : FLOAT_DOUBLE;
    else if (size == 16 && strstr(name, "128"))
        type.format = FLOAT_QUAD;
    else if (arch && size == arch->abi->long_double_size)
        type.format = arch->abi->long_double_format;
    else
        type.kind = TYPE_UNSUPPORTED;
    return type;
}

static void make_complex(const struct source *source, struct type *type)
{
    static const char prefix[] = "complex ";
    /* clang calls them all "complex". */
    const char *half_name = type->size == 8 ? "float" : type->size == 16 ? "double" : "long double";
    if (strncmp(type->name, prefix, strlen(prefix)) == 0)
        half_name = type->name + strlen(prefix);
    struct type half = float_type(module_arch(source->module), half_name, type->size / 2);
    type->kind = half.kind == TYPE_FLOAT ? TYPE_COMPLEX : TYPE_UNSUPPORTED;
    type->target = arena_copy(source->arena, &half, sizeof half);
    type_name_set(type, arena_printf(source->arena, "%s%s", prefix, half_name));
}

static struct type base_type(const struct source *source)
{
    const char *name = dwarf_diename(source->die);
    uint64_t encoding = die_number(source->die, DW_AT_encoding, 0);
    struct type type = {
        .kind = TYPE_INTEGER,
        .size = die_number(source->die, DW_AT_byte_size, 0),
        .is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char,
        .is_character = encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char ||
                        encoding == DW_ATE_UTF,
    };
    type_name_set(&type, name ? usual_spelling(name) : "?");
    if (encoding == DW_ATE_float)
        type = float_type(module_arch(source->module), type.name, type.size);
    else if (encoding == DW_ATE_complex_float)
        make_complex(source, &type);
    else if (encoding == DW_ATE_boolean)
        type.kind = TYPE_BOOL;
    else if (encoding == DW_ATE_unsigned && type.size == 0) /* Rust's (). */
        type.kind = TYPE_STRUCT;
    else if (!type.is_signed && !type.is_character && encoding != DW_ATE_unsigned &&
             encoding != DW_ATE_address)
        type.kind = TYPE_UNSUPPORTED;
    /* Its spare bits may hold anything, and neither compiler says how many there are. */
    if (strstr(type.name, "_BitInt") ||
        die_number(source->die, DW_AT_endianity, DW_END_default) == DW_END_big)
        type.kind = TYPE_UNSUPPORTED;
    return defined_here(source, type);
}

static struct type pointer_type(const struct source *source, enum type_kind kind, const char *mark)
{
    struct type type = type_made_from(kind, inner_type(source, source->die));
    Dwarf_Die unit;
    uint8_t address_size = 0;
    dwarf_diecu(source->die, &unit, &address_size, NULL);
    type.size = address_size;
    const char *name = dwarf_diename(source->die);
    if (name && die_language(source->die) == DW_LANG_Rust)
        type_name_set(&type, name);
    else
        type_name_add_pointer(source->arena, &type, mark);
    return defined_here(source, type);
}

/* A pointer to a data member is an offset. One to a member function is not understood. */
static struct type member_pointer_type(const struct source *source)
{
    Dwarf_Die owner;
    const char *owner_name =
        die_follow(source->die, DW_AT_containing_type, &owner) ? dwarf_diename(&owner) : NULL;
    struct type type = pointer_type(
        source, TYPE_INTEGER, arena_printf(source->arena, "%s::*", owner_name ? owner_name : "?"));
    type.is_signed = true;
    if (type.target->kind == TYPE_FUNCTION) {
        type.kind = TYPE_UNSUPPORTED;
        type.size *= 2;
    }
    return type;
}

static struct type unspecified_type(const struct source *source)
{
    const char *name = dwarf_diename(source->die);
    struct type type = nothing;
    if (name && strcmp(name, "decltype(nullptr)") == 0)
        type = pointer_type(source, TYPE_POINTER, "*");
    type_name_set(&type, name ? name : "void");
    return type;
}

static struct type tagged_type(const struct source *source, enum type_kind kind,
                               const char *keyword)
{
    struct type type = { .kind = kind, .size = die_number(source->die, DW_AT_byte_size, 0) };
    type.is_incomplete = dwarf_hasattr(source->die, DW_AT_declaration) && type.size == 0;
    const char *name = declared_name(source);
    if (!name || (is_c(source->die) && !strpbrk(name, ":<")))
        name = arena_printf(source->arena, "%s %s", keyword, name ? name : "{...}");
    type_name_set(&type, name);
    return defined_here(source, type);
}

static bool has_negative_enumerator(Dwarf_Die *enumeration)
{
    DIE_EACH_CHILD(child, enumeration) {
        Dwarf_Attribute attribute;
        if (dwarf_attr(&child, DW_AT_const_value, &attribute) && attribute_is_signed(&attribute) &&
            (int64_t)die_number(&child, DW_AT_const_value, 0) < 0)
            return true;
    }
    return false;
}

static struct type enum_type(const struct source *source)
{
    struct type type = tagged_type(source, TYPE_ENUM, "enum");
    const struct type *underlying = inner_type(source, source->die);
    type.is_signed = underlying->is_signed || has_negative_enumerator(source->die);
    if (type.size == 0)
        type.size = underlying->size;
    return type;
}

static struct type dimension_type(const struct source *source, const struct type *element)
{
    Dwarf_Attribute attribute;
    uint64_t bound;
    bool has_bound = dimension_bound(source->die, &attribute);
    if (has_bound && !element->is_dynamic && attribute.form != DW_FORM_sec_offset &&
        attribute_number(&attribute, &bound))
        return defined_here(
            source, type_make_array(source->arena, element, dimension_count(source->die, bound)));
    struct type type = type_made_from(TYPE_ARRAY, element);
    type.is_dynamic = has_bound;
    type.is_incomplete = !has_bound;
    type_name_add_suffix(source->arena, &type, has_bound ? "[variable length]" : "[]");
    return defined_here(source, type);
}

static struct type array_type(const struct source *source)
{
    Dwarf_Die dimensions[TYPE_MAX_DEPTH];
    size_t count = 0;
    DIE_EACH_CHILD(child, source->die) {
        if (count == COUNT_OF(dimensions))
            return unknown;
        if (dwarf_tag(&child) == DW_TAG_subrange_type)
            dimensions[count++] = child;
    }
    if (count == 0) /* Its own DIE will do for one without a bound. */
        dimensions[count++] = *source->die;
    struct type type = *inner_type(source, source->die);
    struct source dimension = *source;
    while (count > 0) {
        dimension.die = &dimensions[--count];
        type = dimension_type(&dimension, arena_copy(source->arena, &type, sizeof type));
    }
    type.is_vector = die_flag(source->die, DW_AT_GNU_vector);
    if (type.is_vector) /* One of three elements has room for four. */
        type.size = MAX(type.size, die_number(source->die, DW_AT_byte_size, 0));
    return type;
}

static struct type function_type(const struct source *source)
{
    AUTO_BUFFER struct buffer list = { 0 };
    DIE_EACH_CHILD(child, source->die) {
        int tag = dwarf_tag(&child);
        const char *separator = list.size > 0 ? ", " : "";
        if (tag == DW_TAG_formal_parameter && list.size < TYPE_NAME_MAX_LENGTH)
            buffer_printf(&list, "%s%s", separator, inner_type(source, &child)->name);
        else if (tag == DW_TAG_unspecified_parameters && list.size > 0)
            buffer_add_text(&list, ", ...");
    }
    if (list.size == 0 && (die_flag(source->die, DW_AT_prototyped) || !is_c(source->die)))
        buffer_add_text(&list, "void");
    struct type type = type_made_from(TYPE_FUNCTION, inner_type(source, source->die));
    AUTO_FREE char *suffix = xasprintf("(%s)", buffer_text(&list));
    type_name_add_suffix(source->arena, &type, suffix);
    return defined_here(source, type);
}

static struct type typedef_type(const struct source *source)
{
    struct type type = *inner_type(source, source->die);
    const char *name = declared_name(source);
    if (name)
        type_name_set(&type, name);
    return type;
}

static struct type qualified_type(const struct source *source, const char *qualifier)
{
    struct type type = *inner_type(source, source->die);
    type_name_add_qualifier(source->arena, &type, qualifier);
    return type;
}

static struct type make_type(const struct source *source)
{
    Dwarf_Die definition;
    if (die_follow(source->die, DW_AT_signature, &definition))
        return *convert(source->module, &definition, source->depth + 1);
    switch (dwarf_tag(source->die)) {
    case DW_TAG_base_type:
        return base_type(source);
    case DW_TAG_pointer_type:
        return pointer_type(source, TYPE_POINTER, "*");
    case DW_TAG_reference_type:
        return pointer_type(source, TYPE_REFERENCE, "&");
    case DW_TAG_rvalue_reference_type:
        return pointer_type(source, TYPE_REFERENCE, "&&");
    case DW_TAG_ptr_to_member_type:
        return member_pointer_type(source);
    case DW_TAG_unspecified_type:
        return unspecified_type(source);
    case DW_TAG_structure_type:
        return tagged_type(source, TYPE_STRUCT, "struct");
    case DW_TAG_class_type:
        return tagged_type(source, TYPE_STRUCT, "class");
    case DW_TAG_union_type:
        return tagged_type(source, TYPE_UNION, "union");
    case DW_TAG_enumeration_type:
        return enum_type(source);
    case DW_TAG_array_type:
        return array_type(source);
    case DW_TAG_subroutine_type:
    case DW_TAG_subprogram:
        return function_type(source);
    case DW_TAG_typedef:
    case DW_TAG_subrange_type:
        return typedef_type(source);
    case DW_TAG_const_type:
        return qualified_type(source, "const");
    case DW_TAG_volatile_type:
        return qualified_type(source, "volatile");
    case DW_TAG_restrict_type:
        return qualified_type(source, "restrict");
    case DW_TAG_atomic_type:
        return qualified_type(source, "_Atomic");
    default:
        return unknown;
    }
}

static const struct type *convert(struct module *module, Dwarf_Die *die, unsigned depth)
{
    static const struct memo_kind kind = { sizeof(struct type) };
    if (depth > TYPE_MAX_DEPTH)
        return &unknown;
    bool is_new;
    struct type *record = memo_record(module, &kind, (uintptr_t)die->addr, &is_new);
    if (!is_new) /* Without a name it is still being made, and so is made from itself. */
        return record->name ? record : &unknown;
    struct type type = make_type(&(struct source){ module, memo_arena(module), die, depth });
    bool is_number = type.size > 0 && type.size <= sizeof(uint128_t);
    if (type.size > TYPE_MAX_SIZE || (type_is_scalar(&type) && !is_number)) {
        type.kind = TYPE_UNSUPPORTED;
        type.size = 0;
    }
    *record = type;
    return record;
}

const struct type *type_from_die(struct module *module, Dwarf_Die *die)
{
    return convert(module, die, 0);
}

const struct type *type_of_die(struct module *module, Dwarf_Die *die)
{
    return inner_type(&(struct source){ .module = module }, die);
}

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
    Dwarf_Die unit;
    uint8_t address_size = 0;
    dwarf_diecu(dimension, &unit, &address_size, NULL);
    return low_bits(bound + 1 - die_number(dimension, DW_AT_lower_bound, 0), 8U * address_size);
}

const struct type *type_complete(struct evaluator *evaluator, const struct type *type)
{
    if (!type->is_incomplete || type->kind == TYPE_ARRAY || !type->module || !evaluator->modules)
        return type;
    struct module *module = type->module;
    Dwarf_Die declaration = type->die;
    Dwarf_Die definition;
    if (!names_find_definition(evaluator->modules, &module, &declaration, &definition))
        return type;
    struct type *complete =
        arena_copy(&evaluator->arena, type_from_die(module, &definition), sizeof *complete);
    type_name_set(complete, type->name);
    return complete;
}
