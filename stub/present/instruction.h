/* Machine instructions as text: x86's by Zydis, in Intel's syntax, and AArch64's by Capstone. */
#pragma once

#include "arch/arch.h"
#include "base/buffer.h"
#include "base/error.h"

/* An ERROR_UNSUPPORTED for any other architecture. */
MUST_USE struct error *render_check_instructions(const struct arch *arch);

/* Appends the first instruction of `code`, which is not empty, and returns its size. What cannot be
 * decoded is shown as data. */
size_t render_instruction(struct buffer *out, const struct arch *arch, const struct code *code);
