/* Base types: integers, characters, floats and complex numbers. */
#include "dwarf/value/type_die.h"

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
    else if (size == 16 && (strstr(name, "128") || strstr(name, "kind=16")))
        type.format = FLOAT_QUAD;
    else if (arch && size == arch->abi->long_double_size)
        type.format = arch->abi->long_double_format;
    else
        type.kind = TYPE_UNSUPPORTED;
    return type;
}

static void make_complex(const struct type_source *source, struct type *type)
{
    static const char prefix[] = "complex ";
    /* clang calls them all "complex", and Fortran has kinds. */
    const char *half_name = type->size == 4                 ? "_Float16"
                            : type->size == 8               ? "float"
                            : type->size == 16              ? "double"
                            : strstr(type->name, "kind=16") ? "_Float128"
                                                            : "long double";
    if (strncmp(type->name, prefix, strlen(prefix)) == 0)
        half_name = type->name + strlen(prefix);
    struct type half = float_type(module_arch(source->module), half_name, type->size / 2);
    type->kind = half.kind == TYPE_FLOAT ? TYPE_COMPLEX : TYPE_UNSUPPORTED;
    type->target = arena_copy(source->arena, &half, sizeof half);
    type_name_set(type, arena_printf(source->arena, "%s%s", prefix, half_name));
}

bool type_names_wide_character(const char *name)
{
    return !strcmp(name, "wchar_t") || !strcmp(name, "char16_t") || !strcmp(name, "char32_t") ||
           !strcmp(name, "character(kind=4)");
}

struct type type_make_base(const struct type_source *source)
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
    type.is_character |= type_names_wide_character(type.name);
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
    if (strstr(type.name, "_BitInt"))
        type.kind = TYPE_UNSUPPORTED;
    if (die_number(source->die, DW_AT_endianity, DW_END_default) == DW_END_big) {
        type.kind = TYPE_UNSUPPORTED;
        type_name_add_qualifier(source->arena, &type, "big-endian");
    }
    return type_defined_here(source, type);
}
