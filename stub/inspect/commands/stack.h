/* `dwstub stack` and `monitor stack`. */
#pragma once

#include "stub/inspect/invoke/command.h"

extern const struct command stack_command;
