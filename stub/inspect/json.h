/* Members of JSON objects, as dwstub's output spells them. `key` is ASCII. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* Any bytes, made valid UTF-8. NULL is unknown, and is left out. */
void json_set_text(json_t *object, const char *key, const char *text);

/* "0x…", since a JSON number would lose bits. */
void json_set_address(json_t *object, const char *key, uint64_t address);
