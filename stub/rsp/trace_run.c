/* Starting and stopping a trace run, its settings and its status. */
#include <inttypes.h>

#include "stub/rsp/packet.h"
#include "stub/rsp/trace.h"

struct tracer *client_tracer(struct client *client)
{
    if (!client->server->tracer)
        client->server->tracer = tracer_new(client->control);
    return client->server->tracer;
}

bool server_keeps_tracing(const struct server *server, const struct process *process)
{
    const struct tracer *tracer = server->tracer;
    return tracer && tracer->survives_disconnection && tracer_process(tracer) == process;
}

static struct error *reset(struct client *client, struct cursor *args UNUSED)
{
    client_leave_trace_frame(client);
    tracer_reset(client_tracer(client));
    return client_ok(client);
}

static struct error *start(struct client *client, struct cursor *args UNUSED)
{
    struct process *process = client_process(client);
    TRY(tracer_start(client_tracer(client), process,
                     client_register_count(client, process->layout)));
    client_leave_trace_frame(client);
    return client_ok(client);
}

static struct error *stop(struct client *client, struct cursor *args UNUSED)
{
    tracer_stop(client_tracer(client), TRACE_STOPPED);
    return client_ok(client);
}

static struct error *set_flag(struct client *client, struct cursor *args, bool *flag)
{
    TRY(cursor_switch(args, flag));
    return client_ok(client);
}

static struct error *set_disconnected(struct client *client, struct cursor *args)
{
    return set_flag(client, args, &client_tracer(client)->survives_disconnection);
}

static struct error *set_circular(struct client *client, struct cursor *args)
{
    return set_flag(client, args, &client_tracer(client)->buffer.circular);
}

static struct error *set_buffer_size(struct client *client, struct cursor *args)
{
    uint64_t size = cursor_accept(args, "-1") ? TRACE_DEFAULT_BUFFER_SIZE : cursor_hex(args);
    TRY(cursor_check_end(args));
    TRY(tracer_resize_buffer(client_tracer(client), size));
    return client_ok(client);
}

static struct error *set_constant_memory(struct client *client, struct cursor *args)
{
    AUTO_ARRAY UT_array ranges = ARRAY_OF(struct address_range);
    while (cursor_accept(args, ":")) {
        struct address_range range = { .start = cursor_hex(args) };
        cursor_expect(args, ",");
        range.end = cursor_hex(args);
        utarray_push_back(&ranges, &range);
    }
    TRY(cursor_check_end(args));
    UT_array *kept = &client_tracer(client)->constant_memory;
    utarray_clear(kept);
    utarray_concat(kept, &ranges);
    return client_ok(client);
}

static struct buffer *note_named(struct tracer *tracer, const struct cursor *name)
{
    if (cursor_equals(name, "user"))
        return &tracer->user;
    if (cursor_equals(name, "notes"))
        return &tracer->notes;
    return cursor_equals(name, "tstop") ? &tracer->stop_note : NULL;
}

/* Only checks them, without a tracer. */
static struct error *parse_notes(struct cursor args, struct tracer *tracer)
{
    while (!cursor_at_end(&args)) {
        struct cursor field = cursor_field(&args, ';'), name = cursor_field(&field, ':');
        AUTO_FREE char *text = cursor_hex_string(&field);
        TRY(cursor_check_end(&field));
        struct buffer *note = tracer ? note_named(tracer, &name) : NULL;
        if (note) {
            buffer_free(note);
            buffer_add_text(note, text);
        }
    }
    return NULL;
}

static struct error *set_notes(struct client *client, struct cursor *args)
{
    TRY(parse_notes(*args, NULL));
    TRY(parse_notes(*args, client_tracer(client)));
    return client_ok(client);
}

