/* Which of the functions of a name a call would consider at a place. */
#pragma once

#include "dwarf/expr/lookup.h"

struct sight {
    struct lookup lookup;
    bool is_qualified;
    UT_array visible, associated; /* struct visible */
};

/* `name` may be qualified. `scope` must outlast the sight. */
void sight_open(struct sight *sight, struct evaluator *arena, const struct expr_scope *scope,
                const char *name);
void sight_close(struct sight *sight);

/* Adds the namespaces that C++ searches for the sake of an argument. */
void sight_add_argument(struct sight *sight, const struct type *type);

/* 0 if the place cannot name the function so. A higher number hides a lower one. */
int sight_nearness(const struct sight *sight, struct module *module, Dwarf_Die *function);

/* Whether an argument leads to it, so that nothing hides it. */
bool sight_is_associated(const struct sight *sight, struct module *module, Dwarf_Die *function);
