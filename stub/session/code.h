/* A program's machine code, an instruction at a time. */
#pragma once

#include "dwarf/module/module.h"

/* It must not be moved. */
struct instruction {
    struct code code; /* Its size is 0 where memory cannot be read. */
    struct instruction_shape shape;
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
};

void instruction_read(struct modules *modules, uint64_t address, struct instruction *instruction);

/* Whether it calls a function, directly or not. */
bool instruction_is_call(struct modules *modules, const struct instruction *instruction);

/* "main", "main+12" or "puts@plt", for the caller to free; NULL if no symbol tells. */
char *code_address_name(struct modules *modules, uint64_t address);
