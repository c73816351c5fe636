#include "dwarf/value/type_die.h"

#include "base/alloc.h"
#include "dwarf/module/memo.h"
#include "dwarf/value/language.h"

static const struct type *convert(struct module *module, Dwarf_Die *die, unsigned depth);

const struct type *type_source_inner(const struct type_source *source, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Die inner;
    if (!dwarf_attr_integrate(die, DW_AT_type, &attribute))
        return &type_void;
    return dwarf_formref_die(&attribute, &inner)
               ? convert(source->module, &inner, source->depth + 1)
               : &type_unknown;
}

static struct type pointer_type(const struct type_source *source, enum type_kind kind,
                                const char *mark)
{
    struct type type = type_made_from(kind, type_source_inner(source, source->die));
    type.size = die_address_size(source->die);
    const char *name = dwarf_diename(source->die);
    if (name && die_language(source->die) == DW_LANG_Rust)
        type_name_set(&type, name);
    else
        type_name_add_pointer(source->arena, &type, mark);
    return type_defined_here(source, type);
}

/* Fortran's source never shows the pointer behind an allocatable number or string. */
static struct type plain_pointer_type(const struct type_source *source)
{
    const struct type *target = type_source_inner(source, source->die);
    Dwarf_Die die = target->die;
    int tag = target->is_fortran && target->module ? dwarf_tag(&die) : 0;
    if (tag == DW_TAG_base_type && !target->is_character)
        return pointer_type(source, TYPE_REFERENCE, "&");
    if (tag != DW_TAG_string_type)
        return pointer_type(source, TYPE_POINTER, "*");
    struct type string = type_made_from(TYPE_ARRAY, target->target);
    string.is_dynamic = true;
    string.first_index = 1;
    type_name_set(&string, target->count ? target->name : "character(len=:)");
    return type_defined_here(source, string);
}

/* A pointer to a data member is an offset. */
static struct type member_pointer_type(const struct type_source *source)
{
    Dwarf_Die owner;
    const char *owner_name = die_follow(source->die, DW_AT_containing_type, &owner)
                                 ? convert(source->module, &owner, source->depth + 1)->name
                                 : "?";
    struct type type =
        pointer_type(source, TYPE_INTEGER, arena_printf(source->arena, "%s::*", owner_name));
    type.is_signed = true;
    if (type.target->kind != TYPE_FUNCTION)
        return type;
    struct type word = { TYPE_INTEGER, .size = type.size, .is_signed = true };
    type_name_set(&word, "long");
    const struct type *half = arena_copy(source->arena, &word, sizeof word);
    type.kind = TYPE_STRUCT;
    type.size = 0;
    type.target = NULL;
    type_add_member(source->arena, &type, "function", half);
    type_add_member(source->arena, &type, "adjustment", half);
    return type;
}

bool type_is_member_pointer(const struct type *type)
{
    Dwarf_Die die = type->die;
    bool may_be = type->kind == TYPE_INTEGER ? type->target != NULL : type->member_count == 2;
    return may_be && type->module && dwarf_tag(&die) == DW_TAG_ptr_to_member_type;
}

static struct type unspecified_type(const struct type_source *source)
{
    const char *name = dwarf_diename(source->die);
    struct type type = type_void;
    if (name && strcmp(name, "decltype(nullptr)") == 0)
        type = pointer_type(source, TYPE_POINTER, "*");
    type_name_set(&type, name ? name : "void");
    return type;
}

