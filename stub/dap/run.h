/* Running the program, and telling the client why it has stopped. */
#pragma once

#include "stub/dap/editor.h"

/* For a program that has just been opened: holds it, or lets a service run on. */
void run_take_program(struct editor *editor);

/* Once the editor is configured, lets a program that is held run, or reports its entry. */
void run_begin(struct editor *editor);

/* After editor->stopping_signals has changed. */
void run_apply_policy(struct editor *editor);

void run_resume(struct editor *editor);

/* Reports editor->event. Takes over `body`, which has the details. `reason` is a constant. */
void run_send_stopped(struct editor *editor, const char *reason, json_t *body);

/* The same for a thread that is elsewhere, although the editor has seen nothing run. */
void run_report_move(struct editor *editor, pid_t tid, struct source_stop stop, const char *reason);
