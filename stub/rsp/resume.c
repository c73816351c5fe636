/* Continuing, stepping and stopping threads. */
#include "stub/rsp/breakpoints.h"
#include "stub/rsp/packet.h"

/* INTENT_STOP stands for vCont's 't'. */
struct action {
    struct thread_id threads;
    struct resume resume;
};

static const struct thread_id every_thread = { THREAD_ID_ALL, THREAD_ID_ALL };

static const struct action *action_for(const UT_array *actions, const struct thread *thread)
{
    ARRAY_EACH(struct action, action, actions) {
        if (thread_id_matches(action->threads, thread->process->pid, thread->tid))
            return action;
    }
    return NULL;
}

/* A wildcard must not resume a thread whose stop, or birth, is still on its way to the client. */
static bool client_sees_stopped(const struct client *client, const struct thread *thread)
{
    return thread->resume.intent == INTENT_STOP && thread->tid != client->unconfirmed.tid &&
           thread->tid != client->unconfirmed.child_tid;
}

static struct error *apply(struct client *client, struct thread *thread, struct resume resume)
{
    if (resume.intent == INTENT_STOP) {
        thread_request_stop(thread);
        return NULL;
    }
    if (client->non_stop && !client_sees_stopped(client, thread))
        return NULL;
    /* A client steps over its own breakpoints. If it leaves one in, as for a jump, it wants a hit.
     */
    if (thread->last_event.at_breakpoint && client_has_breakpoint_at_pc(thread))
        thread_forget_hit(thread);
    return thread_resume(thread, resume);
}

static struct error *check_actions(struct client *client, const UT_array *actions)
{
    bool matched = false;
    FOR_ALL_THREADS(thread, client) {
        const struct action *action = action_for(actions, thread);
        if (action)
            TRY(thread_check_resume(thread, action->resume));
        matched |= action != NULL;
    }
    /* A thread may have exited without the client's knowing yet. */
    if (matched || client->non_stop || control_has_exit_to_report(client->control))
        return NULL;
    return error_new(ERROR_NOT_FOUND, "there is no such thread to resume");
}

static struct error *run_actions(struct client *client, const UT_array *actions)
{
    TRY(check_actions(client, actions));
    FOR_ALL_THREADS(thread, client) {
        const struct action *action = action_for(actions, thread);
        if (action)
            TRY(apply(client, thread, action->resume));
    }
    if (client->non_stop)
        return client_ok(client);
    if (client->dialect->any_stop_ends_interrupt)
        control_forget_interrupt(client->control);
    control_await_event(client->control);
    client->awaits_stop = true;
    client->request = REQUEST_UNANSWERED;
    return NULL;
}

static int cursor_signal(const struct client *client, struct cursor *args)
{
    int number = client->dialect->signal_from_client(cursor_hex(args));
    if (number < 0)
        cursor_fail(args);
    return number;
}

static struct resume cursor_resume(const struct client *client, struct cursor *args, char letter)
{
    struct resume resume = { .intent = INTENT_STEP };
    if (letter == 'c' || letter == 'C')
        resume.intent = INTENT_CONTINUE;
    else if (letter == 't')
        resume.intent = INTENT_STOP;
    else if (letter != 's' && letter != 'S' && letter != 'r')
        cursor_fail(args);

    if (letter == 'C' || letter == 'S')
        resume.signal = cursor_signal(client, args);
    if (letter == 'r') {
        resume.range_start = cursor_hex_before(args, ",");
        resume.range_end = cursor_hex(args);
    }
    return resume;
}

static struct error *resume_each(struct client *client, struct cursor *args)
{
    AUTO_ARRAY UT_array actions = ARRAY_OF(struct action);
    do {
        struct action action = { every_thread, cursor_resume(client, args, cursor_char(args)) };
        if (cursor_accept(args, ":"))
            action.threads = cursor_thread_id(args);
        if (action.resume.intent == INTENT_STOP && !client->non_stop)
            return error_new(ERROR_INVALID, "vCont;t is for non-stop mode");
        utarray_push_back(&actions, &action);
    } while (cursor_accept(args, ";"));
    TRY(cursor_check_end(args));
    return run_actions(client, &actions);
}

static struct error *list_actions(struct client *client, struct cursor *args UNUSED)
{
    buffer_add_text(&client->reply, "vCont;c;C;t;s;S;r");
    return NULL;
}

static struct error *move_pc(struct thread *thread, uint64_t address)
{
    if (!thread)
        return error_new(ERROR_NOT_FOUND, "there is no such thread to resume");
    return thread_write_registers(thread, thread->process->layout->pc->number, 1, &address);
}

/* c, C, s and S act on the thread that Hc names, alone; else on the selected one, while the others
 * continue. */
static struct error *resume_plainly(struct client *client, struct cursor *args)
{
    struct resume resume = cursor_resume(client, args, client->packet->name[0]);
    cursor_accept(args, ";");
    bool moves = !cursor_at_end(args);
    uint64_t address = moves ? cursor_hex(args) : 0;
    TRY(cursor_check_end(args));

    bool alone = client->resumed.tid > 0;
    struct thread *thread =
        alone ? client_find_thread(client, client->resumed) : client_thread(client);
    if (moves)
        TRY(move_pc(thread, address));

    AUTO_ARRAY UT_array actions = ARRAY_OF(struct action);
    if (thread)
        utarray_push_back(&actions, (&(struct action){ { THREAD_ID_ANY, thread->tid }, resume }));
    if (!alone)
        utarray_push_back(&actions,
                          (&(struct action){ every_thread, { .intent = INTENT_CONTINUE } }));
    return run_actions(client, &actions);
}

static const struct packet packets[] = {
    { "vCont;", 0, resume_each, .disabled_by = DISABLED_VCONT },
    { "vCont?", NO_ARGUMENTS, list_actions, "vContSupported+", .disabled_by = DISABLED_VCONT },
    { "c", 0, .handle = resume_plainly },
    { "C", 0, .handle = resume_plainly },
    { "s", 0, .handle = resume_plainly },
    { "S", 0, .handle = resume_plainly },
    { 0 },
};

const struct packet_family resume_packets = { .packets = packets };
