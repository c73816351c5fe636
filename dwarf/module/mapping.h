/* Mapping symbols, with which files for ARM and AArch64 say what their code sections hold. */
#pragma once

#include "dwarf/module/module.h"

enum mapping_kind {
    MAPPING_NONE, /* No mapping symbol tells. */
    MAPPING_CODE, /* A32 or A64. */
    MAPPING_THUMB,
    MAPPING_DATA,
};

struct mapping {
    struct span span;
    enum mapping_kind kind;
};

/* The run of one kind that holds `address`. `module` may be NULL. */
struct mapping mapping_at(struct module *module, uint64_t address);
