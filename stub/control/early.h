/* The first stops of new threads, kept until their parents' events tell whose they are. */
#pragma once

#include "stub/control/model.h"

struct early_stop {
    struct stop stop;
    struct early_stop *next;
};

void early_stop_keep(struct control *control, const struct stop *stop);

/* False if the thread has none. */
bool early_stop_take(struct control *control, pid_t tid, struct stop *stop);

/* Lets go of all such threads. */
void early_stops_release(struct control *control);
