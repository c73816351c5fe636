/* Restartable sequences: code that the kernel abandons, for its abort handler, if the thread is
 * interrupted there. A trap inside one would abort it every time, and a copy of one of its
 * instructions would run unprotected. */
#pragma once

#include "dwarf/module/module.h"

enum {
    RSEQ_SIGNATURE_SIZE = 4 /* The kernel checks these bytes before the abort handler. */
};

struct rseq_section {
    struct span span; /* Up to the end of the instruction that commits. */
    uint64_t abort;
};

/* The sections (struct rseq_section) whose descriptors are in the module's file, sorted. Some may
 * come twice. */
const UT_array *rseq_sections(struct module *module);

/* The section that a trap on this instruction would break, or NULL. That includes one which begins
 * right after it, since the instruction there is what tells the kernel of the section. */
const struct rseq_section *rseq_section_broken_by(struct module *module, struct span instruction);
