/* Calls that have begun, and how they are seen to return.
 *
 * A return is seen at the function's own exits, so the program's stack is never changed and its own
 * unwinder is not misled. A tail call is followed to the exits of its callee. A call is known by
 * its frame's address, not by its thread, since a coroutine may return in another. */
#pragma once

#include "stub/session/hook.h"

enum {
    RETURNS_MAX_ACTIVATIONS = 1000000, /* In one program; then the oldest is forgotten. */
};

struct watched_call;

/* Embedded in whoever waits for the returns of one function. */
struct return_watcher {
    /* `caller` is the stack as it will be just after the return. */
    void (*returned)(const struct watched_call *call, const struct hit *hit, struct stack *caller);

    /* One call's return will not be seen. */
    void (*lost)(struct return_watcher *watcher, const char *reason);
};

struct watched_call {
    struct return_watcher *watcher;
    uint64_t start_ns;
    void *kept;

    unsigned tail_calls; /* Its activation's count, when it began. */
    struct watched_call *next;
};

/* Why the returns of the machine function that holds `place` could not all be seen, or NULL. */
MUST_USE struct error *returns_check(struct program *program, const struct where_place *place);

/* Hooks that function's exits. Hook the place first: where it is an exit too, the order counts. */
MUST_USE struct error *returns_watch(struct program *program, const struct where_place *place);

/* Notes the call that has come to `place`, and takes over `kept`, which it frees by free(). */
void returns_begin(struct program *program, struct return_watcher *watcher,
                   const struct where_place *place, struct stack *stack, void *kept);

/* Drops the watcher's calls. */
void returns_forget(struct program *program, const struct return_watcher *watcher);
