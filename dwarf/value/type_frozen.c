#include "dwarf/value/type_frozen.h"

#include "base/alloc.h"
#include "dwarf/module/memo.h"
#include "dwarf/source/names.h"
#include "dwarf/value/type_derive.h"

enum {
    LOCAL_BUFFER_SIZE = 16,
    LIBCXX_STRING_WORDS = 3,
};

struct string_parts {
    struct evaluator *maker;
    struct type *string;
    const struct type *character, *word;
};

static struct type *new_struct(struct evaluator *maker, enum type_kind kind, const char *name)
{
    struct type *type = evaluator_alloc(maker, sizeof *type);
    type->kind = kind;
    type_name_set(type, name);
    return type;
}

static void lay_out_old_string(const struct string_parts *parts)
{
    struct arena *arena = &parts->maker->arena;
    struct type *hider = new_struct(parts->maker, TYPE_STRUCT, "_Alloc_hider");
    type_add_member(arena, hider, "_M_p", type_pointer_to(parts->maker, parts->character));
    type_add_member(arena, parts->string, "_M_dataplus", hider);
}

static void lay_out_cxx11_string(const struct string_parts *parts)
{
    struct arena *arena = &parts->maker->arena;
    struct type *either = new_struct(parts->maker, TYPE_UNION, "union {...}");
    type_add_member(arena, either, "_M_allocated_capacity", parts->word);
    either->size = 0;
    type_add_member(
        arena, either, "_M_local_buf",
        type_array_of(parts->maker, parts->character, LOCAL_BUFFER_SIZE / parts->character->size));
    lay_out_old_string(parts);
    type_add_member(arena, parts->string, "_M_string_length", parts->word);
    type_add_member(arena, parts->string, NULL, either);
}

static void lay_out_libcxx_string(const struct string_parts *parts)
{
    type_add_member(&parts->maker->arena, parts->string, "__words",
                    type_array_of(parts->maker, parts->word, LIBCXX_STRING_WORDS));
}

static const struct {
    const char *start;
    void (*lay_out)(const struct string_parts *parts);
} strings[] = {
    { "std::basic_string<", lay_out_old_string },
    { "std::__cxx11::basic_string<", lay_out_cxx11_string },
    { "std::__1::basic_string<", lay_out_libcxx_string },
};

/* NULL unless it is a string that the libraries instantiate themselves. */
static const struct type *character_of(struct evaluator *maker, const char *name)
{
    AUTO_FREE char *canonical = name_canonical(name);
    if (!strcmp(canonical, "std::basic_string<char,std::char_traits<char>,std::allocator<char>>"))
        return type_builtin(maker, BUILTIN_CHAR);
    if (!strcmp(canonical,
                "std::basic_string<wchar_t,std::char_traits<wchar_t>,std::allocator<wchar_t>>"))
        return type_character(maker, sizeof(int32_t));
    return NULL;
}

static void free_maker(void *maker)
{
    evaluator_free(maker);
}

const struct type *type_frozen(struct evaluator *evaluator, const struct type *declaration)
{
    const char *name = type_own_name(declaration);
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        if (strncmp(name, strings[i].start, strlen(strings[i].start)) != 0)
            continue;
        struct evaluator *maker = arena_alloc(modules_arena(evaluator->modules), sizeof *maker);
        evaluator_init(maker, evaluator->view, evaluator->modules);
        modules_on_forget(evaluator->modules, free_maker, maker);
        struct string_parts parts = { maker, new_struct(maker, TYPE_STRUCT, name),
                                      character_of(maker, name),
                                      type_builtin(maker, BUILTIN_UNSIGNED_LONG) };
        if (!parts.character)
            return NULL;
        parts.string->module = declaration->module;
        parts.string->die = declaration->die;
        strings[i].lay_out(&parts);
        return parts.string;
    }
    return NULL;
}
