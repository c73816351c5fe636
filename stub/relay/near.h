/* The client's end of a relay: frames and acknowledgements. */
#pragma once

#include "stub/relay/model.h"

void near_send(struct near *near, struct cursor payload);
void near_notify(struct near *near, struct cursor payload);

/* Reads input as rsp_decode does, and deals with every token but RSP_PACKET and RSP_INTERRUPT. */
size_t near_decode(struct near *near, const char *bytes, size_t size, enum rsp_token *token);

/* The reply is on its way. gdb gives up after two seconds of silence, so calls that go on for
 * KEEP_WAITING_NS send it a byte that means nothing. */
void near_keep_waiting(struct near *near);

void near_close(struct near *near);
