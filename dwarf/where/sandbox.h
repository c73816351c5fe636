/* Code that may install a seccomp filter by a system call of its own, where no hook on the C
 * library's `prctl` or `syscall` would notice. */
#pragma once

#include "dwarf/module/module.h"

/* Judged by the constants in its code, so it errs towards true. */
bool module_may_sandbox_itself(struct module *module, bool is_executable);
