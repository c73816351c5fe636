/* Thread ids as the protocol writes them: TID, or pPID.TID once both sides know "multiprocess". */
#pragma once

#include <sys/types.h>

#include "protocol/rsp/cursor.h"

enum {
    THREAD_ID_ALL = -1,
    THREAD_ID_ANY = 0,
};

/* Each part is an id, THREAD_ID_ALL or THREAD_ID_ANY. */
struct thread_id {
    pid_t pid;
    pid_t tid;
};

/* "pPID" alone means all its threads. Without a process part, the pid is THREAD_ID_ALL for "-1"
 * and THREAD_ID_ANY otherwise. */
struct thread_id cursor_thread_id(struct cursor *cursor);

/* Whether `pattern` covers this thread; "any" covers every one, as "all" does. */
bool thread_id_matches(struct thread_id pattern, pid_t pid, pid_t tid);

void reply_add_thread_id(struct buffer *reply, struct thread_id id, bool multiprocess);
