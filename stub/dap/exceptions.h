/* What an editor knows as exceptions: signals, C++'s exceptions and Rust's panics. */
#pragma once

#include "stub/dap/editor.h"

/* Chooses the filters that are on by default. */
void exceptions_begin(struct editor *editor);

json_t *exception_filters_json(void);

/* Sets the "text" and "description" of a stopped event. */
void signal_describe(json_t *body, int signal);
