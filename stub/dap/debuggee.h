/* Starting and ending the program that an editor debugs. */
#pragma once

#include "stub/dap/editor.h"

/* Starts what editor->configuration names. */
MUST_USE struct error *debuggee_start(struct editor *editor);

/* Kills the process or detaches from it, if there is one, and closes the program. */
MUST_USE struct error *debuggee_end(struct editor *editor, bool kills);

/* Reads the new program of a process that has called exec. */
MUST_USE struct error *debuggee_follow_exec(struct editor *editor);

/* Sends what the program has written so far. */
void debuggee_flush_output(struct editor *editor);

/* Forgets the program, with the breakpoints and the step that were in it. */
void debuggee_close(struct editor *editor);

/* For editor_free. */
void debuggee_abandon(struct editor *editor, bool may_keep);
