/* The expressions in call frame information. */
#pragma once

#include "dwarf/machine.h"

/* Computes the number that libdw's operations for a CFI rule leave on the stack, from the registers
 * of `frame`. `cfa` is NULL for the rule that gives the CFA. On false, `evaluation` says why; it
 * needs no arena. */
bool cfi_expression_compute(struct frame *frame, const uint64_t *cfa, const Dwarf_Op *operations,
                            size_t count, struct evaluation *evaluation, uint64_t *result);
