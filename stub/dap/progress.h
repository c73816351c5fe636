/* Progress events, while debug information is read or downloaded. */
#pragma once

#include "stub/dap/editor.h"

typedef void progress_function(const char *activity);

/* Makes this the editor that is told, and gives the function for struct file_search. */
progress_function *progress_follow(struct editor *editor);

/* Before the editor goes. */
void progress_forget(const struct editor *editor);
