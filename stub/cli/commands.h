/* The commands. A command line that begins with none of them is gdbserver's: see serve.h. */
#pragma once

#include "stub/inspect/invoke/command.h"

/* In the order of the help, and ending with NULL. */
extern const struct command *const all_commands[];
