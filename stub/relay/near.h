/* The client's end of a relay: frames and acknowledgements. */
#pragma once

#include "stub/relay/model.h"

void near_send(struct near *near, struct cursor payload);
void near_notify(struct near *near, struct cursor payload);

/* Reads input as rsp_decode does, and deals with every token but RSP_PACKET and RSP_INTERRUPT. */
size_t near_decode(struct near *near, const char *bytes, size_t size, enum rsp_token *token);

/* Bytes are arriving for the client's request. gdb gives up after two seconds of silence. */
void near_keep_waiting(struct near *near);

void near_close(struct near *near);
