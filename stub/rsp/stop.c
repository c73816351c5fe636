#include "stub/rsp/stop.h"

#include "stub/rsp/packet.h"
#include "stub/rsp/relayed.h"

static bool take_event(struct client *client, struct buffer *out)
{
    struct event event;
    if (!control_next_event(client->control, &event))
        return false;
    if (event.kind == EVENT_PROCESS_EXITED)
        server_log_exit(&event);
    else if (client->dialect->takes_all_stops && !client->non_stop)
        control_take_simultaneous_stops(client->control, event.pid);
    stop_add_reply(client, out, &event);
    if (client->non_stop)
        client->unconfirmed = event;
    return true;
}

static void events_ready(struct control_client *taker)
{
    struct client *client = CONTAINER_OF(taker, struct client, event_taker);
    AUTO_BUFFER struct buffer stop = { 0 };
    relayed_note_event(client);
    if (client->non_stop && !client->notifying) {
        buffer_add_text(&stop, "Stop:");
        client->notifying = take_event(client, &stop);
        if (client->notifying)
            client_notify(client, stop.data, stop.size);
    } else if (!client->non_stop && client->awaits_stop && take_event(client, &stop)) {
        client->awaits_stop = false;
        relayed_prepare_stop(client);
        client_send(client, stop.data, stop.size);
    }
}

void stop_begin_client(struct client *client)
{
    struct control *control = client->control;
    control_reset_client(control);
    client->event_taker.events_ready = events_ready;
    control->client = &client->event_taker;
    control->policy = (struct policy){
        .all_stop = true,
        .events = EVENT_BIT(EVENT_EXEC),
        .dropped_signals = SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGINT),
    };
}

void stop_interrupt(struct client *client)
{
    if (control_next_process(client->control, NULL))
        control_interrupt(client->control);
}

static struct error *interrupt(struct client *client, struct cursor *args UNUSED)
{
    stop_interrupt(client);
    return client_ok(client);
}

static bool replay_a_stop(struct client *client)
{
    while (utarray_len(&client->replayed) > 0) {
        const pid_t *tid = utarray_back(&client->replayed);
        const struct thread *thread = control_find_thread(client->control, *tid);
        utarray_pop_back(&client->replayed);
        if (thread && thread->resume.intent == INTENT_STOP) {
            stop_add_status(client, &client->reply, thread);
            return true;
        }
    }
    return false;
}

/* The client asks until it gets OK, and no notification may be sent before then. */
static struct error *next_stop(struct client *client, struct cursor *args UNUSED)
{
    client->unconfirmed = (struct event){ 0 };
    client->notifying =
        client->non_stop && (replay_a_stop(client) || take_event(client, &client->reply));
    return client->notifying ? NULL : client_ok(client);
}

static struct error *list_stopped_threads(struct client *client, struct cursor *args)
{
    utarray_clear(&client->replayed);
    FOR_ALL_THREADS(thread, client)
        utarray_insert(&client->replayed, &thread->tid, 0);
    return next_stop(client, args);
}

/* The thread that the client last heard of, else one with something to tell, else the first. */
static const struct thread *most_notable_thread(const struct client *client)
{
    const struct thread *last = control_find_thread(client->control, client->last_stopped_tid);
    if (last)
        return last;
    FOR_ALL_THREADS(thread, client) {
        if (thread->last_event.kind)
            return thread;
    }
    return client_find_thread(client, (struct thread_id){ THREAD_ID_ALL, THREAD_ID_ALL });
}

static void add_status(struct client *client)
{
    const struct thread *thread = most_notable_thread(client);
    if (thread) {
        stop_add_status(client, &client->reply, thread);
        return;
    }
    control_await_event(client->control);
    if (!control_has_exit_to_report(client->control) || !take_event(client, &client->reply))
        buffer_add_text(&client->reply, "W00");
    control_stop_all(client->control);
}

static void on_paused(struct pause *pause);

/* A process may be running when a client connects. True once none is. */
static bool await_standstill(struct client *client)
{
    FOR_EACH_PROCESS(process, client->control) {
        if (!process_is_settled(process)) {
            client->pause.ready = on_paused;
            process_pause(process, &client->pause);
            return false;
        }
    }
    return true;
}

static void on_paused(struct pause *pause)
{
    struct client *client = CONTAINER_OF(pause, struct client, pause);
    control_stop_all(client->control);
    pause_end(pause);
    if (await_standstill(client)) {
        add_status(client);
        client_finish(client, NULL);
    }
}

/* A non-stop client expects --attach to have stopped one thread. gdb 13 crashes if it finds more.
 */
static void release_after_attach(struct client *client)
{
    FOR_ALL_THREADS(thread, client) {
        if (thread != process_next_thread(thread->process, NULL))
            error_free(thread_resume(thread, (struct resume){ .intent = INTENT_CONTINUE }));
    }
}

static struct error *status(struct client *client, struct cursor *args)
{
    if (client->non_stop && client->server->just_attached)
        release_after_attach(client);
    client->server->just_attached = false;
    if (client->non_stop)
        return list_stopped_threads(client, args);
    client->awaits_stop = false;
    control_stop_all(client->control);
    if (await_standstill(client))
        add_status(client);
    else
        client_defer(client);
    return NULL;
}

static void drop_client(struct client *client)
{
    pause_end(&client->pause);
    array_free(&client->replayed);
}

static const struct packet packets[] = {
    { "?", NO_ARGUMENTS, status, .feature = "swbreak+;hwbreak+;no-resumed+" },
    { "vStopped", NO_ARGUMENTS, .handle = next_stop },
    { "vCtrlC", NO_ARGUMENTS, .handle = interrupt },
    { 0 },
};

const struct packet_family stop_packets = { packets, .drop_client = drop_client };
