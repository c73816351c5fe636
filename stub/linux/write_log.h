/* The kernel's log of a process's writes to a few bytes, by perf_event_open. It stops no thread and
 * sends no signal, and it ends with dwstub. It has the writer's registers and stack, but not the
 * bytes. */
#pragma once

#include <sys/types.h>

#include "arch/arch.h"
#include "base/error.h"

enum {
    WRITE_LOG_STACK_SIZE = 8192
};

struct write_log;

struct logged_write {
    pid_t tid;
    uint64_t time_ns;         /* On the monotonic clock. */
    struct regfile registers; /* The general ones. */
    uint8_t *stack;           /* From the stack pointer on. */
    size_t stack_size;
};

/* For every thread, and those that they start. ERROR_DENIED or ERROR_UNSUPPORTED where the kernel
 * offers no such log. */
MUST_USE struct error *write_log_open(pid_t pid, const struct arch *arch, uint64_t address,
                                      size_t size, struct write_log **log);

/* Writes for which the log had no room. */
struct write_loss {
    uint64_t count;    /* The kernel tells of them only with the next one that it has room for. */
    uint64_t since_ns; /* Some may be missing from this time on; UINT64_MAX if none is. */
};

/* Appends all that has come (struct logged_write), in no order. The caller frees their parts. */
struct write_loss write_log_take(struct write_log *log, UT_array *writes);

/* No later write is logged or counted. */
void write_log_stop(struct write_log *log);

/* Once it is stopped and all is taken: how many were lost with no later write to tell of them. */
uint64_t write_log_take_untold(struct write_log *log);

/* Whether it has the writes that system calls make, which takes a privilege. */
bool write_log_sees_kernel(const struct write_log *log);

bool write_log_is_empty(const struct write_log *log);

/* Accepts NULL. */
void write_log_close(struct write_log *log);
