#include "stub/relay/answers.h"

#include "base/alloc.h"

struct answer {
    struct buffer key, text;
    UT_hash_handle hh;
};

static size_t weight(const struct answer *answer)
{
    return sizeof *answer + answer->key.size + answer->text.size;
}

static void free_answer(struct answer *answer)
{
    buffer_free(&answer->key);
    buffer_free(&answer->text);
    free(answer);
}

static struct answer *find(const struct answers *answers, struct cursor key)
{
    struct answer *answer;
    HASH_FIND(hh, answers->table, key.next, (unsigned)cursor_remaining(&key), answer);
    return answer;
}

static void apply(struct answers *answers, const struct briefing_record *record)
{
    struct answer *answer = find(answers, record->key);
    if (answer) {
        answers->size -= weight(answer);
        HASH_DEL(answers->table, answer);
        free_answer(answer);
    }
    if (record->is_withdrawn)
        return;
    answer = NEW(struct answer);
    buffer_add(&answer->key, record->key.next, cursor_remaining(&record->key));
    buffer_add(&answer->text, record->answer.next, cursor_remaining(&record->answer));
    HASH_ADD_KEYPTR(hh, answers->table, buffer_text(&answer->key), (unsigned)answer->key.size,
                    answer);
    answers->size += weight(answer);
}

static bool apply_all(struct answers *answers, struct cursor records)
{
    while (!cursor_at_end(&records)) {
        struct briefing_record record = cursor_briefing_record(&records);
        if (records.failed || answers->size > BRIEFING_MAX_SIZE)
            return false;
        apply(answers, &record);
    }
    return true;
}

struct error *answers_take_briefing(struct relay *relay, struct cursor payload)
{
    struct answers *answers = &relay->answers;
    struct briefing briefing = { 0 };
    cursor_briefing(&payload, &briefing);
    AUTO_BUFFER struct buffer records = briefing.records;
    if (!cursor_finish(&payload) || !apply_all(answers, cursor_over_buffer(&records)))
        return error_new(ERROR_INVALID,
                         "the far end sent a briefing that is malformed or too large");

    if (briefing.kind == BRIEFING_VOID) {
        answers->are_current = false;
    } else if (briefing.request_count >= answers->last_change) {
        relay->selected = briefing.selected;
        if (briefing.kind == BRIEFING_COMPLETE) {
            answers->are_current = true;
            answers->checked_ns = clock_ns(CLOCK_MONOTONIC);
        }
    }
    return NULL;
}

void answers_doubt(struct relay *relay)
{
    relay->answers.are_current = false;
    relay->answers.last_change = relay->far.request_count;
}

const struct buffer *answers_find_lasting(const struct answers *answers, char *key)
{
    AUTO_FREE char *owned = key;
    const struct answer *answer =
        answers->are_current ? find(answers, cursor_over_text(owned)) : NULL;
    return answer ? &answer->text : NULL;
}

const struct buffer *answers_find(const struct answers *answers, char *key)
{
    const struct buffer *answer = answers_find_lasting(answers, key);
    return clock_ns(CLOCK_MONOTONIC) - answers->checked_ns < BRIEFING_LEASE_NS ? answer : NULL;
}

const struct block *answer_as_block(const struct buffer *answer)
{
    return answer && answer->size == sizeof(struct block) ? (const struct block *)answer->data
                                                          : NULL;
}

void answers_free(struct answers *answers)
{
    HASH_FREE_ALL(answers->table, free_answer);
}
