/* gdb's `monitor` commands. */
#pragma once

#include "stub/inspect/invoke/command.h"
#include "stub/rsp/client.h"

/* Sends text for the client to show, ahead of the reply. */
void monitor_print(struct client *client, const char *text, size_t size);

/* Ends a command: shows the error, which it takes over, or else makes the reply OK. The result is
 * for the handler to return, or for client_finish. */
MUST_USE struct error *monitor_conclude(struct client *client, struct error *error);

/* Applies the value of --debug-format or `monitor set debug-format`. */
MUST_USE struct error *set_debug_format(const char *list);

/* Runs an inspecting command with the words in `rest`; the request may be deferred. */
MUST_USE struct error *monitor_inspect(struct client *client, const struct command *command,
                                       const char *rest);
void monitor_inspect_drop_client(struct client *client);
void monitor_inspect_end_server(struct server *server);

MUST_USE struct error *monitor_record_entry(struct client *client, const char *function);

/* What that has recorded in the process's present program, or NULL. */
const struct entry_log *monitor_entry_log(const struct client *client,
                                          const struct process *process);
void monitor_entries_drop_client(struct client *client);
