#include "protocol/rsp/thread_id.h"

#include <limits.h>

static pid_t read_part(struct cursor *cursor)
{
    return cursor_accept(cursor, "-1") ? THREAD_ID_ALL : (pid_t)cursor_hex_up_to(cursor, INT_MAX);
}

struct thread_id cursor_thread_id(struct cursor *cursor)
{
    struct thread_id id;
    if (cursor_accept(cursor, "p")) {
        id.pid = read_part(cursor);
        id.tid = cursor_accept(cursor, ".") ? read_part(cursor) : THREAD_ID_ALL;
    } else {
        id.tid = read_part(cursor);
        id.pid = id.tid == THREAD_ID_ALL ? THREAD_ID_ALL : THREAD_ID_ANY;
    }
    return id;
}

static bool part_matches(pid_t pattern, pid_t id)
{
    return pattern == THREAD_ID_ALL || pattern == THREAD_ID_ANY || pattern == id;
}

bool thread_id_matches(struct thread_id pattern, pid_t pid, pid_t tid)
{
    return part_matches(pattern.pid, pid) && part_matches(pattern.tid, tid);
}

static void add_part(struct buffer *reply, pid_t part)
{
    if (part == THREAD_ID_ALL)
        buffer_add_text(reply, "-1");
    else
        buffer_printf(reply, "%x", (unsigned)part);
}

void reply_add_thread_id(struct buffer *reply, struct thread_id id, bool multiprocess)
{
    if (multiprocess) {
        buffer_add_char(reply, 'p');
        add_part(reply, id.pid);
        buffer_add_char(reply, '.');
    }
    add_part(reply, id.tid);
}
