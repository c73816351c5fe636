/* Call sites: what the compiler recorded about each call, and what follows from that about how a
 * function was reached. Addresses are the program's. Results live as long as the modules. */
#pragma once

#include "dwarf/unwind/frame.h"

enum {
    TAIL_CHAIN_MAX_LENGTH = 16,
    TAIL_GRAPH_MAX_FUNCTIONS = 256, /* That tail calls can reach from one function. */
};

struct call_site {
    struct module *module;
    Dwarf_Die die;
    uint64_t return_pc; /* Just after the call or jump. */
    bool is_tail_call;
    bool is_direct; /* It names the function that it calls. */
    bool from_gcc;
};

/* The call that returns to `return_pc`, or NULL. */
const struct call_site *call_site_at(struct modules *modules, uint64_t return_pc);

/* A function with machine code. */
struct function {
    struct module *module;
    Dwarf_Die die;
    uint64_t entry;
    const struct call_site *sites; /* By return_pc. */
    size_t site_count;
    bool lists_all_tail_calls;
};

/* The function whose code holds `pc`; NULL without debug information. */
const struct function *function_at(struct modules *modules, uint64_t pc);

/* The DIE of the function that a direct call names. */
bool call_site_origin(const struct call_site *site, Dwarf_Die *origin);

/* Whether a direct call goes to `function`. */
bool call_site_calls(struct modules *modules, const struct call_site *site,
                     const struct function *function);

/* Where a direct call goes; false if that is not known. `is_ifunc` is set where the loader chose
 * one of several functions, and the address is only that of the chooser. */
bool call_site_target(struct modules *modules, const struct call_site *site, uint64_t *address,
                      bool *is_ifunc);

/* One of DWARF 5's DW_AT_call_* attributes, or else its GNU forerunner, or else NULL. */
Dwarf_Attribute *call_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute);

/* False if it is certain that no chain of tail calls leads from `function` back to it. */
bool function_may_reenter(struct modules *modules, const struct function *function);

/* The tail calls that certainly ran between a call and the function that is now running. */
struct tail_chain {
    size_t length;
    const struct call_site *sites[TAIL_CHAIN_MAX_LENGTH]; /* Innermost first. */
};

/* For the call that returns to `return_pc`, and the function that contains `callee_pc` (a frame's
 * lookup_pc). Each site stands for a tail-call frame whose pc is its return_pc. Empty for a direct
 * call, and where the call sites prove nothing. Cached, and cheap for every frame. */
void call_site_tail_chain(struct modules *modules, uint64_t return_pc, uint64_t callee_pc,
                          struct tail_chain *chain);

/* Registers that were recorded when functions were entered. They answer DW_OP_entry_value before
 * call sites are asked. Embed it, and point the view's `entry_records` at it. */
struct entry_records {
    /* Reads a DWARF register as it was on entry to the activation that `frame`, never an inline
     * one, stands for. Returns its size, or 0 if there is no record. */
    size_t (*read)(struct entry_records *records, struct frame *frame, unsigned dwarf,
                   uint8_t bytes[REG_MAX_SIZE]);
};
