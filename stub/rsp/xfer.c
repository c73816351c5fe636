/* The documents that tell of a process: its registers, auxiliary vector, program and signal. */
#include <string.h>

#include "arch/tdesc.h"
#include "dwarf/module/module.h"
#include "stub/linux/procfs.h"
#include "stub/linux/siginfo.h"
#include "stub/rsp/packet.h"

static struct error *read_description(struct client *client, struct cursor *annex)
{
    if (!cursor_equals(annex, "target.xml"))
        return error_new(ERROR_NOT_FOUND, "the description is all in target.xml");
    tdesc_write(client_process(client)->layout, &client->reply);
    return NULL;
}

static struct error *read_auxv(struct client *client, struct cursor *annex UNUSED)
{
    return procfs_read(process_live_tid(client_process(client)), "auxv", &client->reply);
}

static struct error *read_executable(struct client *client, struct cursor *annex)
{
    const struct process *process = client_process(client);
    if (!cursor_at_end(annex))
        process = control_find_process(client->control, (pid_t)cursor_hex_up_to(annex, INT32_MAX));
    TRY(cursor_check_end(annex));
    AUTO_FREE char *path = process ? procfs_read_link(process_live_tid(process), "exe") : NULL;
    if (!path)
        return error_new(ERROR_NOT_FOUND, "there is no such process");
    if (path[path_length_undeleted(path)])
        buffer_printf(&client->reply, "/proc/%d/exe", process_live_tid(process));
    else
        buffer_add_text(&client->reply, path);
    return NULL;
}

static struct error *get_siginfo(struct thread *thread, uint8_t bytes[SIGINFO_SIZE])
{
    siginfo_t info;
    TRY(thread_read_siginfo(thread, &info));
    siginfo_to_target(&info, thread->process->arch->address_size, bytes);
    return NULL;
}

static struct error *read_siginfo(struct client *client, struct cursor *annex UNUSED)
{
    return get_siginfo(client_thread(client),
                       (uint8_t *)buffer_extend(&client->reply, SIGINFO_SIZE));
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

static const struct packet packets[] = {
    { "qXfer:features:read:", DOCUMENT | NEEDS_PROCESS, read_description,
      .feature = "qXfer:features:read+" },
    { "qXfer:auxv:read:", DOCUMENT | NO_ARGUMENTS | NEEDS_PROCESS, read_auxv,
      .feature = "qXfer:auxv:read+" },
    { "qXfer:exec-file:read:", DOCUMENT, read_executable, .feature = "qXfer:exec-file:read+" },
    { "qXfer:siginfo:read:", DOCUMENT | NO_ARGUMENTS | VOLATILE | NEEDS_THREAD, read_siginfo,
      .feature = "qXfer:siginfo:read+" },
    { "qXfer:siginfo:write:", NEEDS_THREAD, change_siginfo, .feature = "qXfer:siginfo:write+" },
    { 0 },
};

const struct packet_family xfer_packets = { .packets = packets };
