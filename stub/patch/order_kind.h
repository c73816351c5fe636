/* What an order (order.h) is for. */
#pragma once

enum order_kind {
    ORDER_RECORDS,
    ORDER_SILENCES, /* It also makes the channel quiet, as a seccomp filter is about to come. */
    ORDER_TRAPS,    /* It runs a trap, for a tracer, and its gate is not looked at. */

    /* See finder.h. They record nothing. */
    ORDER_FINDS_OBJECTS,
    ORDER_FINDS_FRAMES,
};
