/* How the values of attributes are laid out, for dwarf/file/raw_unit.h and raw_die.h. */
#pragma once

#include "dwarf/reader.h"

enum {
    RAW_SIZE_VARIES = -1
};

/* What the sizes of a unit's values depend on. */
struct raw_format {
    uint8_t version, offset_size, address_size;
};

/* In bytes; RAW_SIZE_VARIES also for a form that is not known. */
int raw_form_size(struct raw_format format, uint64_t form);

/* Passes over a value of any form. An unknown one fails the reader. */
void raw_form_skip(struct raw_format format, uint64_t form, struct reader *reader);
