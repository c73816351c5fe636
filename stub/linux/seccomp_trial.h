/* Finding out what dwstub's own seccomp filters allow, which it cannot read. */
#pragma once

#include "stub/linux/seccomp.h"

/* Whether a child of the calling thread can make these calls. It keeps their flags, and has its own
 * addresses, sizes and ids. False for a call that it has no harmless form of. The child is gone
 * on return, and the answers are remembered. */
bool seccomp_trial_passes(const struct intended_call *calls, size_t count);
