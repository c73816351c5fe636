/* A program's snapshot, written as a small core file. */
#pragma once

#include "stub/session/reach.h"

/* What can be told of `path` before the process is disturbed, or its crash waited for. */
MUST_USE struct error *save_check_path(const char *path);

/* For a process that has been looked at. Only its owner can read the file, and it appears whole or
 * not at all. A thread that has a signal comes first in it. */
MUST_USE struct error *program_save(struct program *program, program_reader *read_shown,
                                    const char *path);
