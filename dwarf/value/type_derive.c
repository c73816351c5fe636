#include "dwarf/value/type_derive.h"

#include <inttypes.h>
#include <stdio.h>

const struct type type_void = { .kind = TYPE_VOID, .name = "void", .name_hole = 4 };
const struct type type_unknown = { .kind = TYPE_UNSUPPORTED, .name = "?", .name_hole = 1 };

void type_name_set(struct type *type, const char *name)
{
    type->name = name;
    type->name_hole = strlen(name);
    type->name_has_pointer = false;
}

/* Puts text on both sides of the hole. */
static void surround(struct arena *arena, struct type *type, const char *before, const char *after)
{
    const char *name = type->name;
    size_t hole = type->name_hole;
    if (strlen(name) + strlen(after) > TYPE_NAME_MAX_LENGTH) {
        type_name_set(type, "...");
        return;
    }
    bool is_tight = hole == 0 || strchr("*&( ", name[hole - 1]);
    const char *space = is_tight && before[0] != ' ' ? "" : " ";
    before += before[0] == ' ';
    type->name =
        arena_printf(arena, "%.*s%s%s%s%s", (int)hole, name, space, before, after, name + hole);
    type->name_hole += strlen(space) + strlen(before);
}

void type_name_add_pointer(struct arena *arena, struct type *type, const char *mark)
{
    char next = type->name[type->name_hole];
    if (next == '[' || next == '(')
        surround(arena, type, "(", ")");
    surround(arena, type, mark, "");
    type->name_has_pointer = true;
}

void type_name_add_suffix(struct arena *arena, struct type *type, const char *suffix)
{
    surround(arena, type, "", suffix);
}

void type_name_add_qualifier(struct arena *arena, struct type *type, const char *qualifier)
{
    size_t length = strlen(qualifier);
    /* gcc qualifies both an array and its elements. */
    if (type->name_has_pointer) {
        if (type->name[type->name_hole] != '[')
            surround(arena, type, arena_printf(arena, " %s", qualifier), "");
    } else if (strncmp(type->name, qualifier, length) != 0 || type->name[length] != ' ') {
        type->name = arena_printf(arena, "%s %s", qualifier, type->name);
        type->name_hole += length + 1;
    }
}

struct type type_made_from(enum type_kind kind, const struct type *target)
{
    return (struct type){ .kind = kind,
                          .name = target->name,
                          .name_hole = target->name_hole,
                          .name_has_pointer = target->name_has_pointer,
                          .target = target,
                          .is_rust = target->is_rust,
                          .is_fortran = target->is_fortran };
}

struct type type_make_array(struct arena *arena, const struct type *element, uint64_t count)
{
    struct type type = type_made_from(TYPE_ARRAY, element);
    char suffix[24];
    snprintf(suffix, sizeof suffix, "[%" PRIu64 "]", count);
    type_name_add_suffix(arena, &type, suffix);
    type.count = count;
    if (__builtin_mul_overflow(count, element->size, &type.size) || type.size > TYPE_MAX_SIZE) {
        type.kind = TYPE_UNSUPPORTED;
        type.size = 0;
    }
    return type;
}

void type_add_member(struct arena *arena, struct type *type, const char *name,
                     const struct type *member_type)
{
    struct member *members = arena_alloc(arena, (type->member_count + 1) * sizeof *members);
    for (size_t i = 0; i < type->member_count; i++)
        members[i] = type->members[i];
    members[type->member_count++] =
        (struct member){ name, member_type, .bit_offset = 8 * type->size };
    type->members = members;
    type->size += member_type->size;
}
