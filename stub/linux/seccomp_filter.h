/* A seccomp filter's classic BPF, run on a call that is only partly known. */
#pragma once

#include <linux/filter.h>

#include "stub/linux/seccomp.h"

/* Whether every way through the program that the call can take lets it run. */
bool seccomp_filter_allows(const struct sock_filter *program, size_t length,
                           const struct intended_call *call);
