/* The COMM of the command line, parsed. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum comm_kind {
    COMM_STDIO,
    COMM_TCP,
    COMM_UNIX,
    COMM_TTY,
};

struct comm {
    enum comm_kind kind;
    char *name; /* The host, which may be empty, or the path. */
    uint16_t port;
    int family; /* AF_INET or AF_INET6 after tcp4: or tcp6:, else AF_UNSPEC. */
};

/* A malformed one is an ERROR_USAGE that reads "cannot ACTION …". Call comm_free either way. */
MUST_USE struct error *comm_parse(const char *text, const char *action, struct comm *comm);

void comm_free(struct comm *comm);

/* Whether the client's words will come from a terminal. False for a malformed COMM. */
bool comm_reads_terminal(const char *text);
