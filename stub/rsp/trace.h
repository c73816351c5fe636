/* What the tracepoint packets share, and what the rest of the server needs to know of tracing. */
#pragma once

#include "stub/rsp/client.h"
#include "stub/trace/tracer.h"

/* Made on first use. */
struct tracer *client_tracer(struct client *client);

/* "NUMBER:ADDRESS". */
struct tracepoint_id cursor_tracepoint_id(struct cursor *args);

MUST_USE struct error *client_find_tracepoint(struct client *client, struct tracepoint_id id,
                                              struct tracepoint **tracepoint);

/* Goes back to the live program. */
void client_leave_trace_frame(struct client *client);

/* Whether a trace run in `process` is to go on without a client. The process must then stay traced,
 * and run, when the client detaches or is lost. */
bool server_keeps_tracing(const struct server *server, const struct process *process);
