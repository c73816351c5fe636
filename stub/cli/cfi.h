/* `dwstub cfi`. */
#pragma once

#include "stub/cli/command.h"

extern const struct command cfi_command;
