/* A terminal of the editor's, for a launched program.
 *
 * The editor runs a second dwstub there, which hands over its stdin, stdout and stderr, and passes
 * on the terminal's signals. So the program is launched like any other, and again at a restart. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct editor;
struct terminal;

/* Sets editor->terminal, unless there is one. Waits for the editor to open it. */
MUST_USE struct error *terminal_borrow(struct editor *editor);

/* Copies of its three descriptors, for the caller to close. */
void terminal_copy_fds(const struct terminal *terminal, int fds[3]);

/* Says whose process group gets its signals; 0 for nobody's. Accepts NULL. */
void terminal_set_program(const struct terminal *terminal, pid_t pid);

/* Accepts NULL. */
void terminal_free(struct terminal *terminal);

/* All that the second dwstub does. */
MUST_USE struct error *terminal_lend(const char *socket_path);
