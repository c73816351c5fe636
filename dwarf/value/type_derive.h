/* Making one type from another, and its name by C's declarator syntax. */
#pragma once

#include "dwarf/value/type.h"

enum {
    TYPE_NAME_MAX_LENGTH = 8192 /* A longer one is replaced by "...". */
};

extern const struct type type_void, type_unknown;

/* A type with this target, and so far with the target's name. */
struct type type_made_from(enum type_kind kind, const struct type *target);

struct type type_make_array(struct arena *arena, const struct type *element, uint64_t count);

/* Appends a member to a struct whose layout dwstub supplies, without padding. */
void type_add_member(struct arena *arena, struct type *type, const char *name,
                     const struct type *member_type);

/* Each changes type->name, which is that of the type it is made from. */

/* To a name of its own, such as a typedef's. The text is not copied. */
void type_name_set(struct type *type, const char *name);

/* `mark` is "*", "&" or "&&". */
void type_name_add_pointer(struct arena *arena, struct type *type, const char *mark);

/* `suffix` is "[3]" or "(int, int)". */
void type_name_add_suffix(struct arena *arena, struct type *type, const char *suffix);

void type_name_add_qualifier(struct arena *arena, struct type *type, const char *qualifier);
