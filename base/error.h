/* Errors are returned objects: NULL means success, and whoever receives one frees it or passes it
 * on. Only front ends print them. A message is one line, without a final full stop, that names the
 * cause and, where there is one, the remedy. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/macros.h"

enum error_kind {
    ERROR_SYSTEM,      /* A system call failed with `errnum`. */
    ERROR_FAULT,       /* The target's memory at `address` cannot be accessed. */
    ERROR_INVALID,     /* A request or a file is malformed. */
    ERROR_USAGE,       /* A command line is wrong. */
    ERROR_NOT_FOUND,   /* The thing named does not exist, or no longer does. */
    ERROR_UNSUPPORTED, /* The request is well-formed but beyond dwstub or this machine. */
    ERROR_DENIED,      /* A policy, such as --read-only, forbids it. */
    ERROR_LIMIT,       /* The input is past a stated limit. */
    ERROR_CANCELLED,   /* Slow work was told to stop. */
};

struct error {
    enum error_kind kind;
    char *message; /* Ends with its cause. May hold raw text from the target. */
    int errnum;
    uint64_t address;
};

MUST_USE struct error *error_new(enum error_kind kind, const char *format, ...) PRINTF_LIKE(2);

/* An ERROR_SYSTEM that reads "MESSAGE: strerror(errnum)". */
MUST_USE struct error *error_system(int errnum, const char *format, ...) PRINTF_LIKE(2);

/* An ERROR_FAULT that reads "cannot access memory at ADDRESS". */
MUST_USE struct error *error_fault(uint64_t address);

/* Makes `cause` read "MESSAGE: CAUSE", and returns it. Accepts NULL. */
MUST_USE struct error *error_wrap(struct error *cause, const char *format, ...) PRINTF_LIKE(2);

/* Both accept NULL. */
MUST_USE struct error *error_copy(const struct error *error);
void error_free(struct error *error);

/* Frees `error` and tells whether there was one, for callers that need no more than that. */
bool error_discard(struct error *error);

static inline void cleanup_error(struct error **error)
{
    error_free(*error);
}

#define AUTO_ERROR CLEANUP(cleanup_error)

/* Returns from the calling function with the error, if `call` gives one. */
#define TRY(call)                      \
    do {                               \
        struct error *tried_ = (call); \
        if (tried_)                    \
            return tried_;             \
    } while (0)
