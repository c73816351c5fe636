/* `dwstub locations`. */
#pragma once

#include "stub/inspect/command.h"

extern const struct command locations_command;
