/* `dwstub lines`. */
#pragma once

#include "stub/inspect/invoke/command.h"

extern const struct command lines_command;
