/* Putting orders into a process, behind jumps. This runs on the loop. */
#pragma once

#include "stub/control/completion.h"
#include "stub/patch/mappings.h"
#include "stub/patch/order.h"

/* A window, and the orders for its instructions. */
struct patch {
    struct window window;
    const struct order *const *orders; /* By address. */
    size_t order_count;
};

/* For one address space. Its owner fills in the first part, and closes the channel at the end. */
struct patcher {
    struct channel_reader *reader;
    void (*done)(struct patcher *patcher, struct process *process, struct error *error);

    /* In each try: the first may still change the patches, and may be NULL. The second comes just
     * before the windows are opened, and the third if that has failed; it may be NULL too. */
    void (*review)(struct patcher *patcher, struct process *process);
    void (*prepare)(struct patcher *patcher, struct process *process);
    void (*take_back)(struct patcher *patcher, struct process *process);

    bool mutes;        /* The routines are to lose their system calls. */
    bool may_lock_all; /* The program has a use of mlockall. */

    /* For anyone to read. */
    struct channel *channel; /* NULL until there has been a patch. */
    struct permissions permissions;

    uint64_t channel_address;
    bool has_routines;
    const UT_array *patches;
    struct workshop *workshop;
    struct control *control;
    pid_t pid;
    uint64_t image_id, began_ns;
    struct pause pause;
    struct loop_timer retry;
};

/* Pauses the process, and makes these (struct patch, by address) its only open windows. They must
 * last until `done` is called, which has to end the pause by patcher_rest. With NULL, this only
 * finds the permissions, and whether another dwstub is in the way. */
void patcher_apply(struct patcher *patcher, struct process *process, const UT_array *patches);

/* Lets the process go on. If `done` has not been called yet, it will not be. */
void patcher_rest(struct patcher *patcher);
