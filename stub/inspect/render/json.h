/* Members of JSON objects, as dwstub's output spells them. `key` is ASCII. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

/* Any bytes, made valid UTF-8. NULL is unknown, and is left out. */
void json_set_text(json_t *object, const char *key, const char *text);

/* "0x…", since a JSON number would lose bits. */
void json_set_address(json_t *object, const char *key, uint64_t address);

/* The same written straight out, for stacks: a tree of all their values takes Jansson three times
 * as long to build and print as it takes to find them. Jansson still escapes the strings.
 *
 * Each call adds a member to the object that is open in `out`, or with a NULL `key` an element to
 * the array. Close either by adding its bracket. */

void json_write_open(struct buffer *out, const char *key, char bracket);
void json_write_bytes(struct buffer *out, const char *key, const char *bytes, size_t size);
void json_write_text(struct buffer *out, const char *key, const char *text);
void json_write_address(struct buffer *out, const char *key, uint64_t address);
void json_write_number(struct buffer *out, const char *key, uint64_t number);

/* False is left out. */
void json_write_flag(struct buffer *out, const char *key, bool flag);

/* What has been written, as a tree. */
json_t *json_read_back(const struct buffer *written);
