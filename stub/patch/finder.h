/* Telling the program's own unwinder of the areas' tables. It asks the loader, or libgcc, for those
 * of each address; these programs run at the entries of the two functions, and answer for dwstub's
 * code alone. They need no dwstub, as trampolines run on without one. */
#pragma once

#include "stub/control/areas.h"

/* For _dl_find_object, and for _Unwind_Find_FDE. */
struct ir finder_of_objects(const struct areas *areas, const struct arch *arch);
struct ir finder_of_frames(const struct areas *areas, const struct arch *arch);
