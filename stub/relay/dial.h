/* Making and ending the link to the far end. */
#pragma once

#include "stub/relay/relay.h"

/* An ERROR_USAGE unless the options name a far end. */
MUST_USE struct error *dial_check(const struct relay_options *options);

/* Connects, or starts the command and gives its pid. The result is a socket. */
MUST_USE struct error *dial(const struct relay_options *options, int *fd, pid_t *command);

/* Lets a socket's peer read all that was sent, and gives it a moment to finish and close. False if
 * it has not. */
bool dial_hang_up(int fd);

/* Sends SIGTERM, if the command is still running. Accepts 0. */
void dial_end_command(pid_t command);

/* The far end as the user named it, without ports and pids, for the caller to free. */
char *dial_host(const struct relay_options *options);
