/* Listening sockets, and the options of those that they accept. */
#pragma once

#include <sys/stat.h>

#include "stub/io/comm.h"

enum {
    SOCKETS_MAX_COUNT = 8
};

/* One for each address of the host. All are non-blocking. */
struct sockets {
    int fds[SOCKETS_MAX_COUNT];
    size_t count;
    uint16_t port;
    bool beyond_loopback;

    char *path; /* A unix socket's file, which is removed on closing. */
    struct stat file;
};

/* For COMM_TCP and COMM_UNIX. `sockets` starts zeroed, and is to be closed even after an error. */
MUST_USE struct error *sockets_listen(const struct comm *comm, struct sockets *sockets);

void sockets_close(struct sockets *sockets);

/* For COMM_TCP and COMM_UNIX. It blocks, for up to 15 s an address. */
MUST_USE struct error *sockets_connect(const struct comm *comm, int *fd);

/* Makes an accepted socket send at once, and notice within a minute that its peer has vanished. */
void socket_tune(int fd);
