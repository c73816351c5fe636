/* What each of dwstub's threads needs for a crash to reach its handler. */
#pragma once

#include <signal.h>

#include "base/macros.h"

enum {
    CRASH_STACK_SIZE = 128 * 1024
};

static const int crash_signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGSYS, SIGXCPU };

/* Unblocks those signals in the calling thread, and gives it a stack for their handler in case its
 * own has overflowed. `stack` must last as long as the thread. */
static inline void crash_prepare_thread(char stack[static CRASH_STACK_SIZE])
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        sigaddset(&set, crash_signals[i]);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);

    stack_t present; /* A sanitizer installs one, and frees it when the thread ends. */
    if (sigaltstack(NULL, &present) == 0 && present.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = CRASH_STACK_SIZE }, NULL);
}
