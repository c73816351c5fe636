/* `dwstub lines`. */
#pragma once

#include "stub/inspect/command.h"

extern const struct command lines_command;
