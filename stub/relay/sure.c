/* Requests that cannot fail, once they are known to be well formed. The client has its OK at once,
 * and the stub hears of them before anything else. */
#include "stub/relay/answers.h"
#include "stub/relay/far.h"
#include "stub/relay/local.h"

enum {
    TOLD_MAX_SIZE = RSP_PACKET_MAX_SIZE / 2,
    LAST_BREAKPOINT_TYPE = 4,
    ALL_THREAD_OPTIONS = 3,
};

static enum outcome ok(struct relay *relay)
{
    buffer_add_text(&relay->reply, "OK");
    return ANSWERED;
}

/* For when the arguments have been read. */
static enum outcome tell(struct relay *relay, struct request request)
{
    if (!cursor_finish(&request.args) || cursor_remaining(&request.whole) > TOLD_MAX_SIZE)
        return FORWARD;
    far_tell(relay, "%s", request.whole.next);
    return ok(relay);
}

/* Fills in the process of a thread that is known to be alive. */
static bool find_thread(const struct relay *relay, struct thread_id *id)
{
    const struct buffer *owner =
        id->tid > 0 ? answers_find(&relay->answers, briefing_key(id->tid, QUESTION_OWNER)) : NULL;
    if (!owner)
        return false;
    struct cursor digits = cursor_over_buffer(owner);
    pid_t pid = (pid_t)cursor_hex_up_to(&digits, INT32_MAX);
    if (!thread_id_matches(*id, pid, id->tid))
        return false;
    id->pid = pid;
    return true;
}

enum outcome sure_is_alive(struct relay *relay, struct request request)
{
    struct thread_id id = cursor_thread_id(&request.args);
    return cursor_finish(&request.args) && find_thread(relay, &id) ? ok(relay) : FORWARD;
}

enum outcome sure_select(struct relay *relay, struct request request)
{
    char purpose = cursor_char(&request.args);
    struct thread_id id = cursor_thread_id(&request.args);
    bool is_any = id.pid <= 0 && id.tid <= 0;
    if (!cursor_finish(&request.args) || !(is_any || find_thread(relay, &id)))
        return FORWARD;
    if (purpose == 'c')
        return tell(relay, request);
    if (purpose != 'g' || !relay->answers.are_current || relay->selected.tid <= 0)
        return FORWARD;
    if (!is_any) {
        relay->selected = id;
        far_tell_selection(relay, request.whole);
    }
    return ok(relay);
}

static void skip_conditions(struct cursor *args)
{
    AUTO_BUFFER struct buffer program = { 0 };
    while (cursor_accept(args, ";")) {
        while (cursor_accept(args, "X")) {
            uint64_t size = cursor_hex_before(args, ",");
            buffer_truncate(&program, 0);
            cursor_hex_data(args, &program);
            if (program.size != size)
                cursor_fail(args);
        }
    }
}

enum outcome sure_insert(struct relay *relay, struct request request)
{
    cursor_expect(&request.args, "0,");
    uint64_t address = cursor_hex_before(&request.args, ",");
    uint64_t kind = cursor_hex(&request.args);
    skip_conditions(&request.args);
    const struct block *block = answer_as_block(
        answers_find_lasting(&relay->answers, briefing_block_key(relay->selected.pid, address)));
    if (!block || kind == 0 || block->trap_kind != kind || address % kind != 0)
        return FORWARD;
    return tell(relay, request);
}

enum outcome sure_remove(struct relay *relay, struct request request)
{
    cursor_hex_up_to(&request.args, LAST_BREAKPOINT_TYPE);
    cursor_expect(&request.args, ",");
    cursor_hex_before(&request.args, ",");
    cursor_hex(&request.args);
    return relay->answers.are_current && relay->selected.pid > 0 ? tell(relay, request) : FORWARD;
}

/* A setting that comes late must not matter, so nothing may be running. */
static enum outcome tell_setting(struct relay *relay, struct request request)
{
    return relay->answers.are_current ? tell(relay, request) : FORWARD;
}

enum outcome sure_set_signals(struct relay *relay, struct request request)
{
    while (!cursor_at_end(&request.args)) {
        cursor_hex(&request.args);
        if (!cursor_at_end(&request.args))
            cursor_expect(&request.args, ";");
    }
    return tell_setting(relay, request);
}

enum outcome sure_set_switch(struct relay *relay, struct request request)
{
    cursor_hex_up_to(&request.args, 1);
    return tell_setting(relay, request);
}

enum outcome sure_set_options(struct relay *relay, struct request request)
{
    do {
        cursor_expect(&request.args, ";");
        cursor_hex_up_to(&request.args, ALL_THREAD_OPTIONS);
        if (cursor_accept(&request.args, ":"))
            cursor_thread_id(&request.args);
    } while (!cursor_at_end(&request.args));
    return tell_setting(relay, request);
}

enum outcome sure_set_mode(struct relay *relay, struct request request)
{
    cursor_expect(&request.args, "0");
    return relay->may_be_non_stop ? FORWARD : tell(relay, request);
}
