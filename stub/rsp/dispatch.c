#include <ctype.h>
#include <string.h>

#include "stub/rsp/packet.h"

const struct packet_family *const packet_families[] = {
    &memory_packets,
    &register_packets,
    &resume_packets,
    &breakpoint_packets,
    &thread_packets,
    &stop_packets,
    &negotiation_packets,
    &process_packets,
    &run_packets,
    &xfer_packets,
    &library_packets,
    &hostio_packets,
    &osdata_packets,
    &lldb_info_packets,
    &lldb_thread_packets,
    &lldb_call_packets,
    &monitor_packets,
    &trace_define_packets,
    &trace_run_packets,
    &trace_frame_packets,
    &relay_packets,
    &relay_file_packets,
    NULL,
};

/* The length of the row's name if the payload, which ends with a NUL, begins with it; else 0. */
static size_t match(const struct packet *packet, const char *payload)
{
    if (packet->name[0] != payload[0])
        return 0;
    size_t length = strlen(packet->name);
    if (strncmp(packet->name, payload, length) != 0)
        return 0;
    bool is_longer_word = length > 1 && isalnum((unsigned char)payload[length - 1]) &&
                          isalnum((unsigned char)payload[length]);
    return is_longer_word && !(packet->flags & JOINED_ARGUMENTS) ? 0 : length;
}

bool packet_is_disabled(const struct client *client, const struct packet *packet)
{
    return packet->disabled_by & client->server->options->disabled_packets;
}

static struct error *check_preconditions(const struct client *client, unsigned flags,
                                         struct cursor *args)
{
    if (flags & NO_ARGUMENTS)
        TRY(cursor_check_end(args));
    if (flags & LIVE_ONLY && client->recorded)
        return error_new(ERROR_INVALID, "a trace frame is selected; leave it with 'tfind none'");
    if (flags & NEEDS_PROCESS)
        TRY(client_check_process(client));
    return flags & NEEDS_THREAD ? client_check_thread(client) : NULL;
}

static struct error *handle(struct client *client, struct cursor *args)
{
    TRY(check_preconditions(client, client->packet->flags, args));
    return client->packet->handle(client, args);
}

static struct error *handle_with_suffix(struct client *client, struct cursor *whole)
{
    struct cursor args = cursor_field(whole, ';');
    cursor_expect(whole, "thread:");
    struct cursor id = cursor_field(whole, ';');
    TRY(cursor_check_end(whole));
    struct thread *thread;
    TRY(client_read_thread(client, &id, &thread));
    struct thread_id selected = client->selected;
    client->selected = (struct thread_id){ thread->process->pid, thread->tid };
    struct error *error = handle(client, &args);
    client->selected = selected;
    return error;
}

static struct error *handle_document(struct client *client, struct cursor *args)
{
    struct cursor annex = cursor_field(args, ':');
    uint64_t offset = cursor_hex_before(args, ",");
    uint64_t size = cursor_hex(args);
    TRY(cursor_check_end(args));

    struct buffer *document = &client->document;
    if (offset == 0 || client->document_source != client->packet) {
        client->document_source = NULL;
        TRY(handle(client, &annex));
        buffer_free(document);
        *document = client->reply;
        client->reply = (struct buffer){ 0 };
    }
    if (offset > document->size)
        return error_new(ERROR_INVALID, "the offset lies past the end");

    bool is_last = reply_add_document_part(&client->reply, document, offset, size);
    client->document_source = is_last || client->packet->flags & VOLATILE ? NULL : client->packet;
    return NULL;
}

struct error *packet_dispatch(struct client *client, const char *payload, size_t size)
{
    size_t longest = 0;
    client->packet = NULL;
    FOR_EACH_PACKET(packet) {
        size_t length = match(packet, payload);
        if (length > longest && !packet_is_disabled(client, packet)) {
            longest = length;
            client->packet = packet;
        }
    }
    if (!client->packet)
        return NULL;
    struct cursor args = cursor_over(payload + longest, size - longest);
    if (client->packet->flags & THREAD_SUFFIX && memchr(payload, ';', size))
        return handle_with_suffix(client, &args);
    return client->packet->flags & DOCUMENT ? handle_document(client, &args)
                                            : handle(client, &args);
}
