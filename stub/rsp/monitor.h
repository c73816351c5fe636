/* gdb's `monitor` commands. */
#pragma once

#include "base/error.h"

/* Applies the value of --debug-format or `monitor set debug-format`. */
MUST_USE struct error *set_debug_format(const char *list);
