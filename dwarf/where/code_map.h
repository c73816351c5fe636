/* Where the instructions of a function begin, found by decoding its bytes in the file.
 *
 * Functions can hold data, so decoding follows each path from the entry. What no path reaches, such
 * as the cases of a switch, counts as code only with a further sign that it is. */
#pragma once

#include "dwarf/module/module.h"

enum {
    FUNCTION_MAX_SIZE = 16 << 20 /* Nothing is decoded beyond it. */
};

/* What is known of one byte. A byte without a mark could be anything. */
enum code_mark {
    MARK_START = 1 << 0,  /* An instruction begins here. */
    MARK_INSIDE = 1 << 1, /* One that begins earlier covers it. Both can hold at once. */
    MARK_DATA = 1 << 2,
    MARK_TAKEN = 1 << 3,  /* The function takes its address: a table, or a label. */
    MARK_LOADED = 1 << 4, /* What looks like an instruction, reached or not, refers to it. */
};

/* The run of code that holds `address`, by a symbol, an unwind entry, debug information or as a
 * PLT; empty if none does. */
struct span code_function_around(struct module *module, uint64_t address);

/* The marks of the byte at `address` in `function`. The work is done once for each function.
 * `is_thumb` counts where no mapping symbol says otherwise. */
unsigned code_marks_at(struct module *module, struct span function, bool is_thumb,
                       uint64_t address);

/* Tells of what only code outside `function` shows: that it jumps to `address`, or that it has a
 * switch whose cases may lie here. Each is true if that has marked more instructions. */
bool code_add_entrance(struct module *module, struct span function, bool is_thumb,
                       uint64_t address);
bool code_add_cases(struct module *module, struct span function, bool is_thumb);

/* The instruction that the file has at `address`. */
struct instruction_shape code_shape_at(struct module *module, uint64_t address, bool is_thumb);

/* The start of the one known instruction of `function` that ends at `address`; else 0. */
uint64_t code_instruction_before(struct module *module, struct span function, uint64_t address);

/* What the file has of `span`. Its size is 0 if that is nothing. */
struct code code_in(struct module *module, struct span span);

bool code_is_go(struct module *module, uint64_t address);

/* Whether the module imports or defines a function of this name. */
bool code_has_function(struct module *module, const char *name);

/* A place to suggest, as a user would type it, for the caller to free. For 0, "a caller". */
char *code_place_name(struct module *module, uint64_t address);

/* The marks of a whole function that is not Thumb code, for those who ask about many bytes. They
 * live as long as the module. */
struct code_marks {
    struct span span;
    const uint8_t *marks;
};

struct code_marks code_marks_of(struct module *module, struct span function);

static inline unsigned code_marks_get(const struct code_marks *known, uint64_t address)
{
    return span_holds(known->span, address) ? known->marks[address - known->span.start] : 0;
}
