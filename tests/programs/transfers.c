/* A thread halfway through each kind of call that returns only once it has moved all its data; see
 * waiters.h. Every byte is checked on arrival. */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <termios.h>

#include "waiters.h"

enum {
    SIZE = 1 << 20,
    STEP = 70001, /* More than a pipe holds, and a multiple of nothing. */
    LEAST = 20,   /* What a read of a terminal, or of a socket with a low-water mark, waits for. */
};

static unsigned char data[SIZE];

static void check(struct waiter *waiter, const unsigned char *bytes, size_t offset, size_t size)
{
    if (memcmp(bytes, data + offset, size) != 0)
        fail(waiter, "moved wrong bytes after offset %zu", offset);
}

static void take(struct waiter *waiter, size_t size)
{
    static unsigned char bytes[SIZE];
    for (size_t got; size > 0; size -= got, waiter->moved += got) {
        got = (size_t)MUST(read(waiter->far, bytes, size));
        check(waiter, bytes, waiter->moved, got);
    }
}

static void give(struct waiter *waiter, size_t size)
{
    for (size_t sent; size > 0; size -= sent, waiter->moved += sent)
        sent = (size_t)MUST(write(waiter->far, data + waiter->moved, size));
}

static void take_rest(struct waiter *waiter)
{
    take(waiter, SIZE - waiter->moved);
}

static void give_rest(struct waiter *waiter)
{
    give(waiter, (size_t)waiter->expected - waiter->moved);
}

static void advance(struct waiter *waiter)
{
    (waiter->finish == take_rest ? take : give)(waiter, waiter->expected == SIZE ? STEP : 1);
}

static void open_pipe(struct waiter *waiter)
{
    int ends[2];
    MUST(pipe(ends));
    set_ends(waiter, ends[1], ends[0]);
}

static void open_terminal(struct waiter *waiter)
{
    struct termios mode;
    waiter->far = (int)MUST(posix_openpt(O_RDWR | O_NOCTTY));
    MUST(unlockpt(waiter->far));
    waiter->near = (int)MUST(open(ptsname(waiter->far), O_RDWR | O_NOCTTY));
    MUST(tcgetattr(waiter->near, &mode));
    cfmakeraw(&mode);
    mode.c_cc[VMIN] = LEAST;
    MUST(tcsetattr(waiter->near, TCSANOW, &mode));
}

static void open_with_mark(struct waiter *waiter)
{
    open_unix(waiter);
    MUST(setsockopt(waiter->near, SOL_SOCKET, SO_RCVLOWAT, &(int){ LEAST }, sizeof(int)));
}

struct parts {
    struct iovec vector[4];
};

static struct parts parts_of(unsigned char *bytes)
{
    return (struct parts){
        { { bytes, 5 }, { NULL, 0 }, { bytes + 5, 250000 }, { bytes + 250005, SIZE - 250005 } }
    };
}

static long in_write(struct waiter *waiter)
{
    return write(waiter->near, data, SIZE);
}

static long in_writev(struct waiter *waiter)
{
    struct parts parts = parts_of(data);
    return writev(waiter->near, parts.vector, COUNT_OF(parts.vector));
}

static long in_pwritev2(struct waiter *waiter)
{
    struct parts parts = parts_of(data);
    return pwritev2(waiter->near, parts.vector, COUNT_OF(parts.vector), -1, 0);
}

static long in_send(struct waiter *waiter)
{
    return send(waiter->near, data, SIZE, MSG_NOSIGNAL);
}

static long in_sendmsg(struct waiter *waiter)
{
    struct parts parts = parts_of(data);
    struct msghdr message = { .msg_iov = parts.vector, .msg_iovlen = COUNT_OF(parts.vector) };
    return sendmsg(waiter->near, &message, 0);
}

static long in_sendfile(struct waiter *waiter)
{
    int file = (int)MUST(memfd_create("data", 0));
    MUST(write(file, data, SIZE));
    return sendfile(waiter->near, file, &(off_t){ 0 }, SIZE);
}

static long checked(struct waiter *waiter, unsigned char *bytes, long size)
{
    if (size > 0)
        check(waiter, bytes, 0, (size_t)size);
    free(bytes);
    return size;
}

static long in_read(struct waiter *waiter)
{
    unsigned char *bytes = malloc(SIZE);
    return checked(waiter, bytes, read(waiter->near, bytes, SIZE));
}

static long in_recv(struct waiter *waiter)
{
    unsigned char *bytes = malloc(SIZE);
    return checked(waiter, bytes, recv(waiter->near, bytes, SIZE, MSG_WAITALL));
}

static long in_recvmsg(struct waiter *waiter)
{
    unsigned char *bytes = malloc(SIZE);
    struct parts parts = parts_of(bytes);
    struct msghdr message = { .msg_iov = parts.vector, .msg_iovlen = COUNT_OF(parts.vector) };
    return checked(waiter, bytes, recvmsg(waiter->near, &message, MSG_WAITALL));
}

static struct waiter waiters[] = {
    { "write to a pipe", open_pipe, in_write, take_rest, SIZE },
    { "writev to a pipe", open_pipe, in_writev, take_rest, SIZE },
    { "pwritev2 to a pipe", open_pipe, in_pwritev2, take_rest, SIZE },
    { "write to a terminal", open_terminal, in_write, take_rest, SIZE },
    { "write to TCP", open_tcp, in_write, take_rest, SIZE },
    { "send", open_unix, in_send, take_rest, SIZE },
    { "sendmsg", open_unix, in_sendmsg, take_rest, SIZE },
    { "sendfile", open_tcp, in_sendfile, take_rest, SIZE },
    { "read of a terminal", open_terminal, in_read, give_rest, LEAST },
    { "read to a low-water mark", open_with_mark, in_read, give_rest, LEAST },
    { "recv", open_tcp, in_recv, give_rest, SIZE },
    { "recvmsg", open_unix, in_recvmsg, give_rest, SIZE },
};

static long make_call(struct waiter *waiter)
{
    return result_of(waiter);
}

int main(int argc, char **argv)
{
    for (size_t i = 0; i < SIZE; i++)
        data[i] = (unsigned char)(i % 251 + i / 251);
    return run_waiters(waiters, COUNT_OF(waiters), argv);
}
