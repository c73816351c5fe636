#include "base/slow.h"

#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/thread.h"

enum {
    CALL_WAIT_NS = 10000000
};

static __thread bool is_forbidden;
static __thread struct slow_work *current;
static __thread const struct slow_work *helped;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static UT_array cut_short = { .icd.sz = sizeof(uint64_t) }; /* Serial numbers, under `lock`. */

void slow_work_forbid(void)
{
    is_forbidden = true;
}

void slow_work_assert_allowed(void)
{
    assert(!is_forbidden && "slow work on the event loop's thread");
}

void slow_work_begin(struct slow_work *work)
{
    static _Atomic uint64_t last_serial;
    assert(!current);
    work->serial = ++last_serial;
    work->was_cut_short = false;
    current = work;
}

static struct error *error_cancelled(void)
{
    return error_new(ERROR_CANCELLED, "cancelled");
}

struct error *slow_work_end(void)
{
    const struct slow_work *work = TAKE(current);
    if (!work->was_cut_short)
        return NULL;
    pthread_mutex_lock(&lock);
    utarray_push_back(&cut_short, &work->serial);
    pthread_mutex_unlock(&lock);
    return error_cancelled();
}

void slow_work_switch(struct slow_work *work)
{
    if (current == work)
        return;
    error_free(slow_work_end());
    slow_work_begin(work);
}

bool slow_work_cancelled(void)
{
    if (!current)
        return helped && helped->cancelled;
    if (current->cancelled)
        current->was_cut_short = true;
    return current->was_cut_short;
}

const struct slow_work *slow_work_current(void)
{
    return current;
}

void slow_work_help(const struct slow_work *work)
{
    helped = work;
}

struct error *slow_work_check(void)
{
    return slow_work_cancelled() ? error_cancelled() : NULL;
}

bool slow_work_is_local_only(void)
{
    return current && current->local_only;
}

uint64_t slow_work_serial(void)
{
    return current ? current->serial : 0;
}

bool slow_work_was_cut_short(uint64_t serial)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    ARRAY_EACH(const uint64_t, known, &cut_short)
        found |= *known == serial;
    pthread_mutex_unlock(&lock);
    return found;
}

struct slow_call {
    void (*run)(void *argument), (*release)(void *argument);
    void *run_argument, *release_argument;
    sem_t returned;
    atomic_int users; /* Its thread and its starter. The last to leave frees it. */
};

static void leave(struct slow_call *call)
{
    if (--call->users > 0)
        return;
    if (call->release)
        call->release(call->release_argument);
    sem_destroy(&call->returned);
    free(call);
}

static void *run_call(void *argument)
{
    struct slow_call *call = argument;
    call->run(call->run_argument);
    sem_post(&call->returned);
    leave(call);
    return NULL;
}

struct slow_call *slow_call_start(void (*run)(void *argument), void *argument)
{
    struct slow_call *call = NEW(struct slow_call);
    *call = (struct slow_call){ .run = run, .run_argument = argument, .users = 2 };
    sem_init(&call->returned, 0, 0);
    if (!start_detached_thread(run_call, call))
        run_call(call);
    return call;
}

bool slow_call_wait(struct slow_call *call)
{
    uint64_t end = clock_ns(CLOCK_MONOTONIC) + CALL_WAIT_NS;
    struct timespec deadline = { (time_t)(end / NS_PER_S), (long)(end % NS_PER_S) };
    if (sem_clockwait(&call->returned, CLOCK_MONOTONIC, &deadline) != 0)
        return false;
    leave(call);
    return true;
}

void slow_call_abandon(struct slow_call *call, void (*release)(void *argument), void *argument)
{
    call->release = release;
    call->release_argument = argument;
    leave(call);
}
