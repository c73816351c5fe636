/* What an untraced program asks of the kernel through its C library, and dwstub must know of
 * beforehand: an exec, and a seccomp filter. Also where its unwinder looks for tables, which
 * must include those of dwstub's code. For this folder alone. */
#pragma once

#include "stub/session/hook.h"

/* Hooks those functions in the modules that are loaded, if the program has jumps. */
void system_hooks_insert(struct program *program);
