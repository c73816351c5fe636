#include "protocol/dap/message.h"

#include <ctype.h>
#include <errno.h>
#include <resolv.h>

#include "base/alloc.h"

struct error *dap_parse_request(const char *text, size_t size, struct dap_message *message)
{
    json_error_t fault;
    *message = (struct dap_message){ json_loadb(text, size, 0, &fault), .command = "" };
    if (!message->root)
        return error_new(ERROR_INVALID, "the message is not JSON: %s", fault.text);

    const char *type = "";
    TRY(DAP_READ(message->root, REQUIRED("seq", &message->sequence),
                 REQUIRED("command", &message->command), REQUIRED("type", &type)));
    if (strcmp(type, "request") != 0)
        return error_new(ERROR_INVALID, "the message's type is not 'request'");
    json_t *arguments = json_object_get(message->root, "arguments");
    if (json_is_object(arguments))
        message->arguments = arguments;
    else if (arguments && !json_is_null(arguments) &&
             !(json_is_array(arguments) &&
               json_array_size(arguments) == 0)) /* Lua's empty table. */
        return error_new(ERROR_INVALID, "'arguments' must be an object");
    return NULL;
}

void dap_message_free(struct dap_message *message)
{
    json_decref(message->root);
    *message = (struct dap_message){ .command = "" };
}

static bool store(const struct dap_member *member, json_t *value)
{
    if (member->type == DAP_TEXT && json_is_string(value))
        *(const char **)member->result = json_string_value(value);
    else if (member->type == DAP_FLAG && json_is_boolean(value))
        *(bool *)member->result = json_is_true(value);
    else if (member->type == DAP_INTEGER && json_is_integer(value))
        *(int64_t *)member->result = json_integer_value(value);
    else if (member->type == DAP_COUNT && json_is_integer(value) && json_integer_value(value) >= 0)
        *(uint64_t *)member->result = (uint64_t)json_integer_value(value);
    else if (member->type == DAP_ARRAY && json_is_array(value))
        *(json_t **)member->result = value;
    else
        return false;
    return true;
}

struct error *dap_read(const json_t *object, const struct dap_member *members)
{
    static const char *const type_names[] = {
        [DAP_TEXT] = "a string",      [DAP_FLAG] = "true or false",
        [DAP_INTEGER] = "an integer", [DAP_COUNT] = "an integer from 0 up",
        [DAP_ARRAY] = "an array",
    };
    for (const struct dap_member *member = members; member->key; member++) {
        json_t *value = json_object_get(object, member->key);
        bool is_given = value && !json_is_null(value);
        if (!is_given && member->is_required)
            return error_new(ERROR_INVALID, "'%s' is missing", member->key);
        if (is_given && !store(member, value))
            return error_new(ERROR_INVALID, "'%s' must be %s", member->key,
                             type_names[member->type]);
    }
    return NULL;
}

struct error *dap_read_address(const json_t *object, const char *key, uint64_t *address)
{
    const char *text = "";
    int64_t offset = 0;
    TRY(DAP_READ(object, REQUIRED(key, &text), OPTIONAL("offset", &offset)));
    char *end;
    errno = 0;
    uint64_t base = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return error_new(ERROR_INVALID, "'%s' must be an address, such as 0x401136", key);
    if (__builtin_add_overflow(base, offset, address))
        return error_new(ERROR_INVALID, "'offset' leads outside the address space");
    return NULL;
}

json_t *dap_bytes_json(const void *bytes, size_t size)
{
    size_t room = (size + 2) / 3 * 4 + 1;
    AUTO_FREE char *text = xmalloc(room);
    b64_ntop(bytes, size, text, room);
    return json_string_nocheck(text);
}

struct error *dap_read_bytes(const json_t *object, const char *key, struct buffer *bytes)
{
    const char *text = "";
    TRY(DAP_READ(object, REQUIRED(key, &text)));
    size_t length = strlen(text), start = bytes->size;
    int padding = strchr(text, '=') ? 0 : (int)(-length % 4);
    AUTO_FREE char *padded = xasprintf("%s%.*s", text, padding, "===");
    int size = b64_pton(padded, (unsigned char *)buffer_extend(bytes, length), length);
    buffer_truncate(bytes, start + (size_t)MAX(size, 0));
    return size < 0 ? error_new(ERROR_INVALID, "'%s' is not base64", key) : NULL;
}