static struct type tagged_type(const struct type_source *source, enum type_kind kind,
                               const char *keyword)
{
    struct type type = { .kind = kind, .size = die_number(source->die, DW_AT_byte_size, 0) };
    type.is_incomplete = dwarf_hasattr(source->die, DW_AT_declaration) && type.size == 0;
    const char *name = type_declared_name(source);
    if (!name || (!die_is_in_cxx_or_rust(source->die) && !strpbrk(name, ":<")))
        name = arena_printf(source->arena, "%s %s", keyword, name ? name : "{...}");
    type_name_set(&type, name);
    return type_defined_here(source, type);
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

static struct type enum_type(const struct type_source *source)
{
    struct type type = tagged_type(source, TYPE_ENUM, "enum");
    const struct type *underlying = type_source_inner(source, source->die);
    type.is_signed = underlying->is_signed || has_negative_enumerator(source->die);
    if (type.size == 0)
        type.size = underlying->size;
    return type;
}

static struct type function_type(const struct type_source *source)
{
    AUTO_BUFFER struct buffer list = { 0 };
    DIE_EACH_CHILD(child, source->die) {
        int tag = dwarf_tag(&child);
        const char *separator = list.size > 0 ? ", " : "";
        if (tag == DW_TAG_formal_parameter && list.size < TYPE_NAME_MAX_LENGTH)
            buffer_printf(&list, "%s%s", separator, type_source_inner(source, &child)->name);
        else if (tag == DW_TAG_unspecified_parameters && list.size > 0)
            buffer_add_text(&list, ", ...");
    }
    if (list.size == 0 &&
        (die_flag(source->die, DW_AT_prototyped) || die_is_in_cxx_or_rust(source->die)))
        buffer_add_text(&list, "void");
    struct type type = type_made_from(TYPE_FUNCTION, type_source_inner(source, source->die));
    AUTO_FREE char *suffix = xasprintf("(%s)", buffer_text(&list));
    type_name_add_suffix(source->arena, &type, suffix);
    return type_defined_here(source, type);
}

static struct type typedef_type(const struct type_source *source)
{
    struct type type = *type_source_inner(source, source->die);
    const char *name = type_declared_name(source);
    if (name)
        type_name_set(&type, name);
    type.is_character |= type.kind == TYPE_INTEGER && type_names_wide_character(name ?: "");
    return type;
}

static struct type qualified_type(const struct type_source *source, const char *qualifier)
{
    struct type type = *type_source_inner(source, source->die);
    type_name_add_qualifier(source->arena, &type, qualifier);
    type.is_const |= !strcmp(qualifier, "const");
    return type;
}

static struct type make_type(const struct type_source *source)
{
    Dwarf_Die definition;
    if (die_follow(source->die, DW_AT_signature, &definition))
        return *convert(source->module, &definition, source->depth + 1);
    switch (dwarf_tag(source->die)) {
    case DW_TAG_base_type:
        return type_make_base(source);
    case DW_TAG_pointer_type:
        return plain_pointer_type(source);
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
        return type_make_dimensions(source);
    case DW_TAG_string_type:
        return type_make_string(source);
    case DW_TAG_subroutine_type:
    case DW_TAG_subprogram:
        return function_type(source);
    case DW_TAG_subrange_type: /* Ada may store a number less its lower bound. */
        return dwarf_hasattr(source->die, DW_AT_GNU_bias) ? type_unknown : typedef_type(source);
    case DW_TAG_typedef:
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
        return type_unknown;
    }
}

static const struct type *convert(struct module *module, Dwarf_Die *die, unsigned depth)
{
    static const struct memo_kind kind = { sizeof(struct type) };
    if (depth > TYPE_MAX_DEPTH)
        return &type_unknown;
    bool is_new;
    struct type *record = memo_record(module, &kind, (uintptr_t)die->addr, &is_new);
    if (!is_new) /* Without a name it is still being made, and so is made from itself. */
        return record->name ? record : &type_unknown;
    struct type type = make_type(&(struct type_source){ module, memo_arena(module), die, depth });
    bool is_number = type.size > 0 && type.size <= sizeof(uint128_t);
    if (type.size > TYPE_MAX_SIZE || (type_is_scalar(&type) && !is_number)) {
        type.kind = TYPE_UNSUPPORTED;
        type.size = 0;
    }
    unsigned language = die_language(die);
    type.is_rust = language == DW_LANG_Rust;
    type.is_fortran = language_is_fortran(language);
    *record = type;
    return record;
}

const struct type *type_from_die(struct module *module, Dwarf_Die *die)
{
    return convert(module, die, 0);
}

const struct type *type_of_die(struct module *module, Dwarf_Die *die)
{
    return type_source_inner(&(struct type_source){ .module = module }, die);
}

const struct type *type_returned(struct evaluator *evaluator, struct module *module,
                                 Dwarf_Die *function)
{
    if (!function || !die_has_known_type(module, function))
        return NULL;
    return type_complete(evaluator, type_of_die(module, function));
}
