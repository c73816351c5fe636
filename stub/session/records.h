/* From the records that threads leave at jumps to the hits of hooks. */
#pragma once

#include "stub/session/model.h"

/* How many of the program's hits have been lost so far. */
uint64_t records_lost(const struct program *program);

/* The rest is for this folder alone. */

/* Gives all that are complete to their hooks. Does nothing for a program without jumps. */
void records_drain(struct program *program);

/* Reads memory as it was at the program's record in hand. Sets *is_live as snapshot_read does. */
size_t records_read(struct program *program, uint64_t address, void *bytes, size_t size,
                    bool *is_live);

void records_forget_threads(struct program *program);
