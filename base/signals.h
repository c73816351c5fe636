/* Signals: their names and numbers, and threads that must not take them. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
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

/* It is born with every signal blocked, since they are the event loop's to take. */
static inline bool start_thread(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

static inline bool start_detached_thread(void *(*run)(void *argument), void *argument)
{
    pthread_t thread;
    return start_thread(&thread, run, argument) && pthread_detach(thread) == 0;
}
