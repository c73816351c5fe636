/* The way of each packet through a relay. */
#pragma once

#include "stub/relay/model.h"

/* Takes over the connections, and serves from the loop until relay->is_over. */
void route_begin(struct relay *relay, struct connection *client, struct connection *stub);

/* Closes them, and frees all but relay->failure. */
void route_end(struct relay *relay);
