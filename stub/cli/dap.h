/* dwstub dap: the command line of the debug adapter. */
#pragma once

#include "stub/cli/command.h"

extern const struct command dap_command;
