/* Starting threads that take no signals. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* It is born with every signal blocked, since they are the event loop's to take. A failure sets
 * errno. */
static inline bool start_thread(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int errnum = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (errnum)
        errno = errnum;
    return !errnum;
}

static inline bool start_detached_thread(void *(*run)(void *argument), void *argument)
{
    pthread_t thread;
    return start_thread(&thread, run, argument) && pthread_detach(thread) == 0;
}
