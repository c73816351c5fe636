/* Threads that wait for each other's locks. Each is named for what it does. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "ready.h"

struct account {
    long balance;
    const char *owner;
    pthread_mutex_t lock;
};

struct account accounts[2] = { { 10, "ann", PTHREAD_MUTEX_INITIALIZER },
                               { 20, "bob", PTHREAD_MUTEX_INITIALIZER } };
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_mutex_t robust, inheriting, timed, idle_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
struct account *on_heap;
static pthread_barrier_t all_held;
static pthread_t first;

static void begin(const char *name)
{
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&all_held);
}

__attribute__((noinline)) void transfer(struct account *from, struct account *to, const char *name)
{
    pthread_mutex_lock(&from->lock);
    begin(name);
    pthread_mutex_lock(&to->lock);
    to->balance += from->balance;
}

__attribute__((noinline)) void audit(struct account *account)
{
    pthread_mutex_lock(&account->lock);
    account->balance++;
}

static void *run(void *argument)
{
    switch ((long)argument) {
    case 0:
        transfer(&accounts[0], &accounts[1], "forward");
        break;
    case 1:
        transfer(&accounts[1], &accounts[0], "backward");
        break;
    case 2:
        begin("heap");
        audit(on_heap);
        break;
    case 3:
        begin("reader");
        pthread_rwlock_rdlock(&table_lock);
        break;
    case 4:
        begin("writer");
        pthread_rwlock_wrlock(&table_lock);
        break;
    case 5:
        begin("robust");
        pthread_mutex_lock(&robust);
        break;
    case 6:
        begin("inheriting");
        pthread_mutex_lock(&inheriting);
        break;
    case 7:
        begin("joiner");
        pthread_join(first, NULL);
        break;
    case 8:
        begin("idle");
        pthread_mutex_lock(&idle_lock);
        pthread_cond_wait(&work_ready, &idle_lock);
        break;
    default: /* It waits for itself, but will give up. */
        pthread_mutex_lock(&timed);
        begin("timed");
        pthread_mutex_timedlock(&timed, &(struct timespec){ time(NULL) + 3600 });
    }
    abort();
}

int main(void)
{
    enum {
        THREADS = 10
    };
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK); /* musl records its owner. */
    on_heap = calloc(1, sizeof *on_heap);
    on_heap->owner = "heap";
    pthread_mutex_init(&on_heap->lock, &attributes);
    pthread_mutex_init(&accounts[0].lock, &attributes);
    pthread_mutex_init(&accounts[1].lock, &attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting, &attributes);
    pthread_mutex_lock(&on_heap->lock);
    pthread_mutex_lock(&robust);
    pthread_mutex_lock(&inheriting);
    pthread_rwlock_wrlock(&table_lock);

    pthread_barrier_init(&all_held, NULL, THREADS + 1);
    for (long i = 0; i < THREADS; i++)
        pthread_create(i ? &(pthread_t){ 0 } : &first, NULL, run, (void *)i);
    begin("main");
    announce_ready();
    sleep(3600);
}
