/* The commands that gdb's `monitor` shares with the command line, and `monitor record-entry`. */
#pragma once

#include "stub/rsp/server.h"

/* For struct server_options. */
MUST_USE struct error *monitor_run_command(struct session *session,
                                           struct monitor_request *request);
