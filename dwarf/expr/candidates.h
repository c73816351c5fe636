/* Choosing among the entries that a module has for a name. */
#pragma once

#include "dwarf/expr/lookup.h"

/* Which entries may be chosen. */
enum reach {
    REACH_DECLARED, /* What the place's source file declares before the place. */
    REACH_SHARED,   /* The definitions of variables and functions that other files can use. */
    REACH_ALL,      /* Any definition. */
};

struct candidates {
    const struct lookup *lookup;
    const UT_array *visible;
    unsigned kinds; /* enum name_kind */
    enum reach reach;
};

struct choice {
    struct module *module;
    struct name_entry *entry; /* NULL if there is none. */
    struct name_entry *rival; /* Something else that is as likely to be meant, or NULL. */
    const struct visible *namespace;
    int64_t rank;
};

struct choice candidates_choose(const struct candidates *candidates, struct module *module);

bool entry_is_shared(struct name_entry *entry);

/* Whether there is something behind the name: a place, a constant, code or a type's body. */
bool entry_has_substance(struct module *module, struct name_entry *entry);

/* Whether two entries of one name, which may be in different modules, stand for the same thing. */
bool choices_agree(const struct choice *a, const struct choice *b);

/* How a user can name the entry and not `other`, which may be NULL. It is in the arena. */
const char *choice_spelling(struct evaluator *arena, const struct choice *choice,
                            const struct choice *other);
