/* `dwstub probe`: reports what passes given places in a running program. command.c reads the
 * options, session.c runs the process, sites.c handles hits, activations.c pairs calls with their
 * returns, and report.c writes the lines. */
#pragma once

#include "stub/inspect/invoke/command.h"

extern const struct command probe_command;
