/* libdw 0.188 cannot read a package, and later ones look for it outside the target's root. So each
 * unit that is needed becomes a .dwo file again. */
#pragma once

#include "dwarf/file/package.h"

/* Makes that file in memory, with the type units that the unit needs. */
bool package_extract(const struct package *package, const struct package_unit *unit,
                     struct elf_file *dwo);
