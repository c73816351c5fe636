#include "stub/inspect/json.h"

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
