/* An order: what a thread is to do each time that it comes to one place. */
#pragma once

#include "arch/foresight.h"
#include "protocol/agent/programs.h"
#include "stub/patch/order_kind.h"
#include "stub/patch/shared.h"

struct fixed_read {
    uint64_t address, size;
};

/* Memory that is sure to be there at the place, and so is read without the kernel's help. */
struct sure_memory {
    UT_array fixed; /* struct fixed_read */

    /* And the stack, from the red zone to this far above a register. 0 if that is not known. */
    unsigned frame_dwarf;
    int64_t frame_end;

    /* And, for conditions, the pages that the program is about to access. A record does without: a
     * hit just before a crash is the one that must not be lost. */
    struct foresight foresight;
};

/* Its bytecode comes in runs of programs. */
struct order {
    uint64_t address;
    enum order_kind kind;
    unsigned gate;
    const struct reg_layout *layout; /* It numbers the bytecode's registers. */
    struct buffer conditions;        /* If there are any, and all leave 0, nothing is done. */
    bool is_metered;                 /* Or nothing but for a meter. */
    struct buffer collection;
    struct sure_memory sure;
    uint64_t semaphore; /* It is raised while the window is open. 0 for none. */
};

/* The order, for the channel at this address. What cannot be done in the target is left to dwstub:
 * such a condition holds, and for such a collection the thread waits. */
struct ir order_compile(const struct order *order, uint64_t channel, const struct areas *areas);

static inline bool order_is_finder(const struct order *order)
{
    return order->kind == ORDER_FINDS_OBJECTS || order->kind == ORDER_FINDS_FRAMES;
}

/* Whether its conditions can all be decided in the target. */
bool order_has_test(const struct order *order);

/* Appends (struct fixed_read) what it reads at addresses that are known already. */
void order_list_fixed_reads(const struct order *order, UT_array *reads);

void order_free(struct order *order);
