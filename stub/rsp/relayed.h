/* Serving a client that is behind `dwstub relay`. Each of these is harmless for any other.
 *
 * While nothing runs, a briefing goes before each reply. The relay answers from it, and passes on
 * the requests that it knew would succeed as told ones, which get no reply. */
#pragma once

#include "stub/rsp/client.h"

/* packet_dispatch, for a request that has come over the connection. */
MUST_USE struct error *relayed_dispatch(struct client *client, const char *payload, size_t size);

/* The request in hand is about to get its reply, which may be `error`. False if it is to get none.
 */
bool relayed_prepare_reply(struct client *client, const struct error *error);

/* A stop reply is about to end a resume in all-stop mode. */
void relayed_prepare_stop(struct client *client);

/* Something has happened to a process, which the client may not be waiting for. */
void relayed_note_event(struct client *client);
