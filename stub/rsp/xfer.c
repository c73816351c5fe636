/* qXfer: documents that are read in parts. */
#include <string.h>

#include "arch/tdesc.h"
#include "stub/linux/procfs.h"
#include "stub/linux/siginfo.h"
#include "stub/rsp/packet.h"

struct error *xfer_read(struct client *client, struct cursor *args, xfer_writer *write)
{
    struct cursor annex = cursor_field(args, ':');
    uint64_t offset = cursor_hex(args);
    cursor_expect(args, ",");
    uint64_t size = cursor_hex(args);
    TRY(cursor_check_end(args));

    struct buffer *document = &client->document;
    if (offset == 0 || client->document_source != client->packet) {
        client->document_source = NULL;
        buffer_truncate(document, 0);
        TRY(write(client, &annex, document));
        client->document_source = client->packet;
    }
    if (offset > document->size)
        return error_new(ERROR_INVALID, "the offset lies past the end");

    size_t rest = document->size - offset;
    buffer_add_char(&client->reply, 'm');
    size_t sent = reply_add_binary_within(&client->reply, buffer_text(document) + offset,
                                          MIN(rest, size), RSP_PACKET_MAX_SIZE - 1);
    if (sent == rest) {
        client->reply.data[0] = 'l';
        client->document_source = NULL;
    }
    return NULL;
}

static struct error *write_description(struct client *client, struct cursor *annex,
                                       struct buffer *document)
{
    if (!cursor_equals(annex, "target.xml"))
        return error_new(ERROR_NOT_FOUND, "the description is all in target.xml");
    tdesc_write(client_process(client)->layout, document);
    return NULL;
}

static struct error *read_description(struct client *client, struct cursor *args)
{
    return xfer_read(client, args, write_description);
}

static struct error *write_auxv(struct client *client, struct cursor *annex,
                                struct buffer *document)
{
    TRY(cursor_check_end(annex));
    return procfs_read(process_live_tid(client_process(client)), "auxv", document);
}

static struct error *read_auxv(struct client *client, struct cursor *args)
{
    return xfer_read(client, args, write_auxv);
}

static struct error *write_executable(struct client *client, struct cursor *annex,
                                      struct buffer *document)
{
    const struct process *process = client_process(client);
    if (!cursor_at_end(annex))
        process = control_find_process(client->control, (pid_t)cursor_hex_up_to(annex, INT32_MAX));
    TRY(cursor_check_end(annex));
    AUTO_FREE char *path = process ? procfs_read_link(process_live_tid(process), "exe") : NULL;
    if (!path)
        return error_new(ERROR_NOT_FOUND, "there is no such process");
    buffer_add_text(document, path);
    return NULL;
}

static struct error *read_executable(struct client *client, struct cursor *args)
{
    return xfer_read(client, args, write_executable);
}

static struct error *get_siginfo(struct thread *thread, uint8_t bytes[SIGINFO_SIZE])
{
    siginfo_t info;
    TRY(thread_read_siginfo(thread, &info));
    siginfo_to_target(&info, thread->process->arch->address_size, bytes);
    return NULL;
}

static struct error *write_siginfo(struct client *client, struct cursor *annex,
                                   struct buffer *document)
{
    TRY(cursor_check_end(annex));
    return get_siginfo(client_thread(client), (uint8_t *)buffer_extend(document, SIGINFO_SIZE));
}

static struct error *read_siginfo(struct client *client, struct cursor *args)
{
    client->document_source = NULL; /* gdb reads single fields, and it may have changed. */
    return xfer_read(client, args, write_siginfo);
}

static struct error *change_siginfo(struct client *client, struct cursor *args)
{
    AUTO_BUFFER struct buffer data = { 0 };
    cursor_expect(args, ":");
    uint64_t offset = cursor_hex_up_to(args, SIGINFO_SIZE);
    cursor_expect(args, ":");
    cursor_binary(args, &data);
    TRY(cursor_check_end(args));

    struct thread *thread = client_thread(client);
    uint8_t bytes[SIGINFO_SIZE];
    TRY(get_siginfo(thread, bytes));
    size_t size = MIN(data.size, SIGINFO_SIZE - offset);
    memcpy(bytes + offset, buffer_text(&data), size);
    siginfo_t info;
    siginfo_from_target(bytes, thread->process->arch->address_size, &info);
    TRY(thread_write_siginfo(thread, &info));
    buffer_printf(&client->reply, "%zx", size);
    return NULL;
}

static void drop_client(struct client *client)
{
    buffer_free(&client->document);
}

static const struct packet packets[] = {
    { "qXfer:features:read:", NEEDS_PROCESS, read_description, .feature = "qXfer:features:read+" },
    { "qXfer:auxv:read:", NEEDS_PROCESS, read_auxv, .feature = "qXfer:auxv:read+" },
    { "qXfer:exec-file:read:", 0, read_executable, .feature = "qXfer:exec-file:read+" },
    { "qXfer:siginfo:read:", NEEDS_THREAD, read_siginfo, .feature = "qXfer:siginfo:read+" },
    { "qXfer:siginfo:write:", NEEDS_THREAD, change_siginfo, .feature = "qXfer:siginfo:write+" },
    { 0 },
};

const struct packet_family xfer_packets = { packets, .drop_client = drop_client };
