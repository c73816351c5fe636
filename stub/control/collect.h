/* Takes stops from the kernel, and hands each to its handler. */
#pragma once

#include "stub/control/model.h"

/* Handles every stop that the kernel has; false if there was none. */
bool collect(struct control *control);
