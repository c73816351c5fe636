#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Why the kernel would not let dwstub trace thread `tid` of process `pid`, and what to do about
 * it. `errnum` is what PTRACE_SEIZE failed with. */
MUST_USE struct error *explain_refusal(pid_t pid, pid_t tid, int errnum);

/* An error with a kernel, or a /proc, that dwstub cannot trace with. */
MUST_USE struct error *check_kernel(void);
