/* Listing and selecting threads. */
#include <string.h>

#include "base/text.h"
#include "stub/linux/procfs.h"
#include "stub/rsp/packet.h"

enum {
    THREADS_PER_REPLY = 2048
};

struct thread *client_find_thread(const struct client *client, struct thread_id id)
{
    if (id.tid > 0) {
        struct thread *thread = control_find_thread(client->control, id.tid);
        return thread && thread_id_matches(id, thread->process->pid, thread->tid) ? thread : NULL;
    }
    FOR_EACH_PROCESS(process, client->control) {
        struct thread *first = process_next_thread(process, NULL);
        if (first && thread_id_matches(id, process->pid, first->tid))
            return first;
    }
    return NULL;
}

struct thread *client_thread(const struct client *client)
{
    return client_find_thread(client, client->selected);
}

/* It stays selected when the selected thread exits. */
struct process *client_process(const struct client *client)
{
    if (client->selected.pid > 0)
        return control_find_process(client->control, client->selected.pid);
    return control_next_process(client->control, NULL);
}

struct error *client_check_process(const struct client *client)
{
    if (!client_process(client))
        return error_new(ERROR_NOT_FOUND, "no process is being debugged");
    return NULL;
}

struct error *client_check_thread(const struct client *client)
{
    if (!client_thread(client))
        return error_new(ERROR_NOT_FOUND, "the selected thread has exited, or there is none");
    return NULL;
}

void client_add_thread_id(const struct client *client, struct buffer *out, pid_t pid, pid_t tid)
{
    reply_add_thread_id(out, (struct thread_id){ pid, tid },
                        client_has(client, CLIENT_MULTIPROCESS));
}

static struct error *no_such_thread(void)
{
    return error_new(ERROR_NOT_FOUND, "there is no such thread");
}

static struct error *select_thread(struct client *client, struct cursor *args)
{
    char purpose = cursor_char(args);
    struct thread_id id = cursor_thread_id(args);
    if (purpose != 'g' && purpose != 'c')
        cursor_fail(args);
    TRY(cursor_check_end(args));
    const struct thread *thread = client_find_thread(client, id);
    if (!thread && (id.pid > 0 || id.tid > 0))
        return no_such_thread();

    if (purpose == 'c')
        client->resumed = id;
    else if (id.tid > 0)
        client->selected = (struct thread_id){ thread->process->pid, thread->tid };
    else if (id.pid > 0 || !client_thread(client))
        client->selected = id;
    return client_ok(client);
}

struct error *client_read_thread(const struct client *client, struct cursor *args,
                                 struct thread **thread)
{
    struct thread_id id = cursor_thread_id(args);
    TRY(cursor_check_end(args));
    *thread = client_find_thread(client, id);
    return *thread ? NULL : no_such_thread();
}

static struct error *is_alive(struct client *client, struct cursor *args)
{
    struct thread *thread;
    TRY(client_read_thread(client, args, &thread));
    return client_ok(client);
}

static struct error *describe_thread(struct client *client, struct cursor *args)
{
    struct thread *thread;
    struct procfs_stat stat;
    TRY(client_read_thread(client, args, &thread));
    if (!procfs_read_stat(thread->tid, &stat))
        return no_such_thread();
    AUTO_BUFFER struct buffer text = { 0 };
    buffer_add_text(&text, "Name: ");
    text_add_printable(&text, stat.name, strlen(stat.name));
    reply_add_hex_text(&client->reply, text.data);
    return NULL;
}

static struct error *current_thread(struct client *client, struct cursor *args UNUSED)
{
    const struct thread *thread =
        client_thread(client) ?: client_find_thread(client, (struct thread_id){ 0 });
    if (!thread)
        return no_such_thread();
    buffer_add_text(&client->reply, "QC");
    client_add_thread_id(client, &client->reply, thread->process->pid, thread->tid);
    return NULL;
}

static struct error *list_more(struct client *client, struct cursor *args UNUSED)
{
    unsigned count = MIN(utarray_len(&client->unlisted), THREADS_PER_REPLY);
    for (unsigned i = 0; i < count; i++) {
        const struct thread_id *id = ARRAY_AT(struct thread_id, &client->unlisted, i);
        buffer_add_char(&client->reply, i == 0 ? 'm' : ',');
        client_add_thread_id(client, &client->reply, id->pid, id->tid);
    }
    if (count > 0)
        utarray_erase(&client->unlisted, 0, count);
    else
        buffer_add_char(&client->reply, 'l');
    return NULL;
}

static struct error *list_first(struct client *client, struct cursor *args)
{
    utarray_clear(&client->unlisted);
    FOR_ALL_THREADS(thread, client)
        utarray_push_back(&client->unlisted,
                          (&(struct thread_id){ thread->process->pid, thread->tid }));
    if (utarray_len(&client->unlisted) == 0 && client->dialect->invents_a_thread)
        return client_ok(client);
    return list_more(client, args);
}

static void write_thread(const struct client *client, const struct thread *thread,
                         struct buffer *xml)
{
    struct procfs_stat stat;
    buffer_add_text(xml, "<thread id=\"");
    client_add_thread_id(client, xml, thread->process->pid, thread->tid);
    if (procfs_read_stat(thread->tid, &stat)) {
        buffer_printf(xml, "\" core=\"%u\" name=\"", stat.processor);
        text_add_xml(xml, stat.name);
    }
    buffer_add_text(xml, "\"/>");
}

static struct error *read_thread_list(struct client *client, struct cursor *annex UNUSED)
{
    buffer_add_text(&client->reply, "<threads>");
    FOR_ALL_THREADS(thread, client)
        write_thread(client, thread, &client->reply);
    buffer_add_text(&client->reply, "</threads>");
    return NULL;
}

static const struct packet packets[] = {
    { "H", 0, .handle = select_thread },
    { "T", 0, .handle = is_alive },
    { "qC", NO_ARGUMENTS, current_thread, .disabled_by = DISABLED_QC },
    { "qfThreadInfo", NO_ARGUMENTS, list_first, .disabled_by = DISABLED_THREAD_INFO },
    { "qsThreadInfo", NO_ARGUMENTS, list_more, .disabled_by = DISABLED_THREAD_INFO },
    { "qThreadExtraInfo,", CODED_ERROR, .handle = describe_thread },
    { "qXfer:threads:read:", DOCUMENT | NO_ARGUMENTS, read_thread_list,
      .feature = "qXfer:threads:read+" },
    { 0 },
};

const struct packet_family thread_packets = { .packets = packets };
