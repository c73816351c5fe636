/* Where clients come from: a COMM of the command line. They are served one at a time. */
#pragma once

#include "stub/io/access.h"
#include "stub/io/connection.h"

struct listener;

/* Claims the port, socket or terminal, in silence. A malformed COMM is an ERROR_USAGE.
 *
 * Call it before starting a program: then a port in use starts nothing, and with stdio the program
 * inherits /dev/null as its stdin and dwstub's stderr as its stdout. */
MUST_USE struct error *listener_open(struct loop *loop, const char *comm,
                                     const struct access_policy *policy,
                                     struct listener **listener);

/* Takes over the connection, which is idle until it gets a handler. */
typedef void listener_callback(void *owner, struct connection *connection);

/* Prints "Listening on port N" and waits for one client, calling `accepted` from the loop. A peer
 * that the policy refuses, that opens like a browser or that leaves without a word is not a
 * client. Call it again for the next one. Fails if none can come. */
MUST_USE struct error *listener_accept(struct listener *listener, listener_callback *accepted,
                                       void *owner);

/* Leaves out the lines that tell where it listens and who has come. */
void listener_silence(struct listener *listener);

/* Whether COMM is stdio, which has only one client. */
bool listener_is_stdio(const struct listener *listener);

/* Stops listening; connections that were handed over live on. Safe in the callback. Accepts NULL.
 */
void listener_close(struct listener *listener);
