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

/* NULL unless the member is a string. */
const char *json_get_text(const json_t *object, const char *key);

/* Members written straight out, for frames and values: a tree of them takes Jansson three times as
 * long to build and print as it takes to find them. Jansson still escapes the strings.
 *
 * Each call adds a member to the object that is open in `out`, or with a NULL `key` an element to
 * the array. Close either by adding its bracket. */

/* Opens a whole document, with its "schema". */
void json_write_document(struct buffer *out);

void json_write_open(struct buffer *out, const char *key, char bracket);
void json_write_bytes(struct buffer *out, const char *key, const char *bytes, size_t size);
void json_write_text(struct buffer *out, const char *key, const char *text);
void json_write_address(struct buffer *out, const char *key, uint64_t address);
void json_write_number(struct buffer *out, const char *key, uint64_t number);

/* False is left out. */
void json_write_flag(struct buffer *out, const char *key, bool flag);
