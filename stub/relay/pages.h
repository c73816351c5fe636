/* Reading memory by the page from a stub that does not brief, such as gdbserver.
 *
 * It takes a few round trips to begin, since the process's maps must say which memory is still. So
 * it begins only once the client has made several small reads at one stop, in all-stop mode. */
#pragma once

#include "stub/relay/model.h"

enum outcome pages_read_memory(struct relay *relay, struct request request);

/* A request has been forwarded; its reply has come. */
void pages_note_request(struct relay *relay, struct request request);
void pages_note_reply(struct relay *relay, struct request request, struct cursor reply);

void pages_free(struct relay *relay);
