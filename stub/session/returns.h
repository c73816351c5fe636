/* How calls are seen to return.
 *
 * A return is seen at the function's own exits, so the program's stack is never changed and its own
 * unwinder is not misled. A tail call is followed to the exits of its callee. */
#pragma once

#include "stub/session/hook.h"

struct watched_call;

/* Embedded in whoever waits for the returns of one function, which sets the first three fields. */
struct return_watcher {
    /* `caller` is the stack as it will be just after the return. It must remove no probe. With a
     * `doubt`, it is some call of the function that returns, and perhaps not `call`. */
    void (*returned)(const struct watched_call *call, const struct hit *hit, struct stack *caller,
                     const char *doubt);

    /* One call's return will not be seen. */
    void (*lost)(struct return_watcher *watcher, const char *reason);

    /* Adds what `returned` will read after this return instruction to `code`, or clears its
     * `runs_on`. */
    void (*add_needs)(struct return_watcher *watcher, const struct where_place *exit,
                      struct hook_code *code);

    enum {
        NEEDS_UNKNOWN,
        NEEDS_REGISTERS,
        NEEDS_MEMORY,
    } needs; /* After a tail call. */
    struct watched_function *function;
    struct watched_call *calls; /* Oldest first. */
    size_t call_count;
    struct return_watcher *next;
};

struct watched_call {
    struct return_watcher *watcher;
    uint64_t start_ns;
    void *kept;

    struct activation *activation;
    unsigned tail_calls;                /* Its activation's count, when it began. */
    struct watched_call *prev, *next;   /* Of its activation. */
    struct watched_call *older, *newer; /* Of its watcher. */
};

/* Why the returns of the machine function that holds `place` could not all be seen, or NULL. */
MUST_USE struct error *returns_check(struct program *program, const struct where_place *place);

/* Hooks that function's exits. Hook the place first: where it is an exit too, the order counts. */
MUST_USE struct error *returns_watch(struct program *program, struct return_watcher *watcher,
                                     const struct where_place *place);

/* For when what the watcher needs has changed. */
void returns_review(struct return_watcher *watcher);

/* Notes the call that has come to that place, and takes over `kept`, which it frees by free(). */
void returns_begin(struct return_watcher *watcher, struct stack *stack, uint64_t time_ns,
                   void *kept);

/* Undoes returns_watch, if that was done, and drops the watcher's calls. */
void returns_forget(struct return_watcher *watcher);
