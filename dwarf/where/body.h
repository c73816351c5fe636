/* All the code that one call of a machine function can run without a call or a tail call, and the
 * jumps and returns in it. */
#pragma once

#include "dwarf/module/module.h"

struct body_part {
    struct span span;
    bool is_borrowed; /* Another function, which this one falls or jumps into. */
};

struct body_branch {
    uint64_t address;
    uint64_t target; /* Of a direct jump; 0 if only the running program can tell. */
    bool is_thumb;
    bool is_return;
    bool is_borrowed;
};

struct body {
    struct module *module;
    uint64_t entry;
    bool is_thumb;
    bool is_stub;      /* It has no bounds, and runs straight to its one branch. */
    UT_array parts;    /* struct body_part; empty if no function is known at the entry. */
    UT_array branches; /* struct body_branch; by address within each part. */
    uint64_t obscure;  /* Where there may be more branches than could be found; else 0. */
};

/* The work is done once, and the result lives as long as the module. */
const struct body *body_of(struct module *module, uint64_t entry, bool is_thumb);

/* The part that holds `address`, or NULL. */
const struct body_part *body_part_at(const struct body *body, uint64_t address);

enum frame_state {
    FRAME_UNDESCRIBED,
    FRAME_ABSENT, /* As at an entry. */
    FRAME_STANDS,
    FRAME_OTHER, /* It may be either, as while the stack is being aligned or switched. */
};

/* What the CFI says of the frame just before the instruction at `address`. */
enum frame_state body_frame_at(struct module *module, uint64_t address);

/* How far above the stack pointer the CFI has the CFA there; -1 if it does not say. */
int64_t body_frame_size_at(struct module *module, uint64_t address);
