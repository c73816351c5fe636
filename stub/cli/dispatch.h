/* Picks the command that a command line names. One that names none is gdbserver's: see serve.c. */
#pragma once

#include "stub/cli/command.h"

/* Parses main's arguments into `invocation` and runs it. Free the invocation even after an error;
 * its command is then NULL if none could be chosen. */
MUST_USE struct error *dispatch_command_line(struct invocation *invocation, int count,
                                             char **words);
