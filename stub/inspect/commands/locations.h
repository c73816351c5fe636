/* `dwstub locations`. */
#pragma once

#include "stub/inspect/invoke/command.h"

extern const struct command locations_command;
