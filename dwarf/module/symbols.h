/* A module's ELF symbols, from its own tables, its debug file or .gnu_debugdata. All that is
 * returned lives as long as the module. */
#pragma once

#include "dwarf/module/module.h"

enum {
    DEMANGLED_MAX_LENGTH = 1 << 20 /* A longer name stays mangled. */
};

struct symbol {
    const char *name; /* Mangled, and without a version. */
    uint64_t address; /* Without a Thumb bit. For STT_TLS, the offset in the module's block. */
    uint64_t size;
    uint8_t type;    /* STT_FUNC, STT_GNU_IFUNC, STT_OBJECT, STT_TLS or STT_NOTYPE */
    uint8_t binding; /* STB_GLOBAL and the like */
    bool is_thumb;
};

/* The function or object that holds `address`, or NULL. */
const struct symbol *symbol_at(struct module *module, uint64_t address);

/* One of the symbols that begin at `address`, counted from 0; NULL past the last. */
const struct symbol *symbol_starting_at(struct module *module, uint64_t address, size_t index);

/* Where a symbol that symbol_at has found ends. One without a size reaches to the next. */
uint64_t symbol_end(struct module *module, const struct symbol *symbol);

/* The defined symbol with this mangled name, a global one if there are several, or NULL. */
const struct symbol *symbol_named(struct module *module, const char *name);

/* The same for a symbol that other modules can link to. Where there is none, that is seen from the
 * program's memory, so asking a thousand modules opens no file. */
const struct symbol *symbol_exported(struct module *module, const char *name);

/* Every defined symbol, without the bias. Sets *count. */
const struct symbol *symbols_in_file(struct module *module, size_t *count);

/* One of those, with the bias. Accepts NULL. */
const struct symbol *symbol_as_loaded(struct module *module, const struct symbol *in_file);

/* Whether it is a copy of a function whose arguments and result the compiler may have changed.
 * Accepts NULL. */
bool symbol_is_clone(const struct symbol *symbol);

/* Whether it is a rarely run part that the compiler has split off a function. Accepts NULL. */
bool symbol_is_cold(const struct symbol *symbol);

/* A C++ or Rust name as the source has it, or a copy of any other name, for the caller to free. */
char *symbol_demangle(const char *name, bool with_parameters);