static void add_stop_reason(struct buffer *reply, const struct tracer *tracer)
{
    static const char *const reasons[] = {
        [TRACE_NOT_RUN] = "tnotrun",
        [TRACE_RUNNING] = "tnotrun",
        [TRACE_STOPPED] = "tstop:",
        [TRACE_BUFFER_FULL] = "tfull",
        [TRACE_DISCONNECTED] = "tdisconnected",
        [TRACE_PASS_COUNT] = "tpasscount",
        [TRACE_FAILED] = "terror:",
    };
    buffer_add_text(reply, reasons[tracer->state]);
    if (tracer->state == TRACE_STOPPED)
        reply_add_hex_text(reply, buffer_text(&tracer->stop_note));
    else if (tracer->state == TRACE_FAILED)
        reply_add_hex_text(reply, tracer->failure->message);
    buffer_printf(reply, ":%" PRIx64, tracer->stopped_by);
}

static struct error *report_status(struct client *client, struct cursor *args UNUSED)
{
    const struct tracer *tracer = client_tracer(client);
    const struct trace_buffer *buffer = &tracer->buffer;
    struct buffer *reply = &client->reply;
    buffer_printf(reply, "T%d;", tracer->state == TRACE_RUNNING);
    add_stop_reason(reply, tracer);
    buffer_printf(reply, ";tframes:%zx;tcreated:%" PRIx64 ";tfree:%zx;tsize:%zx;circular:%d",
                  trace_buffer_count(buffer), buffer->created,
                  buffer->capacity - trace_buffer_used(buffer), buffer->capacity, buffer->circular);
    buffer_printf(reply, ";disconn:%d;starttime:%" PRIx64 ";stoptime:%" PRIx64 ";username:",
                  tracer->survives_disconnection, tracer->start_us, tracer->stop_us);
    reply_add_hex_text(reply, buffer_text(&tracer->user));
    buffer_add_text(reply, ";notes:");
    reply_add_hex_text(reply, buffer_text(&tracer->notes));
    buffer_add_char(reply, ':'); /* gdb looks for a colon to end the last text. */
    return NULL;
}

static struct error *report_tracepoint(struct client *client, struct cursor *args)
{
    struct tracepoint_id id = cursor_tracepoint_id(args);
    TRY(cursor_check_end(args));
    struct tracepoint *tracepoint;
    TRY(client_find_tracepoint(client, id, &tracepoint));
    buffer_printf(&client->reply, "V%" PRIx64 ":%" PRIx64, tracepoint->hits,
                  tracepoint->bytes_used);
    return NULL;
}

static void drop_client(struct client *client)
{
    struct tracer *tracer = client->server->tracer;
    if (tracer && !tracer->survives_disconnection)
        tracer_stop(tracer, TRACE_DISCONNECTED);
}

static void end_server(struct server *server)
{
    if (server->tracer)
        tracer_free(TAKE(server->tracer));
}

/* A fast tracepoint fits on any instruction, if need be as a trap. */
static struct error *report_least_size(struct client *client, struct cursor *args UNUSED)
{
    buffer_add_char(&client->reply, '1');
    return NULL;
}

static const struct packet packets[] = {
    { "QTinit", NO_ARGUMENTS | NEEDS_PROCESS | CODED_ERROR, .handle = reset },
    { "QTStart", NO_ARGUMENTS | NEEDS_PROCESS, .handle = start },
    { "QTStop", NO_ARGUMENTS, .handle = stop },
    { "QTDisconnected:", .handle = set_disconnected, .feature = "DisconnectedTracing+" },
    { "QTBuffer:circular:", .handle = set_circular },
    { "QTBuffer:size:", .handle = set_buffer_size, .feature = "QTBuffer:size+" },
    { "QTro", .handle = set_constant_memory },
    { "QTNotes:", .handle = set_notes },
    { "qTStatus", NO_ARGUMENTS, .handle = report_status },
    { "qTMinFTPILen", NO_ARGUMENTS, .handle = report_least_size },
    { "qTP:", .handle = report_tracepoint },
    { 0 },
};

const struct packet_family trace_run_packets = { packets, drop_client, end_server };
