/* Handing a .dwo file to libdw, which has no call for that. */
#pragma once

#include <elfutils/libdw.h>

#include "dwarf/file/elffile.h"

enum dwo_outcome {
    DWO_OTHER_FILE, /* It does not hold the skeleton's unit. */
    DWO_LINKED,
    DWO_REFUSED, /* It does, but this libdw cannot be made to take it. */
};

/* The name of its .dwo file, as a skeleton unit has it; or NULL. */
const char *dwo_name_of(Dwarf_Die *skeleton);

/* What its split unit is known by. */
uint64_t dwo_id_of(Dwarf_Die *skeleton);

/* Makes the file at `fd` the one for `skeleton`, and sets *split to the unit in it. */
enum dwo_outcome dwo_link(Dwarf_Die *skeleton, int fd, Dwarf_Die *split);

/* The same for one from elf_assemble. */
enum dwo_outcome dwo_link_assembled(Dwarf_Die *skeleton, const struct elf_file *file,
                                    Dwarf_Die *split);
