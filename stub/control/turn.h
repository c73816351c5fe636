/* The turn: collect stops, advance phases, call back, report, schedule. */
#pragma once

#include "stub/control/model.h"

void control_turn(struct control *control);

/* Does now what needs no new stop: advances each process's phase, and resumes and interrupts. */
void control_settle(struct control *control);
