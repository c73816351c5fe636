/* Which object a library's global variable really is. The loader may bind its name to another
 * module's variable, or to a copy that the executable has made; the library's own then lies idle.
 */
#pragma once

#include "dwarf/module/symbols.h"

/* The address that the program uses for `symbol`, a global STT_OBJECT of `module`. */
uint64_t binding_address(struct view *view, struct module *module, const struct symbol *symbol);

/* Where the loader is going to write that address; 0 if it is known already. */
uint64_t binding_unfilled_slot(struct view *view, struct module *module,
                               const struct symbol *symbol);

/* The same for one thread's copy of the variable at `offset` in the module's thread-local block.
 * Fails as tls_address does. */
MUST_USE struct error *binding_tls_address(struct view *view, uint64_t thread_pointer,
                                           struct module *module, uint64_t offset,
                                           uint64_t *address);
