/* `dwstub stack` and `monitor stack`. */
#pragma once

#include "stub/cli/command.h"

extern const struct command stack_command;
