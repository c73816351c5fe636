/* Writing to a descriptor without waiting for its reader.
 *
 * O_NONBLOCK belongs to an open file, which the shell, ssh or the target may share with dwstub, and
 * their writes must not begin to fail. So each kind of file has its own way not to block. */
#pragma once

#include <sys/types.h>

enum nowait_way {
    NOWAIT_SOCKET,   /* MSG_DONTWAIT */
    NOWAIT_REOPENED, /* A pipe or terminal that was opened anew, with O_NONBLOCK. */
    NOWAIT_POLLED, /* A file, or what could not be opened anew. Unlike the others, it can block. */
};

/* Chooses the way for `fd`, and may put another open file in its place, closed on exec. */
enum nowait_way nowait_prepare(int fd);

/* As write(2), failing with EAGAIN where there is no room. */
ssize_t nowait_write(int fd, enum nowait_way way, const void *bytes, size_t size);
