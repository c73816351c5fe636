/* Every way into a module's code other than running on from the instruction before.
 *
 * What can come from afar is found by one quick pass over the whole file, which decodes nothing and
 * so errs towards too many. Short branches, and what becomes of computed jumps, are found by
 * decoding the functions nearby when someone asks. */
#pragma once

#include "arch/window.h"
#include "base/bitset.h"
#include "dwarf/module/module.h"

struct entrances {
    struct module *module;
    const struct window_arch *arch;
    uint64_t fixed_end; /* That of its code if that is not position-independent; else 0. */
    bool has_text_relocations, has_rseq;

    struct span code; /* From the first byte that can run to the last. */

    struct bitset taken; /* Code or data whose address is computed from the PC. */

    /* Code that has a symbol, or whose address is data. Empty if the module handles no faults. */
    struct bitset named;

    /* Complete near what has been surveyed. */
    struct bitset branched; /* A decoded branch leads here, perhaps into an instruction. */
    struct bitset pointed;  /* Something may, if an instruction begins here. */
    struct bitset opaque;   /* A jump whose targets are unknown may lead here. */
    struct bitset filler;   /* No-ops and traps that follow a jump or a return. */
    struct bitset watched;  /* It can fault, and a handler may know it by its address. */
    struct bitset surveyed;
};

/* Lives as long as the module. NULL if that takes no jumps, or if the work was cancelled. */
struct entrances *entrances_of(struct module *module);

/* Makes the sets complete for `span`. */
void entrances_survey(struct entrances *entrances, struct span span);

/* Whether anything is known to lead to this instruction. */
static inline bool entrances_has(const struct entrances *entrances, uint64_t address)
{
    return bitset_has(&entrances->branched, address) || bitset_has(&entrances->pointed, address);
}

/* The code that entry `index` of a table of distances from its own start leads to; else 0. */
uint64_t entrances_table_target(const struct entrances *entrances, uint64_t table, size_t index);
