/* A run of agent programs in one buffer, each after its size as a uint32_t. */
#pragma once

#include "base/buffer.h"
#include "protocol/agent/agent.h"

/* Returns where its `size` bytes go. */
void *programs_extend(struct buffer *programs, size_t size);

/* An empty program is left out. */
void programs_add(struct buffer *programs, const struct buffer *code);

/* Gives the program at *offset and moves past it; false at the end. */
bool programs_next(const struct buffer *programs, size_t *offset, const void **code, size_t *size);

/* For conditions: false if there are any, and each runs to its end and leaves 0. */
bool programs_may_hold(const struct buffer *conditions, struct agent_target *target);
