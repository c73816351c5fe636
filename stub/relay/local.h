/* The requests that a relay can answer by itself when the stub briefs it. Each of these functions
 * gives exactly the reply that dwstub would, or FORWARD. */
#pragma once

#include "stub/relay/model.h"

/* local.c: reading, from the answers. */
enum outcome local_read_memory(struct relay *relay, struct request request);
enum outcome local_answer_question(struct relay *relay, struct request request);
enum outcome local_read_document(struct relay *relay, struct request request);
enum outcome local_list_first(struct relay *relay, struct request request);
enum outcome local_list_next(struct relay *relay, struct request request);
void reading_free(struct reading *reading);

/* Appends the reply to the `m` or `x` that read these bytes. */
void local_add_memory(struct relay *relay, struct request request, const struct buffer *bytes);

/* sure.c: what is sure to succeed, and is told to the stub. */
enum outcome sure_select(struct relay *relay, struct request request);
enum outcome sure_is_alive(struct relay *relay, struct request request);
enum outcome sure_insert(struct relay *relay, struct request request);
enum outcome sure_remove(struct relay *relay, struct request request);
enum outcome sure_set_signals(struct relay *relay, struct request request);
enum outcome sure_set_switch(struct relay *relay, struct request request);
enum outcome sure_set_options(struct relay *relay, struct request request);
enum outcome sure_set_mode(struct relay *relay, struct request request);
