#pragma once

#include "arch/registers.h"
#include "base/buffer.h"

/* Appends the layout's target description, the target.xml of the remote protocol. */
void tdesc_write(const struct reg_layout *layout, struct buffer *out);
