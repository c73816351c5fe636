/* Choosing among the entries that a module has for a name. */
#pragma once

#include "dwarf/expr/lookup.h"

/* Which entries may be chosen. */
enum reach {
    REACH_DECLARED, /* What the place's source file declares before the place. */
    REACH_SHARED,   /* The definitions of variables and functions that other files can use. */
    REACH_ALL,      /* Any definition. */
};

struct choice {
    struct module *module;
    struct name_entry *entry; /* NULL if there is none. */
    struct name_entry *rival; /* Something else that is as likely to be meant, or NULL. */
    const struct visible *namespace;
    int64_t rank;
    bool is_definition; /* No other entry would say more of it. */
};

/* `kinds` are of enum name_kind. `module` may be NULL. */
struct choice choose(const struct lookup *lookup, struct module *module, unsigned kinds,
                     enum reach reach);

bool entry_is_shared(struct name_entry *entry);

/* Whether two entries of one name, which may be in different modules, stand for the same thing. */
bool choices_agree(const struct choice *a, const struct choice *b);

/* How a user can name the entry and not `other`, which may be NULL. It is in the arena. */
const char *choice_spelling(struct evaluator *arena, const struct choice *choice,
                            const struct choice *other);
