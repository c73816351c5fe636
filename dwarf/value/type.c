/* Types that need no debug information. */
#include "dwarf/value/type.h"

#include "base/alloc.h"
#include "dwarf/source/die.h"
#include "dwarf/source/names.h"
#include "dwarf/value/type_derive.h"

enum {
    WORD = UINT8_MAX /* The address size. */
};

static const struct {
    const char *name;
    enum type_kind kind;
    uint8_t size;
    bool is_signed;
} builtins[] = {
    [BUILTIN_VOID] = { "void", TYPE_VOID, 0, false },
    [BUILTIN_BOOL] = { "_Bool", TYPE_BOOL, 1, false },
    [BUILTIN_CHAR] = { "char", TYPE_INTEGER, 1, true },
    [BUILTIN_SIGNED_CHAR] = { "signed char", TYPE_INTEGER, 1, true },
    [BUILTIN_UNSIGNED_CHAR] = { "unsigned char", TYPE_INTEGER, 1, false },
    [BUILTIN_SHORT] = { "short", TYPE_INTEGER, 2, true },
    [BUILTIN_UNSIGNED_SHORT] = { "unsigned short", TYPE_INTEGER, 2, false },
    [BUILTIN_INT] = { "int", TYPE_INTEGER, 4, true },
    [BUILTIN_UNSIGNED_INT] = { "unsigned int", TYPE_INTEGER, 4, false },
    [BUILTIN_LONG] = { "long", TYPE_INTEGER, WORD, true },
    [BUILTIN_UNSIGNED_LONG] = { "unsigned long", TYPE_INTEGER, WORD, false },
    [BUILTIN_LONG_LONG] = { "long long", TYPE_INTEGER, 8, true },
    [BUILTIN_UNSIGNED_LONG_LONG] = { "unsigned long long", TYPE_INTEGER, 8, false },
    [BUILTIN_INT128] = { "__int128", TYPE_INTEGER, 16, true },
    [BUILTIN_UNSIGNED_INT128] = { "unsigned __int128", TYPE_INTEGER, 16, false },
    [BUILTIN_FLOAT] = { "float", TYPE_FLOAT, 4, true },
    [BUILTIN_DOUBLE] = { "double", TYPE_FLOAT, 8, true },
    [BUILTIN_LONG_DOUBLE] = { "long double", TYPE_FLOAT, 0, true },
    [BUILTIN_FUNCTION] = { "void", TYPE_FUNCTION, 0, false },
};

static struct type *keep(struct evaluator *evaluator, struct type type)
{
    return arena_copy(&evaluator->arena, &type, sizeof type);
}

const struct type *type_builtin(struct evaluator *evaluator, enum builtin_type which)
{
    const struct arch *arch = evaluator->view->arch;
    struct type type = {
        .kind = builtins[which].kind,
        .size = builtins[which].size == WORD ? arch->address_size : builtins[which].size,
        .format = which == BUILTIN_FLOAT ? FLOAT_SINGLE : FLOAT_DOUBLE,
        .is_signed = which == BUILTIN_CHAR ? arch->abi->char_is_signed : builtins[which].is_signed,
        .is_character = which >= BUILTIN_CHAR && which <= BUILTIN_UNSIGNED_CHAR,
    };
    type_name_set(&type, builtins[which].name);
    if (which == BUILTIN_LONG_DOUBLE) {
        type.size = arch->abi->long_double_size;
        type.format = arch->abi->long_double_format;
    } else if (which == BUILTIN_FUNCTION) {
        type.target = &type_void;
        type_name_add_suffix(&evaluator->arena, &type, "()");
    }
    return keep(evaluator, type);
}

const struct type *type_integer(struct evaluator *evaluator, uint64_t size, bool is_signed)
{
    unsigned which = BUILTIN_SIGNED_CHAR;
    while (which < BUILTIN_INT128 && type_builtin(evaluator, which)->size < size)
        which += 2;
    return type_builtin(evaluator, which + !is_signed);
}

bool type_is_builtin(const struct type *type, enum builtin_type which)
{
    return type->kind == builtins[which].kind && !strcmp(type_own_name(type), builtins[which].name);
}

static bool have_same_name(const struct type *first, const struct type *second)
{
    AUTO_FREE char *one = name_canonical(type_own_name(first));
    AUTO_FREE char *other = name_canonical(type_own_name(second));
    if (strcmp(one, other) != 0)
        return false;
    /* Only its place tells one without a name from another. */
    Dwarf_Die a = first->die, b = second->die;
    return *one != '{' || die_number(&a, DW_AT_decl_line, 0) == die_number(&b, DW_AT_decl_line, 0);
}

