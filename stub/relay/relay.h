/* `dwstub relay`: the near end of a slow link. It speaks plain RSP to a client, answers what it
 * safely can, and asks the stub at the far end in bulk. */
#pragma once

#include "stub/io/access.h"

struct relay_options {
    const char *listen; /* The client's COMM; NULL for stdin and stdout. */
    struct access_policy access;
    bool multi;

    /* The stub is at one of these. */
    const char *address;
    char *const *command; /* Up to a NULL. */
};

/* Serves one client, or with `multi` one after another. Each gets a link of its own. An error
 * that had to be logged at once only sets `has_failed`. */
MUST_USE struct error *relay_run(const struct relay_options *options, bool *has_failed);
