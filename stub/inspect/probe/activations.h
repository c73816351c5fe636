/* Calls that have begun and not yet returned.
 *
 * A return is seen by a trap at the return address, so the program's stack is never changed and
 * its own unwinder is not misled. The trap stays for later calls. An activation is told from others
 * by its thread and CFA, and is dropped when a longjmp or an exception leaves it. */
#pragma once

#include "stub/inspect/breakpoints/escapes.h"
#include "stub/inspect/breakpoints/placement.h"

enum {
    ACTIVATIONS_MAX_COUNT = 1000000, /* In one thread; then the oldest is forgotten. */
};

struct activation {
    struct placed_site *site; /* Where it began. */
    uint64_t cfa, return_pc;
    uint64_t start_ns;
    void *data; /* For the owner to keep what it will need at the return; freed by free(). */

    struct activation *prev, *next;
};

struct activations {
    /* Called when a call has returned, with the stack of its caller. */
    void (*returned)(const struct activation *activation, struct stack *stack);

    struct placement returns;
    struct return_trap *traps;
    struct thread_activations *threads;
    struct escape {
        struct placement placement;
        struct activations *activations;
    } escapes[COUNT_OF(escape_functions)];
};

/* Takes effect at the next placer_update. Does nothing if it has been started already. */
void activations_start(struct activations *activations, struct placer *placer);

void activations_stop(struct activations *activations);

/* Notes the call in which `thread`, with this stack, is stopped at `site`. Gives NULL if its return
 * cannot be watched. */
struct activation *activations_begin(struct activations *activations, struct placed_site *site,
                                     struct thread *thread, struct stack *stack);

/* Whether that call has been noted already. */
bool activations_has_begun(struct activations *activations, const struct placed_site *site,
                           struct stack *stack);

void activations_forget_site(struct activations *activations, const struct placed_site *site);
void activations_forget_thread(struct activations *activations, pid_t tid);
