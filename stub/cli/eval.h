/* `dwstub eval` and `monitor eval`. */
#pragma once

#include "stub/cli/command.h"

extern const struct command eval_command;
