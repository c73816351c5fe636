/* A type's definition, with the offset and size of each member, and the holes between them. */
#pragma once

#include "base/buffer.h"
#include "dwarf/value/type.h"

/* Appends printable lines, in the manner of gdb's `ptype/o`. */
void render_type_text(struct buffer *out, struct evaluator *evaluator, const struct type *type);

/* Appends a TYPE object as the next element of an array. `name` is what was asked for. */
void render_type_json(struct buffer *out, struct evaluator *evaluator, const char *name,
                      const struct type *type);
