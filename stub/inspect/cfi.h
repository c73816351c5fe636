/* `dwstub cfi`. */
#pragma once

#include "stub/inspect/command.h"

extern const struct command cfi_command;
