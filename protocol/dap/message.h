/* Requests of the Debug Adapter Protocol, and the typed members of their arguments. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

struct dap_message {
    json_t *root; /* Owns the rest. */
    uint64_t sequence;
    const char *command; /* Empty if unknown. */
    json_t *arguments;   /* An object, or NULL. */

    /* The editor's answer to the adapter's request number `sequence`. */
    bool is_response;
    const char *refusal; /* NULL if it succeeded. */
};

/* After an error, `message` holds as much as an error response needs. Free it either way. */
MUST_USE struct error *dap_parse_request(const char *text, size_t size,
                                         struct dap_message *message);

void dap_message_free(struct dap_message *message);

enum dap_type {
    DAP_TEXT,    /* const char * */
    DAP_FLAG,    /* bool */
    DAP_INTEGER, /* int64_t */
    DAP_COUNT,   /* uint64_t */
    DAP_ARRAY,   /* json_t * */
};

struct dap_member {
    const char *key;
    enum dap_type type;
    void *result;
    bool is_required;
};

#define DAP_TYPE_OF(result)      \
    _Generic(result,             \
        const char **: DAP_TEXT, \
        bool *: DAP_FLAG,        \
        int64_t *: DAP_INTEGER,  \
        uint64_t *: DAP_COUNT,   \
        json_t **: DAP_ARRAY)

/* An optional member that is missing or null leaves *result as it was. */
#define OPTIONAL(key, result) { key, DAP_TYPE_OF(result), result, false }
#define REQUIRED(key, result) { key, DAP_TYPE_OF(result), result, true }

/* Reads members of `object`, which may be NULL. The error names the one at fault:
 *
 *     TRY(DAP_READ(arguments, REQUIRED("threadId", &tid), OPTIONAL("levels", &levels)));
 */
#define DAP_READ(object, ...) dap_read(object, (const struct dap_member[]){ __VA_ARGS__, { 0 } })

MUST_USE struct error *dap_read(const json_t *object, const struct dap_member *members);

/* The address that the member `key`, a memory reference, and the optional "offset" add up to. */
MUST_USE struct error *dap_read_address(const json_t *object, const char *key, uint64_t *address);

/* Bytes as the protocol carries them: a new string in base64. */
json_t *dap_bytes_json(const void *bytes, size_t size);

/* Appends the bytes that the member `key` holds in base64, with or without padding. */
MUST_USE struct error *dap_read_bytes(const json_t *object, const char *key, struct buffer *bytes);
