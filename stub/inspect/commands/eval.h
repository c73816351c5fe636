/* `dwstub eval` and `monitor eval`. */
#pragma once

#include "stub/inspect/invoke/command.h"

extern const struct command eval_command;
