/* Telling the client why a thread stopped: as a reply in all-stop mode, and as a notification in
 * non-stop mode. */
#pragma once

#include "stub/rsp/client.h"

/* Makes it the one that takes run control's events. */
void stop_begin_client(struct client *client);

/* Appends the stop reply for `event`. In all-stop mode that selects its thread. */
void stop_add_reply(struct client *client, struct buffer *out, const struct event *event);

/* The reply for a thread that is simply stopped, as after a launch or an attach. */
void stop_add_status(struct client *client, struct buffer *out, const struct thread *thread);

/* The event that such a reply tells of. */
struct event stop_status_event(const struct client *client, const struct thread *thread);

/* Appends the reply for a thread's stop, and selects nothing. */
void stop_describe_thread(struct client *client, struct buffer *out, const struct event *event);

/* The signal that an event is reported with, in Linux's numbers. */
int stop_signal(const struct client *client, const struct event *event);

/* Appends the fields that tell gdb the reason. */
void stop_add_reason(struct client *client, struct buffer *out, const struct event *event);

/* The client's Ctrl-C. */
void stop_interrupt(struct client *client);
