#include "protocol/rsp/briefing.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "protocol/rsp/deflated.h"
#include "protocol/rsp/reply.h"

char *briefing_key(pid_t subject, const char *format, ...)
{
    struct buffer key = { 0 };
    buffer_add_hex(&key, (uint32_t)subject, 1);
    buffer_add_char(&key, ' ');
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&key, format, arguments);
    va_end(arguments);
    return buffer_take(&key);
}

char *briefing_key_of(pid_t subject, struct cursor question)
{
    /* With a NUL, it would pass for a shorter one. */
    if (memchr(question.next, 0, cursor_remaining(&question)))
        return briefing_key(subject, "?");
    return briefing_key(subject, "%.*s", (int)cursor_remaining(&question), question.next);
}

char *briefing_block_key(pid_t pid, uint64_t address)
{
    return briefing_key(pid, QUESTION_BLOCK "%" PRIx64, address - address % BRIEFING_BLOCK_SIZE);
}

char *briefing_path_key(pid_t viewpoint, const char *request, const char *path, size_t size)
{
    AUTO_BUFFER struct buffer hex = { 0 };
    reply_add_hex(&hex, path, size);
    return briefing_key(viewpoint, "%s%s", request, buffer_text(&hex));
}

bool is_debug_file_name(const char *path)
{
    const char *suffix = strrchr(path, '.');
    return suffix && strcmp(suffix, ".debug") == 0 && strlen(path) < PATH_MAX;
}

void briefing_add(struct briefing *briefing, const char *key, const struct buffer *answer)
{
    buffer_printf(&briefing->records, "%zx:%s", strlen(key), key);
    if (!answer) {
        buffer_add_char(&briefing->records, '-');
        return;
    }
    buffer_printf(&briefing->records, "%zx:", answer->size);
    buffer_add(&briefing->records, answer->data, answer->size);
}

void briefing_encode(const struct briefing *briefing, struct buffer *out)
{
    buffer_printf(out, BRIEFING_PREFIX "%x,%" PRIx64 ",", briefing->kind, briefing->request_count);
    reply_add_thread_id(out, briefing->selected, true);
    buffer_add_char(out, ',');
    reply_add_deflated(out, buffer_text(&briefing->records), briefing->records.size);
}

void cursor_briefing(struct cursor *cursor, struct briefing *briefing)
{
    briefing->kind = (enum briefing_kind)cursor_hex_up_to(cursor, BRIEFING_COMPLETE);
    cursor_expect(cursor, ",");
    briefing->request_count = cursor_hex_before(cursor, ",");
    briefing->selected = cursor_thread_id(cursor);
    cursor_expect(cursor, ",");
    cursor_inflate(cursor, BRIEFING_MAX_SIZE, &briefing->records);
}

struct briefing_record cursor_briefing_record(struct cursor *records)
{
    struct briefing_record record = { .key =
                                          cursor_take(records, cursor_hex_before(records, ":")) };
    record.is_withdrawn = cursor_accept(records, "-");
    if (!record.is_withdrawn)
        record.answer = cursor_take(records, cursor_hex_before(records, ":"));
    return record;
}
