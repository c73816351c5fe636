/* `dwstub cfi`. */
#pragma once

#include "stub/inspect/invoke/command.h"

extern const struct command cfi_command;
