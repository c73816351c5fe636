/* The printf operation of agent expressions. */
#pragma once

#include "base/buffer.h"
#include "protocol/agent/agent.h"

/* Appends to `out`, failing once that holds more than AGENT_MAX_OUTPUT bytes. `format` is as the
 * user typed it, with its backslash escapes, and may be anything. */
MUST_USE struct error *agent_printf(struct agent_target *target, const char *format,
                                    const uint64_t *arguments, size_t count, struct buffer *out);

/* For a program that ends in its one printf: fills `collection` with a program that traces the
 * strings which that would print, up to `string_size` bytes of each, and prints nothing. */
bool agent_printf_as_collection(const uint8_t *code, size_t size, uint16_t string_size,
                                struct buffer *collection);

/* Appends the string at `address`, without its NUL and at most `limit` bytes of it. False if it
 * runs into unreadable memory, with what came before that in `out`. */
bool agent_read_string(struct agent_target *target, uint64_t address, size_t limit,
                       struct buffer *out);
