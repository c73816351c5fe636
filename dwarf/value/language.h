/* The source languages whose rules dwstub knows. */
#pragma once

#include "dwarf/module/module.h"
#include "dwarf/source/die.h"

enum language {
    LANGUAGE_C, /* Also for assembly, and for code without debug information. */
    LANGUAGE_CXX,
    LANGUAGE_RUST,
    LANGUAGE_FORTRAN,
    LANGUAGE_OTHER,
};

static inline bool language_is_like_c(enum language language)
{
    return language == LANGUAGE_C || language == LANGUAGE_CXX;
}

/* For a DW_LANG_*. */
bool language_is_fortran(unsigned language);

/* That of the source file which declares `die`. */
enum language language_of(Dwarf_Die *die);

/* Whether the debug information gives the type of a variable, or says what a function returns, if
 * only by silence. It does neither for assembly, gcc's -g1 or Rust's -Cdebuginfo=1. */
bool die_has_known_type(struct module *module, Dwarf_Die *die);
