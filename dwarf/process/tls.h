/* Where a thread's copy of a thread-local variable is, from its thread pointer and the loader's
 * structures. Needs neither libthread_db nor any file. */
#pragma once

#include "base/error.h"
#include "dwarf/view.h"

/* The address of `offset` within the thread-local block of the module that is loaded at `bias`.
 * ERROR_NOT_FOUND where the thread has not allocated that block yet. */
MUST_USE struct error *tls_address(struct view *view, uint64_t thread_pointer, uint64_t bias,
                                   uint64_t offset, uint64_t *address);

/* The same for the module with this struct link_map; 0 stands for the program itself. */
MUST_USE struct error *tls_address_by_link_map(struct view *view, uint64_t thread_pointer,
                                               uint64_t link_map, uint64_t offset,
                                               uint64_t *address);

/* Sets *bias to that of the module to which the loader gave `id`. False if there is none, or if
 * `offset` is outside its block. */
bool tls_find_module(struct view *view, uint64_t id, uint64_t offset, uint64_t *bias);
