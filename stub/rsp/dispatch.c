#include <ctype.h>
#include <string.h>

#include "stub/rsp/packet.h"

const struct packet_family *const packet_families[] = {
    &memory_packets,      &register_packets,    &resume_packets,
    &breakpoint_packets,  &thread_packets,      &stop_packets,
    &negotiation_packets, &process_packets,     &run_packets,
    &xfer_packets,        &library_packets,     &hostio_packets,
    &osdata_packets,      &lldb_info_packets,   &lldb_thread_packets,
    &lldb_call_packets,   &monitor_packets,     &trace_define_packets,
    &trace_run_packets,   &trace_frame_packets, NULL,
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

bool packet_is_disabled(const struct session *session, const struct packet *packet)
{
    return packet->disabled_by & session->server->options->disabled_packets;
}

static struct error *check_preconditions(const struct session *session, unsigned flags,
                                         struct cursor *args)
{
    if (flags & NO_ARGUMENTS)
        TRY(cursor_check_end(args));
    if (flags & LIVE_ONLY && session->recorded)
        return error_new(ERROR_INVALID, "a trace frame is selected; leave it with 'tfind none'");
    if (flags & NEEDS_PROCESS)
        TRY(session_check_process(session));
    return flags & NEEDS_THREAD ? session_check_thread(session) : NULL;
}

static struct error *handle(struct session *session, struct cursor *args)
{
    TRY(check_preconditions(session, session->packet->flags, args));
    return session->packet->handle(session, args);
}

static struct error *handle_with_suffix(struct session *session, struct cursor *whole)
{
    struct cursor args = cursor_field(whole, ';');
    cursor_expect(whole, "thread:");
    struct cursor id = cursor_field(whole, ';');
    TRY(cursor_check_end(whole));
    struct thread *thread;
    TRY(session_read_thread(session, &id, &thread));
    struct thread_id selected = session->selected;
    session->selected = (struct thread_id){ thread->process->pid, thread->tid };
    struct error *error = handle(session, &args);
    session->selected = selected;
    return error;
}

struct error *packet_dispatch(struct session *session, const char *payload, size_t size)
{
    size_t longest = 0;
    session->packet = NULL;
    FOR_EACH_PACKET(packet) {
        size_t length = match(packet, payload);
        if (length > longest && !packet_is_disabled(session, packet)) {
            longest = length;
            session->packet = packet;
        }
    }
    if (!session->packet)
        return NULL;
    struct cursor args = cursor_over(payload + longest, size - longest);
    if (session->packet->flags & THREAD_SUFFIX && memchr(payload, ';', size))
        return handle_with_suffix(session, &args);
    return handle(session, &args);
}
