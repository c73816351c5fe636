/* What the dynamic loader has loaded, read from the program's memory and auxiliary vector alone:
 * no file is opened. Works with glibc and musl, and for programs started through the loader. */
#pragma once

#include "base/error.h"
#include "dwarf/view.h"

enum {
    LOADER_MAX_OBJECTS = 100000,
    LOADER_MAX_NAMESPACES = 256,
};

/* A struct link_map. */
struct loaded_object {
    uint64_t link_map;  /* Its own address. */
    uint64_t bias;      /* l_addr */
    uint64_t name;      /* l_name, an address */
    uint64_t dynamic;   /* l_ld */
    uint64_t namespace; /* The address of the r_debug whose list it is in. */
};

/* The function that the loader calls before and after each change to its lists (r_brk), known from
 * the program's first instruction on; 0 if there is no loader. On ARM, bit 0 marks Thumb code. */
uint64_t loader_breakpoint(struct view *view);

/* False while the loader is in the middle of changing a list. */
bool loader_is_consistent(struct view *view);

/* Appends the struct loaded_object of every namespace; the first is the program itself. There are
 * none before the loader has run, and ERROR_NOT_FOUND without an r_debug. A list ends where it is
 * unreadable or its back link is wrong, so a cycle is harmless. */
MUST_USE struct error *loader_list(struct view *view, UT_array *objects);

/* Whether the executable is a loader that was told to run another program, and has loaded it. */
bool loader_started_program(struct view *view, struct loaded_object *program);

/* Appends one list from `link_map` on, which must follow `previous` (0 for the head). */
MUST_USE struct error *loader_list_from(struct view *view, uint64_t namespace, uint64_t link_map,
                                        uint64_t previous, UT_array *objects);

/* The object's path for the caller to free, or NULL if it is unreadable. It may be empty. */
char *loader_object_name(struct view *view, const struct loaded_object *object);
