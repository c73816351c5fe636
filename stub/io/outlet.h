/* Output that never holds up its writer: the log, reports, and whatever else dwstub prints.
 *
 * A descriptor takes at once what it can without blocking. The rest waits in memory, and a thread
 * writes it. Descriptors that lead to one file share one queue, so their order is kept. Any thread
 * may call these functions. A descriptor that has been given to one must stay as it is, unless the
 * log closes it. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "stub/io/loop.h"

enum {
    OUTLET_MAX_SIZE = 64 << 20, /* What may wait for one file. */
};

/* Until this call, writes are plain and may block. From it on, the log comes this way too, and
 * exit() drains. Call it in the process that traces, before it does. */
void outlets_start(void);

enum outlet_result {
    OUTLET_TAKEN,
    OUTLET_FULL,   /* None of it was taken. It is counted, and a warning will say how much. */
    OUTLET_BROKEN, /* outlet_error says why. */
};

/* Never waits. Lines of up to PIPE_BUF bytes reach a pipe whole, whoever else writes to it. */
enum outlet_result outlet_write(int fd, const char *text, size_t size);

/* Returns once the text, and all before it, is written. Not for a thread that traces. */
MUST_USE struct error *outlet_write_and_wait(int fd, const char *text, size_t size);

/* Why `fd` takes no more, or NULL. Its errnum is EPIPE once the reader has gone. */
MUST_USE struct error *outlet_error(int fd);

/* Notices at once that the reader of a pipe, socket or terminal has gone, even while nothing is
 * written. Whoever watches a descriptor reports its outlet_error; for others a warning does. */
struct outlet_watch {
    void (*reader_gone)(struct outlet_watch *watch);

    struct loop *loop;
    struct loop_watch hangup;
};

void outlet_watch(struct loop *loop, struct outlet_watch *watch, int fd);

/* Accepts a zeroed watch. */
void outlet_unwatch(struct outlet_watch *watch);

/* True once there is no more to write. If it `waits`, it returns only then. */
bool outlets_drain(bool waits);

/* These two may be called from a signal handler. */

/* dwstub was asked to end: a second from now, outlets_drain gives up and says what is lost. */
void outlets_hurry(void);

/* Lets the readers see the end of the output, by putting `null` in place of every file. */
void outlets_disconnect(int null);
