/* Signals, which an editor knows as exceptions. */
#pragma once

#include "stub/dap/editor.h"

/* Those that stop the program until the client has chosen its filters. */
uint64_t signals_stopping_by_default(void);

json_t *signal_filters_json(void);

/* Sets the "text" and "description" of a stopped event. */
void signal_describe(json_t *body, int signal);
