/* One line on a terminal's stderr that says what slow work is going on. */
#pragma once

#include <stdbool.h>

bool progress_is_wanted(void);

/* Replaces the line; NULL erases it. */
void progress_show(const char *activity);
