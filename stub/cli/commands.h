/* Everything that dwstub's command line can ask for. */
#pragma once

#include "stub/inspect/command.h"

/* In the order of the help, and ending with NULL. The one without a name is gdbserver's command
 * line, which is meant wherever the first word names no other. */
extern const struct command *const all_commands[];
