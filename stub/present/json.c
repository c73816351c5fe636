#include "stub/present/json.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

void json_set_text(json_t *object, const char *key, const char *text)
{
    if (!text)
        return;
    json_t *string = json_string(text);
    if (!string) {
        AUTO_BUFFER struct buffer clean = { 0 };
        text_add_utf8(&clean, text, strlen(text));
        string = json_string(buffer_text(&clean));
    }
    json_object_set_new_nocheck(object, key, string);
}

void json_set_address(json_t *object, const char *key, uint64_t address)
{
    char text[sizeof "0x0123456789abcdef"];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    json_object_set_new_nocheck(object, key, json_string_nocheck(text));
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

void json_write_document(struct buffer *out)
{
    buffer_add_text(out, "{\"schema\":1");
}

static void write_key(struct buffer *out, const char *key)
{
    if (out->size && out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[')
        buffer_add_char(out, ',');
    if (!key)
        return;
    size_t length = strlen(key);
    char *at = buffer_extend(out, length + 3);
    *at++ = '"';
    at = mempcpy(at, key, length);
    *at++ = '"';
    *at = ':';
}

void json_write_open(struct buffer *out, const char *key, char bracket)
{
    write_key(out, key);
    buffer_add_char(out, bracket);
}

void json_write_bytes(struct buffer *out, const char *key, const char *bytes, size_t size)
{
    write_key(out, key);
    if (text_needs_no_escapes(bytes, size)) {
        char *at = buffer_extend(out, size + 2);
        at[0] = at[size + 1] = '"';
        memcpy(at + 1, bytes, size);
        return;
    }
    AUTO_BUFFER struct buffer clean = { 0 };
    text_add_utf8(&clean, bytes, size);
    json_auto_t *string = json_stringn(clean.data, clean.size);
    AUTO_FREE char *escaped = json_dumps(string, JSON_ENCODE_ANY);
    buffer_add_text(out, escaped);
}

void json_write_text(struct buffer *out, const char *key, const char *text)
{
    if (text)
        json_write_bytes(out, key, text, strlen(text));
}

void json_write_address(struct buffer *out, const char *key, uint64_t address)
{
    write_key(out, key);
    buffer_printf(out, "\"0x%" PRIx64 "\"", address);
}

void json_write_number(struct buffer *out, const char *key, uint64_t number)
{
    write_key(out, key);
    buffer_add_decimal(out, number, 0);
}

void json_write_flag(struct buffer *out, const char *key, bool flag)
{
    if (!flag)
        return;
    write_key(out, key);
    buffer_add_text(out, "true");
}
