#include "protocol/dap/base64.h"

#include <stdint.h>
#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += 3) {
        uint8_t group[3] = { 0 };
        size_t count = MIN(size - at, sizeof group);
        memcpy(group, (const uint8_t *)bytes + at, count);
        unsigned bits = (unsigned)(group[0] << 16 | group[1] << 8 | group[2]);
        char *digits = memset(buffer_extend(out, 4), '=', 4);
        for (size_t i = 0; i <= count; i++)
            digits[i] = alphabet[bits >> (18 - 6 * i) & 63];
    }
}

bool base64_decode(struct buffer *out, const char *text)
{
    size_t length = strspn(text, alphabet), padding = strspn(text + length, "=");
    if (text[length + padding] || length % 4 == 1 || (padding && padding != -length % 4))
        return false;
    unsigned bits = 0, count = 0;
    for (size_t i = 0; i < length; i++) {
        bits = bits << 6 | (unsigned)(strchr(alphabet, text[i]) - alphabet);
        count += 6;
        if (count >= 8) {
            count -= 8;
            buffer_add_char(out, (char)(bits >> count));
        }
    }
    return true;
}
