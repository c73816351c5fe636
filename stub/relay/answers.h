/* The answers that dwstub has sent ahead. They are used only while they are current: from a
 * complete briefing until the next request that can change any. */
#pragma once

#include "stub/relay/model.h"

/* Takes in what follows BRIEFING_PREFIX. */
MUST_USE struct error *answers_take_briefing(struct relay *relay, struct cursor payload);

/* The request that has just been sent may change any answer. */
void answers_doubt(struct relay *relay);

/* The answer to a question, or NULL. Takes over the key. */
const struct buffer *answers_find(const struct answers *answers, char *key);

/* The same even past the lease, for what nothing outside the process can change. */
const struct buffer *answers_find_lasting(const struct answers *answers, char *key);

/* The block in an answer, or NULL. Accepts NULL. */
const struct block *answer_as_block(const struct buffer *answer);

void answers_free(struct answers *answers);
