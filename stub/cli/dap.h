/* dwstub dap: the command line of the debug adapter. */
#pragma once

#include "stub/inspect/invoke/command.h"

extern const struct command dap_command;
