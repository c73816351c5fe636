#pragma once

#include "stub/cli/command.h"

/* gdbserver's command line. */
extern const struct command serve_command;
