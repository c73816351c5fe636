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
    struct type *type;
    const struct type *character, *word;
};

static struct type *new_struct(struct evaluator *maker, enum type_kind kind, const char *name)
{
    struct type *type = evaluator_alloc(maker, sizeof *type);
    type->kind = kind;
    type_name_set(type, name);
    return type;
}

static void lay_out_hider(const struct string_parts *parts)
{
    type_add_member(&parts->maker->arena, parts->type, "_M_p",
                    type_pointer_to(parts->maker, parts->character));
}

static void lay_out_old_string(const struct string_parts *parts)
{
    struct string_parts hider = *parts;
    hider.type = new_struct(parts->maker, TYPE_STRUCT, "_Alloc_hider");
    lay_out_hider(&hider);
    type_add_member(&parts->maker->arena, parts->type, "_M_dataplus", hider.type);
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
    type_add_member(arena, parts->type, "_M_string_length", parts->word);
    type_add_member(arena, parts->type, NULL, either);
}

static void lay_out_libcxx_string(const struct string_parts *parts)
{
    type_add_member(&parts->maker->arena, parts->type, "__words",
                    type_array_of(parts->maker, parts->word, LIBCXX_STRING_WORDS));
}

/* clang may define a string, and yet only declare a class inside it. */
static const struct {
    const char *start, *inner;
    void (*lay_out)(const struct string_parts *parts);
} strings[] = {
    { "std::basic_string<", "", lay_out_old_string },
    { "std::basic_string<", "::_Alloc_hider", lay_out_hider },
    { "std::__cxx11::basic_string<", "", lay_out_cxx11_string },
    { "std::__cxx11::basic_string<", "::_Alloc_hider", lay_out_hider },
    { "std::__1::basic_string<", "", lay_out_libcxx_string },
};

/* NULL unless it is a string that the libraries instantiate themselves. */
static const struct type *character_of(struct evaluator *maker, const char *name, size_t length)
{
    AUTO_FREE char *string = xstrndup(name, length);
    AUTO_FREE char *canonical = name_canonical(string);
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
    const char *bracket = strrchr(name, '>');
    for (size_t i = 0; bracket && i < COUNT_OF(strings); i++) {
        if (strncmp(name, strings[i].start, strlen(strings[i].start)) != 0 ||
            strcmp(bracket + 1, strings[i].inner) != 0)
            continue;
        struct evaluator *maker = arena_alloc(modules_arena(evaluator->modules), sizeof *maker);
        evaluator_init(maker, evaluator->view, evaluator->modules);
        modules_on_forget(evaluator->modules, free_maker, maker);
        struct string_parts parts = { maker, new_struct(maker, TYPE_STRUCT, name),
                                      character_of(maker, name, (size_t)(bracket + 1 - name)),
                                      type_builtin(maker, BUILTIN_UNSIGNED_LONG) };
        if (!parts.character)
            return NULL;
        parts.type->module = declaration->module;
        parts.type->die = declaration->die;
        strings[i].lay_out(&parts);
        return parts.type;
    }
    return NULL;
}