bool type_is_same(const struct type *first, const struct type *second)
{
    if (first->kind != second->kind)
        return false;
    switch (first->kind) {
    case TYPE_VOID:
    case TYPE_BOOL:
        return true;
    case TYPE_POINTER:
    case TYPE_REFERENCE:
    case TYPE_ARRAY:
        return first->count == second->count && type_is_same(first->target, second->target);
    default:
        return have_same_name(first, second);
    }
}

const struct type *type_as_const(struct evaluator *evaluator, const struct type *type)
{
    struct type *copy = keep(evaluator, *type);
    copy->is_const = true;
    return copy;
}

const struct type *type_of_prefix(struct evaluator *evaluator, char prefix)
{
    struct type *type = keep(evaluator, *type_character(evaluator, prefix == 'u' ? 2 : 4));
    /* Each of the ABIs gives wchar_t the sign of its char. */
    type->is_signed = prefix == 'L' && evaluator->view->arch->abi->char_is_signed;
    if (prefix == 'U')
        type_name_set(type, "char32_t");
    return type;
}

const struct type *type_character(struct evaluator *evaluator, uint64_t size)
{
    if (size == 1)
        return type_builtin(evaluator, BUILTIN_CHAR);
    struct type *type = keep(evaluator, *type_integer(evaluator, size, false));
    type->is_character = true;
    type_name_set(type, size == sizeof(uint16_t) ? "char16_t" : "wchar_t");
    return type;
}

const struct type *type_named(struct evaluator *evaluator, const char *name)
{
    static const struct {
        const char *in_rust, *in_c;
        enum builtin_type type;
    } types[] = {
        { "i8", "int8_t", BUILTIN_SIGNED_CHAR },
        { "u8", "uint8_t", BUILTIN_UNSIGNED_CHAR },
        { "i16", "int16_t", BUILTIN_SHORT },
        { "u16", "uint16_t", BUILTIN_UNSIGNED_SHORT },
        { "i32", "int32_t", BUILTIN_INT },
        { "u32", "uint32_t", BUILTIN_UNSIGNED_INT },
        { "i64", "int64_t", BUILTIN_LONG_LONG },
        { "u64", "uint64_t", BUILTIN_UNSIGNED_LONG_LONG },
        { "i128", "__int128_t", BUILTIN_INT128 },
        { "u128", "__uint128_t", BUILTIN_UNSIGNED_INT128 },
        { "isize", "intptr_t", BUILTIN_LONG },
        { "usize", "uintptr_t", BUILTIN_UNSIGNED_LONG },
        { "isize", "ssize_t", BUILTIN_LONG },
        { "usize", "size_t", BUILTIN_UNSIGNED_LONG },
        { "f32", "float", BUILTIN_FLOAT },
        { "f64", "double", BUILTIN_DOUBLE },
        { "bool", "_Bool", BUILTIN_BOOL },
        { "char", "char32_t", BUILTIN_UNSIGNED_INT },
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (!strcmp(name, types[i].in_c))
            return type_builtin(evaluator, types[i].type);
        if (!strcmp(name, types[i].in_rust)) {
            struct type *type = keep(evaluator, *type_builtin(evaluator, types[i].type));
            type->is_character = !strcmp(name, "char");
            type->is_rust = true;
            type_name_set(type, types[i].in_rust);
            return type;
        }
    }
    return NULL;
}

const struct type *type_pointer_to(struct evaluator *evaluator, const struct type *target)
{
    struct type type = type_made_from(TYPE_POINTER, target);
    type.size = evaluator->view->arch->address_size;
    type_name_add_pointer(&evaluator->arena, &type, "*");
    return keep(evaluator, type);
}

const struct type *type_array_of(struct evaluator *evaluator, const struct type *element,
                                 uint64_t count)
{
    return keep(evaluator, type_make_array(&evaluator->arena, element, count));
}

const struct type *type_pair_of(struct evaluator *evaluator, const struct type *first,
                                const struct type *second)
{
    struct type type = { TYPE_STRUCT, .is_rust = true };
    type_name_set(&type, evaluator_printf(evaluator, "(%s, %s)", first->name, second->name));
    type_add_member(&evaluator->arena, &type, "__0", first);
    type_add_member(&evaluator->arena, &type, "__1", second);
    return keep(evaluator, type);
}
