/* Signals as users see them: by name, and in an exit code. */
#pragma once

#include <string.h>
#include <sys/wait.h>

#include "base/alloc.h"

/* "SIGSEGV", or "SIG34" for one without a name, for the caller to free. */
static inline char *signal_name(int signal)
{
    const char *name = sigabbrev_np(signal);
    return name ? xasprintf("SIG%s", name) : xasprintf("SIG%d", signal);
}

/* What a shell gives as $? for this wait status: the exit code, or 128 plus the signal. */
static inline int exit_code_of(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
