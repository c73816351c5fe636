#include "protocol/dap/message.h"

#include <ctype.h>
#include <errno.h>
#include <resolv.h>

#include "base/alloc.h"

/* An editor waits for ever unless even a message that is refused gets a response with its number.
 * So this reads it again without what Jansson refuses in strings and numbers. */
static void salvage(const char *text, size_t size, struct dap_message *message)
{
    AUTO_FREE char *plain = xmemdup(text, size, size + 1);
    for (size_t i = 0; i < size; i++) {
        if (plain[i] == '\\' && i + 1 < size)
            memset(plain + i++, '?', 2);
        else if (!isprint((unsigned char)plain[i]))
            plain[i] = ' ';
    }
    message->root = json_loadb(plain, size, JSON_DECODE_INT_AS_REAL, NULL);
    double sequence = json_number_value(json_object_get(message->root, "seq"));
    message->sequence = sequence > 0 && sequence <= INT32_MAX ? (uint64_t)sequence : 0;
    message->command = json_string_value(json_object_get(message->root, "command")) ?: "";
}

static struct error *read_response(struct dap_message *message)
{
    bool succeeded = false;
    const char *why = "it gave no reason";
    TRY(DAP_READ(message->root, REQUIRED("request_seq", &message->sequence),
                 REQUIRED("success", &succeeded), OPTIONAL("message", &why)));
    message->is_response = true;
    message->refusal = succeeded ? NULL : why;
    return NULL;
}

struct error *dap_parse_request(const char *text, size_t size, struct dap_message *message)
{
    json_error_t fault;
    *message = (struct dap_message){ json_loadb(text, size, 0, &fault), .command = "" };
    if (!message->root) {
        salvage(text, size, message);
        enum json_error_code code = json_error_code(&fault);
        if (code == json_error_null_character || code == json_error_null_byte_in_key)
            return error_new(ERROR_INVALID, "a string in the message has a NUL character");
        return error_new(ERROR_INVALID, "the message is not JSON: %s", fault.text);
    }

    const char *type = "";
    TRY(DAP_READ(message->root, REQUIRED("seq", &message->sequence),
                 REQUIRED("command", &message->command), REQUIRED("type", &type)));
    if (strcmp(type, "response") == 0)
        return read_response(message);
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
