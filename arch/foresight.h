/* The memory that a thread is about to access, before it can branch or change anything. Reading the
 * same pages a moment earlier faults only where the program itself would. */
#pragma once

#include "arch/arch.h"

enum {
    FORESIGHT_MAX_COUNT = 8,
    FORESIGHT_CODE_SIZE = 128, /* No more of the code is of use. */
};

/* The byte at `offset` from a pointer. */
struct foreseen {
    enum {
        FORESEEN_BY_REGISTER, /* `source` is its DWARF number. */
        FORESEEN_BY_WORD,     /* `source` is the index of an earlier access, which loads it. */
    } kind;
    unsigned source;
    int64_t offset;
};

struct foresight {
    struct foreseen accesses[FORESIGHT_MAX_COUNT];
    size_t count;
};

/* For a thread at the start of `code`. */
struct foresight foresee(const struct arch *arch, struct code code);
