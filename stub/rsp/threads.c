/* Listing and selecting threads. */
#include <string.h>

#include "base/text.h"
#include "stub/linux/procfs.h"
#include "stub/rsp/packet.h"

enum {
    THREADS_PER_REPLY = 2048
};

struct thread *session_find_thread(const struct session *session, struct thread_id id)
{
    if (id.tid > 0) {
        struct thread *thread = control_find_thread(session->control, id.tid);
        return thread && thread_id_matches(id, thread->process->pid, thread->tid) ? thread : NULL;
    }
    FOR_EACH_PROCESS(process, session->control) {
        struct thread *first = process_next_thread(process, NULL);
        if (first && thread_id_matches(id, process->pid, first->tid))
            return first;
    }
    return NULL;
}

struct thread *session_thread(const struct session *session)
{
    return session_find_thread(session, session->selected);
}

/* It stays selected when the selected thread exits. */
struct process *session_process(const struct session *session)
{
    if (session->selected.pid > 0)
        return control_find_process(session->control, session->selected.pid);
    return control_next_process(session->control, NULL);
}

struct error *session_check_process(const struct session *session)
{
    if (!session_process(session))
        return error_new(ERROR_NOT_FOUND, "no process is being debugged");
    return NULL;
}

struct error *session_check_thread(const struct session *session)
{
    if (!session_thread(session))
        return error_new(ERROR_NOT_FOUND, "the selected thread has exited, or there is none");
    return NULL;
}

void session_add_thread_id(const struct session *session, struct buffer *out, pid_t pid, pid_t tid)
{
    reply_add_thread_id(out, (struct thread_id){ pid, tid },
                        session_has(session, CLIENT_MULTIPROCESS));
}

static struct error *no_such_thread(void)
{
    return error_new(ERROR_NOT_FOUND, "there is no such thread");
}

static struct error *select_thread(struct session *session, struct cursor *args)
{
    char purpose = cursor_char(args);
    struct thread_id id = cursor_thread_id(args);
    if (purpose != 'g' && purpose != 'c')
        cursor_fail(args);
    TRY(cursor_check_end(args));
    const struct thread *thread = session_find_thread(session, id);
    if (!thread && (id.pid > 0 || id.tid > 0))
        return no_such_thread();

    if (purpose == 'c')
        session->resumed = id;
    else if (id.tid > 0)
        session->selected = (struct thread_id){ thread->process->pid, thread->tid };
    else if (id.pid > 0 || !session_thread(session))
        session->selected = id;
    return session_ok(session);
}

struct error *session_read_thread(const struct session *session, struct cursor *args,
                                  struct thread **thread)
{
    struct thread_id id = cursor_thread_id(args);
    TRY(cursor_check_end(args));
    *thread = session_find_thread(session, id);
    return *thread ? NULL : no_such_thread();
}

static struct error *is_alive(struct session *session, struct cursor *args)
{
    struct thread *thread;
    TRY(session_read_thread(session, args, &thread));
    return session_ok(session);
}

static struct error *describe_thread(struct session *session, struct cursor *args)
{
    struct thread *thread;
    struct procfs_stat stat;
    TRY(session_read_thread(session, args, &thread));
    if (!procfs_read_stat(thread->tid, &stat))
        return no_such_thread();
    AUTO_BUFFER struct buffer text = { 0 };
    buffer_add_text(&text, "Name: ");
    text_add_printable(&text, stat.name, strlen(stat.name));
    reply_add_hex_text(&session->reply, text.data);
    return NULL;
}

static struct error *current_thread(struct session *session, struct cursor *args UNUSED)
{
    const struct thread *thread =
        session_thread(session) ?: session_find_thread(session, (struct thread_id){ 0 });
    if (!thread)
        return no_such_thread();
    buffer_add_text(&session->reply, "QC");
    session_add_thread_id(session, &session->reply, thread->process->pid, thread->tid);
    return NULL;
}

static struct error *list_more(struct session *session, struct cursor *args UNUSED)
{
    unsigned count = MIN(utarray_len(&session->unlisted), THREADS_PER_REPLY);
    for (unsigned i = 0; i < count; i++) {
        const struct thread_id *id = ARRAY_AT(struct thread_id, &session->unlisted, i);
        buffer_add_char(&session->reply, i == 0 ? 'm' : ',');
        session_add_thread_id(session, &session->reply, id->pid, id->tid);
    }
    if (count > 0)
        utarray_erase(&session->unlisted, 0, count);
    else
        buffer_add_char(&session->reply, 'l');
    return NULL;
}

static struct error *list_first(struct session *session, struct cursor *args)
{
    utarray_clear(&session->unlisted);
    FOR_EACH_PROCESS(process, session->control) {
        FOR_EACH_THREAD(thread, process)
            utarray_push_back(&session->unlisted,
                              (&(struct thread_id){ process->pid, thread->tid }));
    }
    if (utarray_len(&session->unlisted) == 0 && session->dialect->invents_a_thread)
        return session_ok(session);
    return list_more(session, args);
}

static void write_thread(const struct session *session, const struct thread *thread,
                         struct buffer *xml)
{
    struct procfs_stat stat;
    buffer_add_text(xml, "<thread id=\"");
    session_add_thread_id(session, xml, thread->process->pid, thread->tid);
    if (procfs_read_stat(thread->tid, &stat)) {
        buffer_printf(xml, "\" core=\"%u\" name=\"", stat.processor);
        text_add_xml(xml, stat.name);
    }
    buffer_add_text(xml, "\"/>");
}

static struct error *write_thread_list(struct session *session, struct cursor *annex,
                                       struct buffer *xml)
{
    TRY(cursor_check_end(annex));
    buffer_add_text(xml, "<threads>");
    FOR_EACH_PROCESS(process, session->control) {
        FOR_EACH_THREAD(thread, process)
            write_thread(session, thread, xml);
    }
    buffer_add_text(xml, "</threads>");
    return NULL;
}

static struct error *read_thread_list(struct session *session, struct cursor *args)
{
    return xfer_read(session, args, write_thread_list);
}

static void end_session(struct session *session)
{
    array_free(&session->unlisted);
}

static const struct packet packets[] = {
    { "H", 0, .handle = select_thread },
    { "T", 0, .handle = is_alive },
    { "qC", NO_ARGUMENTS, current_thread, .disabled_by = DISABLED_QC },
    { "qfThreadInfo", NO_ARGUMENTS, list_first, .disabled_by = DISABLED_THREAD_INFO },
    { "qsThreadInfo", NO_ARGUMENTS, list_more, .disabled_by = DISABLED_THREAD_INFO },
    { "qThreadExtraInfo,", CODED_ERROR, .handle = describe_thread },
    { "qXfer:threads:read:", 0, read_thread_list, .feature = "qXfer:threads:read+" },
    { 0 },
};

const struct packet_family thread_packets = { packets, .end_session = end_session };
