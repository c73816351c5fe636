#include "stub/rsp/stop.h"

#include "stub/rsp/packet.h"

static bool take_event(struct session *session, struct buffer *out)
{
    struct event event;
    if (!control_next_event(session->control, &event))
        return false;
    if (event.kind == EVENT_PROCESS_EXITED)
        server_log_exit(&event);
    else if (session->dialect->takes_all_stops && !session->non_stop)
        control_take_simultaneous_stops(session->control, event.pid);
    stop_add_reply(session, out, &event);
    if (session->non_stop)
        session->unconfirmed = event;
    return true;
}

static void events_ready(struct control_client *client)
{
    struct session *session = CONTAINER_OF(client, struct session, client);
    AUTO_BUFFER struct buffer stop = { 0 };
    if (session->non_stop && !session->notifying) {
        buffer_add_text(&stop, "Stop:");
        session->notifying = take_event(session, &stop);
        if (session->notifying)
            session_notify(session, stop.data, stop.size);
    } else if (!session->non_stop && session->awaits_stop && take_event(session, &stop)) {
        session->awaits_stop = false;
        session_send(session, stop.data, stop.size);
    }
}

void stop_begin_session(struct session *session)
{
    struct control *control = session->control;
    control_reset_client(control);
    session->client.events_ready = events_ready;
    control->client = &session->client;
    control->policy = (struct policy){
        .all_stop = true,
        .events = EVENT_BIT(EVENT_EXEC),
        .dropped_signals = SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGINT),
    };
}

void stop_interrupt(struct session *session)
{
    if (control_next_process(session->control, NULL))
        control_interrupt(session->control);
}

static struct error *interrupt(struct session *session, struct cursor *args UNUSED)
{
    stop_interrupt(session);
    return session_ok(session);
}

static bool replay_a_stop(struct session *session)
{
    while (utarray_len(&session->replayed) > 0) {
        const pid_t *tid = utarray_back(&session->replayed);
        const struct thread *thread = control_find_thread(session->control, *tid);
        utarray_pop_back(&session->replayed);
        if (thread && thread->resume.intent == INTENT_STOP) {
            stop_add_status(session, &session->reply, thread);
            return true;
        }
    }
    return false;
}

/* The client asks until it gets OK, and no notification may be sent before then. */
static struct error *next_stop(struct session *session, struct cursor *args UNUSED)
{
    session->unconfirmed = (struct event){ 0 };
    session->notifying =
        session->non_stop && (replay_a_stop(session) || take_event(session, &session->reply));
    return session->notifying ? NULL : session_ok(session);
}

static struct error *list_stopped_threads(struct session *session, struct cursor *args)
{
    utarray_clear(&session->replayed);
    FOR_EACH_PROCESS(process, session->control) {
        FOR_EACH_THREAD(thread, process)
            utarray_insert(&session->replayed, &thread->tid, 0);
    }
    return next_stop(session, args);
}

/* The thread that the client last heard of, else one with something to tell, else the first. */
static const struct thread *most_notable_thread(const struct session *session)
{
    const struct thread *last = control_find_thread(session->control, session->last_stopped_tid);
    if (last)
        return last;
    FOR_EACH_PROCESS(process, session->control) {
        FOR_EACH_THREAD(thread, process) {
            if (thread->last_event.kind)
                return thread;
        }
    }
    return session_find_thread(session, (struct thread_id){ THREAD_ID_ALL, THREAD_ID_ALL });
}

static void add_status(struct session *session)
{
    const struct thread *thread = most_notable_thread(session);
    if (thread) {
        stop_add_status(session, &session->reply, thread);
        return;
    }
    control_await_event(session->control);
    if (!control_has_exit_to_report(session->control) || !take_event(session, &session->reply))
        buffer_add_text(&session->reply, "W00");
    control_stop_all(session->control);
}

static void on_paused(struct pause *pause);

/* A process may be running when a client connects. True once none is. */
static bool await_standstill(struct session *session)
{
    FOR_EACH_PROCESS(process, session->control) {
        if (!process_is_settled(process)) {
            session->pause.ready = on_paused;
            process_pause(process, &session->pause);
            return false;
        }
    }
    return true;
}

static void on_paused(struct pause *pause)
{
    struct session *session = CONTAINER_OF(pause, struct session, pause);
    control_stop_all(session->control);
    pause_end(pause);
    if (await_standstill(session)) {
        add_status(session);
        session_finish(session, NULL);
    }
}

/* A non-stop client expects --attach to have stopped one thread. gdb 13 crashes if it finds more.
 */
static void release_after_attach(struct session *session)
{
    FOR_EACH_PROCESS(process, session->control) {
        FOR_EACH_THREAD(thread, process) {
            if (thread != process_next_thread(process, NULL))
                error_free(thread_resume(thread, (struct resume){ .intent = INTENT_CONTINUE }));
        }
    }
}

static struct error *status(struct session *session, struct cursor *args)
{
    if (session->non_stop && session->server->just_attached)
        release_after_attach(session);
    session->server->just_attached = false;
    if (session->non_stop)
        return list_stopped_threads(session, args);
    session->awaits_stop = false;
    control_stop_all(session->control);
    if (await_standstill(session))
        add_status(session);
    else
        session_defer(session);
    return NULL;
}

static void end_session(struct session *session)
{
    pause_end(&session->pause);
    array_free(&session->replayed);
}

static const struct packet packets[] = {
    { "?", NO_ARGUMENTS, status, .feature = "swbreak+;hwbreak+;no-resumed+" },
    { "vStopped", NO_ARGUMENTS, .handle = next_stop },
    { "vCtrlC", NO_ARGUMENTS, .handle = interrupt },
    { 0 },
};

const struct packet_family stop_packets = { packets, .end_session = end_session };
