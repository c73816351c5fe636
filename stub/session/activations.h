/* The calls of watched functions that have not returned, and the machine frames that they end with.
 *
 * A frame is known by its address and not by its thread, since a coroutine may return in another.
 * One that longjmp or an exception has left stays until a new call takes its place. But a new call
 * does the same to a coroutine that has been copied off its stack, and that one may yet return.
 */
#pragma once

#include "stub/session/returns.h"

enum {
    ACTIVATIONS_MAX_CALLS = 1000000,   /* Of one watcher; then the oldest is forgotten. */
    ACTIVATIONS_MAX_DISPLACED = 10000, /* In one function; likewise. */
};

struct activation_key {
    uint64_t cfa;

    /* A digest of the caller's callee-saved registers. It tells apart the calls of coroutines that
     * are copied in and out of one stack, as greenlets are. */
    uint64_t registers;
};

/* A machine frame. Several calls end with it where it has made tail calls, or has two watchers. */
struct activation {
    struct activation_key key;
    uint64_t return_pc;
    pid_t tid; /* In which it began. */
    unsigned tail_calls;
    bool is_arriving;           /* It has made a tail call, and has yet to enter the callee. */
    struct watched_call *calls; /* Newest first. */

    /* If not 0, it stands for so many frames with its key, whose exits cannot be told apart. */
    unsigned lookalikes;
    bool follows_escape; /* It has replaced one that seemed abandoned. */

    struct activation **table;
    UT_hash_handle hh;
};

/* How many it stands for. */
static inline unsigned activation_frames(const struct activation *activation)
{
    return activation->lookalikes ?: 1;
}

/* Those that are in one function. */
struct activations {
    struct activation *latest;    /* By CFA. */
    struct activation *displaced; /* By key: abandoned, or else copied away. */
};

/* NULL if no frame of the function has this address. */
struct activation *activations_latest(const struct activations *set, uint64_t cfa);

/* The one with this key, or else the latest at its address, or NULL. */
struct activation *activations_find(const struct activations *set, struct activation_key key);

/* The one that a new frame with this key could not be told from, or NULL. */
struct activation *activations_lookalike(const struct activations *set, struct activation_key key);

/* For a new call with this key. What was at its address is kept only if it has another key. */
void activations_vacate(struct activations *set, struct activation_key key);

/* For a new one, or one that leaves another function. */
void activations_put(struct activations *set, struct activation *activation);

void activations_clear(struct activations *set);

void activation_add_call(struct activation *activation, struct return_watcher *watcher,
                         uint64_t time_ns, void *kept);

/* The activation goes with its last call. */
void activation_drop_call(struct watched_call *call);

/* Accepts NULL. */
void activation_drop(struct activation *activation);
