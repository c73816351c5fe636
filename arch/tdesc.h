#pragma once

#include "arch/registers.h"
#include "base/buffer.h"

/* Appends the layout's target description, the target.xml of the remote protocol. Without
 * `with_registers` it names only the architecture, and the client assumes the classic ones. */
void tdesc_write(const struct reg_layout *layout, bool with_registers, struct buffer *out);
