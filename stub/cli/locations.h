/* `dwstub locations`. */
#pragma once

#include "stub/cli/command.h"

extern const struct command locations_command;
