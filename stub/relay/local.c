#include "stub/relay/local.h"

#include "base/alloc.h"
#include "protocol/rsp/reply.h"
#include "stub/relay/answers.h"
#include "stub/relay/far.h"

static char *key_of(const struct relay *relay, enum request_scope scope, struct cursor question)
{
    return briefing_key_of(request_subject(scope, relay->selected, relay->files.viewpoint),
                           question);
}

enum outcome local_answer_question(struct relay *relay, struct request request)
{
    const struct buffer *answer =
        answers_find(&relay->answers, key_of(relay, request.scope, request.whole));
    if (!answer)
        return FORWARD;
    buffer_add(&relay->reply, answer->data, answer->size);
    return ANSWERED;
}

static const struct block *find_block(const struct relay *relay, uint64_t address)
{
    return answer_as_block(
        answers_find(&relay->answers, briefing_block_key(relay->selected.pid, address)));
}

void local_add_memory(struct relay *relay, struct request request, const struct buffer *bytes)
{
    bool is_binary = cursor_accept(&request.whole, "x");
    if (is_binary && !relay->reads_bare_binary)
        buffer_add_char(&relay->reply, 'b');
    (is_binary ? reply_add_binary : reply_add_hex)(&relay->reply, bytes->data, bytes->size);
}

enum outcome local_read_memory(struct relay *relay, struct request request)
{
    uint64_t address = cursor_hex_before(&request.args, ",");
    uint64_t size = cursor_hex_up_to(&request.args, RSP_PACKET_MAX_SIZE);
    if (!cursor_finish(&request.args) || size == 0)
        return FORWARD;
    AUTO_BUFFER struct buffer bytes = { 0 };
    bool is_watched = false;
    while (bytes.size < size) {
        const struct block *block = find_block(relay, address + bytes.size);
        if (!block) /* Perhaps it is known to fail. */
            return local_answer_question(relay, request);
        size_t offset = (address + bytes.size) % sizeof block->bytes;
        is_watched |= bytes.size == 0 && block->watches_reads;
        buffer_add(&bytes, block->bytes + offset,
                   MIN(size - bytes.size, sizeof block->bytes - offset));
    }
    if (is_watched)
        far_tell(relay, "%s", request.whole.next);
    local_add_memory(relay, request, &bytes);
    return ANSWERED;
}

void reading_free(struct reading *reading)
{
    free(reading->key);
    buffer_free(&reading->text);
    *reading = (struct reading){ 0 };
}

/* Takes over the key, and keeps a copy of the answer, so that its parts agree. */
static bool begin_reading(const struct relay *relay, struct reading *reading, char *key)
{
    const struct buffer *answer = answers_find(&relay->answers, xstrdup(key));
    reading_free(reading);
    if (!answer) {
        free(key);
        return false;
    }
    reading->key = key;
    buffer_add(&reading->text, answer->data, answer->size);
    return true;
}

static void unescape_document(struct buffer *text)
{
    AUTO_BUFFER struct buffer reply = *text;
    *text = (struct buffer){ 0 };
    struct cursor escaped = cursor_over_buffer(&reply);
    cursor_expect(&escaped, "l");
    cursor_binary(&escaped, text);
}

enum outcome local_read_document(struct relay *relay, struct request request)
{
    struct reading *document = &relay->document;
    uint64_t offset, size;
    AUTO_FREE char *key =
        key_of(relay, request.scope, request_read_document(&request, &offset, &size));
    if (!cursor_finish(&request.args))
        return FORWARD;
    if (offset == 0 && begin_reading(relay, document, xstrdup(key)))
        unescape_document(&document->text);
    if (!document->key || strcmp(document->key, key) != 0 || offset > document->text.size)
        return FORWARD;
    if (reply_add_document_part(&relay->reply, &document->text, offset, size))
        reading_free(document);
    return ANSWERED;
}

static enum outcome add_line(struct relay *relay)
{
    struct reading *list = &relay->list;
    struct cursor rest = cursor_over_buffer(&list->text);
    cursor_take(&rest, list->offset);
    struct cursor line = cursor_field(&rest, '\n');
    buffer_add(&relay->reply, line.next, cursor_remaining(&line));
    if (!cursor_at_end(&rest)) /* The last line, which ends the list, is given again and again. */
        list->offset = list->text.size - cursor_remaining(&rest);
    return ANSWERED;
}

enum outcome local_list_first(struct relay *relay, struct request request)
{
    if (!begin_reading(relay, &relay->list, key_of(relay, request.scope, request.whole)))
        return FORWARD;
    *strchr(strchr(relay->list.key, ' '), 'f') = 's';
    return add_line(relay);
}

enum outcome local_list_next(struct relay *relay, struct request request)
{
    AUTO_FREE char *key = key_of(relay, request.scope, request.whole);
    return relay->list.key && strcmp(relay->list.key, key) == 0 ? add_line(relay) : FORWARD;
}
