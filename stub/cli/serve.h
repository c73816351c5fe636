#pragma once

#include "stub/inspect/invoke/command.h"

/* gdbserver's command line. */
extern const struct command serve_command;
