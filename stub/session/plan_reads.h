/* The memory that a plan will read, and the programs that collect it. */
#pragma once

#include "dwarf/forecast/forecast.h"

/* Notes what showing a value reads, as text or as JSON. */
void plan_foresee_showing(struct forecast *forecast, struct prospect prospect);

/* The same for keeping an argument from the entry, or recalling it at the return. */
void plan_foresee_keeping(struct forecast *forecast, struct prospect prospect);

/* Appends programs, as in struct plan_code, that collect what was noted. False, with nothing added,
 * if it does not fit in a record. */
bool plan_collect_reads(struct forecast *forecast, struct buffer *collection);
