/* `dwstub lines`. */
#pragma once

#include "stub/cli/command.h"

extern const struct command lines_command;
