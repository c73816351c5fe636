/* Functions that share one copy of their code, because the linker or the compiler found it to be
 * the same. The address alone does not say which of these twins is running. */
#pragma once

#include "dwarf/source/scopes.h"

struct twin {
    const char *name;   /* As a frame shows it. */
    const char *symbol; /* NULL if that is not known. */
    Dwarf_Die die;      /* Zeroed unless debug information describes this code as the twin's. */
};

struct twins {
    const struct twin *all; /* The first is the one to show, where nothing tells them apart. */
    size_t count;           /* 0 for code that is one function's. */
};

/* Those whose code holds `address`. Cached. */
struct twins twins_at(struct module *module, uint64_t address);

/* The one twin that the DIE of a function stands for, or NULL. */
const struct twin *twins_find(struct twins twins, struct module *module, Dwarf_Die *function);

/* As scopes_at, if `twin` is the one running. `described` is its DIE from twins_find, or NULL. */
struct address_scopes twin_scopes_at(struct module *module, uint64_t address,
                                     const struct twin *twin, Dwarf_Die *described);
