#include "stub/dap/program_output.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>

#include "base/clock.h"
#include "stub/dap/link.h"

enum {
    CHUNK_SIZE = 16384,
    FLUSH_MAX_CHUNKS = 64, /* More than a pipe holds; a child may be writing on. */
    RETRY_MS = 20,
};

/* How many bytes at the end begin a UTF-8 character that the next read will complete. */
static size_t unfinished_size(const struct buffer *text)
{
    for (size_t size = 1; size <= MIN(text->size, 3); size++) {
        uint8_t byte = (uint8_t)text->data[text->size - size];
        size_t needed = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc0 ? 2 : 1;
        if (byte < 0x80 || needed > 1)
            return needed > size ? size : 0;
    }
    return 0;
}

static void send_text(struct output_stream *stream, size_t size)
{
    if (size == 0)
        return;
    link_send(stream->link, dap_output_event(stream->category, stream->unsent.data, size));
    buffer_consume(&stream->unsent, size);
}

static void close_stream(struct output_stream *stream)
{
    send_text(stream, stream->unsent.size);
    loop_remove_watch(stream->link->server->loop, &stream->watch);
    loop_stop_timer(stream->link->server->loop, &stream->retry);
    close(stream->watch.fd);
    buffer_free(&stream->unsent);
    stream->link = NULL;
}

/* Whether there may be more to read now. */
static bool forward_chunk(struct output_stream *stream)
{
    char chunk[CHUNK_SIZE];
    ssize_t size = read(stream->watch.fd, chunk, sizeof chunk);
    if (size > 0) {
        buffer_add(&stream->unsent, chunk, (size_t)size);
        send_text(stream, stream->unsent.size - unfinished_size(&stream->unsent));
    } else if (size == 0 || errno != EAGAIN) {
        close_stream(stream);
    }
    return size > 0;
}

/* A program that writes faster than the editor reads has to wait, as it would for a terminal. */
static void on_readable(struct loop_watch *watch, short revents UNUSED)
{
    struct output_stream *stream = CONTAINER_OF(watch, struct output_stream, watch);
    struct loop *loop = stream->link->server->loop;
    if (!connection_is_congested(stream->link->connection)) {
        forward_chunk(stream);
        return;
    }
    loop_remove_watch(loop, watch);
    loop_start_timer(loop, &stream->retry, RETRY_MS * NS_PER_MS);
}

static void on_retry(struct loop_timer *timer)
{
    struct output_stream *stream = CONTAINER_OF(timer, struct output_stream, retry);
    loop_add_watch(stream->link->server->loop, &stream->watch);
}

/* To a terminal, a C program writes each line as it is printed. */
static bool open_terminal(int ends[2])
{
    struct termios mode;
    if (openpty(&ends[0], &ends[1], NULL, NULL, NULL) != 0)
        return false;
    if (tcgetattr(ends[1], &mode) == 0) {
        cfmakeraw(&mode);
        tcsetattr(ends[1], TCSANOW, &mode);
    }
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return true;
}

struct error *program_output_open(struct link *link, int fds[3])
{
    fds[STDOUT_FILENO] = fds[STDERR_FILENO] = -1;
    fds[STDIN_FILENO] = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (fds[STDIN_FILENO] < 0)
        return error_system(errno, "cannot open /dev/null");
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        int ends[2];
        if (!(fd == STDOUT_FILENO && open_terminal(ends)) && pipe2(ends, O_CLOEXEC) != 0)
            return error_system(errno, "cannot make a pipe for the program's output");
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        fds[fd] = ends[1];
        struct output_stream *stream = &link->output.streams[fd - STDOUT_FILENO];
        *stream = (struct output_stream){
            .link = link,
            .category = fd == STDOUT_FILENO ? "stdout" : "stderr",
            .watch = { .fd = ends[0], .events = POLLIN, .ready = on_readable },
            .retry.expired = on_retry,
        };
        loop_add_watch(link->server->loop, &stream->watch);
    }
    return NULL;
}

void program_output_flush(struct program_output *output)
{
    for (size_t i = 0; i < COUNT_OF(output->streams); i++) {
        for (int chunks = 0; output->streams[i].link && chunks < FLUSH_MAX_CHUNKS; chunks++) {
            if (!forward_chunk(&output->streams[i]))
                break;
        }
    }
}

/* Without a reader, the next write of a program that was let go would fail or kill it. So a process
 * stays behind for as long as there is a writer, and throws its output away. */
static void leave_reader(int fd)
{
    if (fork() != 0)
        return;
    setsid();
    signal(SIGTERM, SIG_DFL);
    dup2(fd, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    fcntl(STDIN_FILENO, F_SETFL, 0);
    char chunk[CHUNK_SIZE];
    while (read(STDIN_FILENO, chunk, sizeof chunk) > 0)
        continue;
    _exit(EXIT_SUCCESS);
}

void program_output_close(struct program_output *output)
{
    program_output_flush(output);
    for (size_t i = 0; i < COUNT_OF(output->streams); i++) {
        if (output->streams[i].link) {
            leave_reader(output->streams[i].watch.fd);
            close_stream(&output->streams[i]);
        }
    }
}
