#include "stub/rsp/relayed.h"

#include "base/alloc.h"
#include "stub/rsp/packet.h"
#include "stub/rsp/relayed_model.h"

static bool thread_is_still(const struct thread *thread)
{
    if (thread->state == THREAD_EXITING)
        return thread->tid == thread->process->pid;
    return thread->state == THREAD_STOPPED &&
           (thread->resume.intent == INTENT_STOP || !thread_is_visible(thread));
}

/* Whether no answer can change before the next request. Hidden processes share memory too. */
static bool is_still(const struct client *client)
{
    const struct process *process;
    const struct thread *thread;
    DL_FOREACH(client->control->processes, process) {
        if (process->phase != PHASE_TRACED || !process_is_settled(process))
            return false;
        DL_FOREACH(process->threads, thread) {
            if (!thread_is_still(thread))
                return false;
        }
    }
    return !client->recorded && !control_has_exit_to_report(client->control);
}

/* The relay knows of it too. */
static void note_change(struct relayed *relayed)
{
    relayed->has_changed = true;
    relayed->relay_may_answer = false;
}

static void void_answers(struct client *client)
{
    bool must_say_so = client->relayed->relay_may_answer;
    note_change(client->relayed);
    if (must_say_so) {
        struct round round = round_begin(client, BRIEFING_VOID);
        round_finish(&round);
    }
}

static bool begin_briefing(struct client *client, struct round *round)
{
    struct relayed *relayed = client->relayed;
    if (!is_still(client)) {
        void_answers(client);
        return false;
    }
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    bool is_complete = relayed->has_changed || now - relayed->completed_ns > BRIEFING_LEASE_NS / 2;
    if (is_complete)
        relayed->completed_ns = now;
    relayed->has_changed = false;
    relayed->relay_may_answer = true;
    *round = round_begin(client, is_complete ? BRIEFING_COMPLETE : BRIEFING_ADDITIONS);
    return true;
}

void relayed_note_event(struct client *client)
{
    if (client->relayed && client->relayed->relay_may_answer && !is_still(client))
        void_answers(client);
}

void relayed_prepare_stop(struct client *client)
{
    struct round round;
    if (!client->relayed || !begin_briefing(client, &round))
        return;
    guess_at_stop(&round, false);
    round_finish(&round);
}

/* Whether the client has just come to a process. */
static bool is_arrival(struct cursor request)
{
    return cursor_equals(&request, "?") || cursor_accept(&request, "vRun;") ||
           cursor_accept(&request, "vAttach;");
}

static void brief(struct client *client, struct request request)
{
    struct round round;
    struct cursor call = request.args;
    /* The relay reads files ahead, and may be answering its client when those replies come. */
    if ((request.kind == KIND_FILE && !cursor_accept(&call, "openas:")) ||
        !begin_briefing(client, &round))
        return;
    if (client->relayed->request_count == 0)
        guess_at_start(&round);
    else if (is_arrival(request.whole) || cursor_equals(&request.whole, "vStopped"))
        guess_at_stop(&round, is_arrival(request.whole));
    else
        guess_after(&round, request);
    round_finish(&round);
}

/* The relay tells only what nothing but the end of the process should make fail. Should a
 * breakpoint be missing all the same, the program must not run past it. */
static void note_told_failure(struct client *client, const struct error *error)
{
    bool is_about_files = client->packet && client->packet->flags & ERRNO_ERROR;
    if (!client->relayed->failed_promise && !is_about_files && client_process(client) &&
        is_still(client))
        client->relayed->failed_promise =
            error_wrap(error_copy(error), "a request that the relay had acknowledged failed");
}

bool relayed_prepare_reply(struct client *client, const struct error *error)
{
    if (!client->relayed && client_has(client, CLIENT_IS_RELAYED)) {
        client->relayed = NEW(struct relayed);
        client->relayed->has_changed = true;
    }
    struct relayed *relayed = client->relayed;
    if (!relayed)
        return true;
    bool was_told = relayed->is_told;
    relayed->is_told = false;
    if (!was_told)
        brief(client, request_classify(buffer_text(&relayed->request), relayed->request.size));
    else if (error)
        note_told_failure(client, error);
    return !was_told;
}

struct error *relayed_dispatch(struct client *client, const char *payload, size_t size)
{
    struct relayed *relayed = client->relayed;
    if (!relayed)
        return packet_dispatch(client, payload, size);
    enum request_kind kind = request_classify(payload, size).kind;
    relayed->request_count++;
    relayed->is_told = false;
    if (kind == KIND_RESUME && relayed->failed_promise) {
        note_change(relayed);
        return TAKE(relayed->failed_promise);
    }
    buffer_truncate(&relayed->request, 0);
    buffer_add(&relayed->request, payload, size);
    struct error *error = packet_dispatch(client, payload, size);
    if (!relayed->is_told && !request_only_looks(kind))
        note_change(relayed);
    return error;
}

static struct error *obey(struct client *client, struct cursor *args)
{
    if (!client->relayed || client->relayed->is_told)
        return error_new(ERROR_INVALID, "this packet is for a relay to send, around another");
    client->relayed->is_told = true;
    guess_after_told(client, request_classify(args->next, cursor_remaining(args)));
    return packet_dispatch(client, args->next, cursor_remaining(args));
}

static void drop_client(struct client *client)
{
    AUTO_FREE struct relayed *relayed = TAKE(client->relayed);
    if (!relayed)
        return;
    relayed_free_answers(relayed);
    relayed_free_files(relayed);
    buffer_free(&relayed->request);
    error_free(relayed->failed_promise);
}

static const struct packet packets[] = {
    { "vTold:", 0, obey, RELAY_FEATURE, .if_client = CLIENT_IS_RELAYED },
    { 0 },
};

const struct packet_family relay_packets = { packets, .drop_client = drop_client };
