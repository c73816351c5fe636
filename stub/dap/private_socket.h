/* Sockets through which the processes that one editor has started find each other. */
#pragma once

#include "base/error.h"

/* A path that nobody can foresee, for the caller to free. */
char *private_socket_path(void);

/* The other end must be of a user who could debug through this dwstub. */
MUST_USE struct error *private_socket_connect(const char *path, int *fd);
