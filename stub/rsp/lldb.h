/* What the files of lldb's own packets share. */
#pragma once

#include "stub/rsp/packet.h"

/* Appends "KEY:HEX;". lldb prints such text as it is, so it is made safe for a terminal. */
void lldb_add_hex_field(struct buffer *reply, const char *key, const char *text);

/* The reason, and what lldb would otherwise ask next: each thread's id, PC and reason. */
void lldb_add_stop_reason(struct client *client, struct buffer *out, const struct event *event);
