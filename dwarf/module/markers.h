/* Static probes (USDT): places that a program's authors have marked, in .note.stapsdt. */
#pragma once

#include "dwarf/module/module.h"

/* Its texts live as long as the module. */
struct marker {
    const char *provider, *name;
    const char *arguments; /* Operands in the assembler's syntax, each after its size and '@'. */
    uint64_t address;
    uint64_t semaphore; /* Of 16 bits: the program passes the place only while it is not 0. Or 0. */
};

/* Appends the module's struct marker. */
void markers_list(struct module *module, UT_array *markers);

/* One argument: base + index * scale + number, or with `is_in_memory` what lies there. */
struct marker_argument {
    unsigned size;
    bool is_signed, is_float, is_in_memory;
    char base[16], index[16]; /* Registers' names; empty for none. */
    uint64_t scale;
    int64_t number;
    char symbol[256]; /* Whose address is to be added; empty for none. */
};

size_t marker_argument_count(const char *arguments);

/* `index` counts from 0. False if there is no such argument, or its form is unknown. */
bool marker_argument_parse(const char *arguments, size_t index, struct marker_argument *argument);
