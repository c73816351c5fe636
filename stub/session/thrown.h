/* What a C++ or Rust program is throwing, read without running any of its code. */
#pragma once

#include "dwarf/unwind/frame.h"

/* Each part is NULL where it is unknown. */
struct thrown {
    char *type;
    char *message;
};

/* `frame` has just entered _Unwind_RaiseException or __cxa_begin_catch. False if the exception is
 * another language's. */
bool thrown_read_exception(struct frame *frame, struct thrown *thrown);

/* `frame` has just entered rust_panic. */
bool thrown_read_panic(struct frame *frame, struct thrown *thrown);

void thrown_free(struct thrown *thrown);
