#include "known.h"

void odd(void); /* In odd_locations.s. */

SCENES(odd)
