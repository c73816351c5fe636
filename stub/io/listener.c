#include "stub/io/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <termios.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "stub/io/address.h"
#include "stub/io/sockets.h"

/* Peers that have connected but not yet spoken. Past this, the oldest makes way. */
enum {
    MAX_CANDIDATES = 16
};

/* How long to stop accepting when out of descriptors or memory. */
#define ACCEPT_PAUSE_NS (100 * NS_PER_MS)

struct door {
    struct loop_watch watch;
    struct listener *listener;
};

struct candidate {
    struct listener *listener;
    struct connection *connection;
    char *name;
    struct candidate *prev, *next;
};

struct listener {
    struct loop *loop;
    struct comm comm;
    struct access_policy policy;
    listener_callback *accepted; /* NULL unless a client is wanted. */
    void *owner;
    bool announced, is_silent;

    struct sockets sockets;
    struct door doors[SOCKETS_MAX_COUNT];
    struct loop_timer pause;
    struct candidate *candidates;

    struct connection *line; /* Stdio or a terminal, until it is handed over. */
    struct loop_timer line_ready;
};

static void set_doors_open(struct listener *listener, bool open)
{
    loop_stop_timer(listener->loop, &listener->pause);
    for (size_t i = 0; i < listener->sockets.count; i++) {
        loop_remove_watch(listener->loop, &listener->doors[i].watch);
        if (open)
            loop_add_watch(listener->loop, &listener->doors[i].watch);
    }
}

/* The callback may close the listener. */
static void hand_over(struct listener *listener, struct connection *connection)
{
    set_doors_open(listener, false);
    connection_set_handler(connection, NULL, NULL);
    TAKE(listener->accepted)(listener->owner, connection);
}

static void drop_candidate(struct listener *listener, struct candidate *candidate)
{
    DL_DELETE(listener->candidates, candidate);
    connection_close(candidate->connection);
    free(candidate->name);
    free(candidate);
}

static size_t judge_opening(void *owner, const char *bytes, size_t size)
{
    struct candidate *candidate = owner;
    struct listener *listener = candidate->listener;
    enum opening opening = access_classify_opening(bytes, size);
    if (opening == OPENING_WEB) {
        log_warning("refused a connection from %s: it speaks HTTP or TLS, as a browser would",
                    candidate->name);
        drop_candidate(listener, candidate);
    } else if (opening == OPENING_OTHER && listener->accepted) {
        if (!listener->is_silent)
            log_line("Remote debugging from %s", candidate->name);
        struct connection *connection = TAKE(candidate->connection);
        drop_candidate(listener, candidate);
        hand_over(listener, connection);
    }
    return 0;
}

static void on_candidate_lost(void *owner, const char *reason UNUSED)
{
    struct candidate *candidate = owner;
    drop_candidate(candidate->listener, candidate);
}

static const struct connection_handler candidate_handler = { judge_opening, on_candidate_lost };

static void add_candidate(struct listener *listener, int fd, char *name)
{
    struct candidate *candidate;
    size_t count;
    DL_COUNT(listener->candidates, candidate, count);
    if (count == MAX_CANDIDATES)
        drop_candidate(listener, listener->candidates);

    socket_tune(fd);
    candidate = NEW(struct candidate);
    candidate->listener = listener;
    candidate->name = name;
    candidate->connection = connection_new(listener->loop, fd, fd);
    DL_APPEND(listener->candidates, candidate);
    connection_set_handler(candidate->connection, &candidate_handler, candidate);
}

static char *name_peer(const struct listener *listener, const union socket_address *address)
{
    struct endpoint peer;
    char host[INET6_ADDRSTRLEN];
    if (!endpoint_from_socket_address(&address->any, &peer))
        return xasprintf("host localhost, socket %s", listener->comm.name);
    return xasprintf("host %s, port %u", address_format(&peer.address, host), peer.port);
}

static void on_knock(struct loop_watch *watch, short revents UNUSED)
{
    struct listener *listener = CONTAINER_OF(watch, struct door, watch)->listener;
    union socket_address address = { 0 };
    socklen_t size = sizeof address;
    AUTO_CLOSE int fd = accept4(watch->fd, &address.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            set_doors_open(listener, false);
            loop_start_timer(listener->loop, &listener->pause, ACCEPT_PAUSE_NS);
        }
        return;
    }
    AUTO_FREE char *name = name_peer(listener, &address);
    AUTO_ERROR struct error *refusal = access_check_peer(&listener->policy, fd);
    if (refusal)
        log_warning("refused a connection from %s: %s", name, refusal->message);
    else
        add_candidate(listener, take_fd(&fd), TAKE(name));
}

static void on_pause_over(struct loop_timer *timer)
{
    set_doors_open(CONTAINER_OF(timer, struct listener, pause), true);
}

static void on_line_ready(struct loop_timer *timer)
{
    struct listener *listener = CONTAINER_OF(timer, struct listener, line_ready);
    hand_over(listener, TAKE(listener->line));
}

static struct error *open_sockets(struct listener *listener)
{
    TRY(sockets_listen(&listener->comm, &listener->sockets));
    for (size_t i = 0; i < listener->sockets.count; i++) {
        struct loop_watch watch = { listener->sockets.fds[i], POLLIN, .ready = on_knock };
        listener->doors[i] = (struct door){ watch, listener };
    }
    return NULL;
}

/* Moves the client's streams aside, so that nothing else can read or write them by accident. */
static struct error *open_stdio(struct listener *listener)
{
    AUTO_CLOSE int input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    AUTO_CLOSE int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (input < 0 || output < 0)
        return error_system(errno, "stdin and stdout must be open");
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0 || dup2(null, STDIN_FILENO) < 0 ||
        (dup2(STDERR_FILENO, STDOUT_FILENO) < 0 && dup2(null, STDOUT_FILENO) < 0))
        return error_system(errno, "/dev/null");
    listener->line = connection_new(listener->loop, take_fd(&input), take_fd(&output));
    return NULL;
}

/* The speed stays as stty left it. */
static struct error *open_terminal(struct listener *listener)
{
    const char *path = listener->comm.name;
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISCHR(status.st_mode))
        return error_new(ERROR_NOT_FOUND,
                         "there is no such terminal; COMM is HOST:PORT, unix:PATH, - or a tty");
    AUTO_CLOSE int fd = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    struct termios modes;
    if (fd < 0 || tcgetattr(fd, &modes) < 0)
        return error_system(errno, "it cannot be used as a terminal");
    cfmakeraw(&modes);
    modes.c_iflag &= ~(tcflag_t)IXOFF;
    modes.c_cflag |= CLOCAL | CREAD;
    if (tcsetattr(fd, TCSANOW, &modes) < 0)
        return error_system(errno, "it cannot be put in raw mode");
    listener->line = connection_new(listener->loop, fd, fd);
    take_fd(&fd);
    return NULL;
}

static struct error *(*const openers[])(struct listener *listener) = {
    [COMM_STDIO] = open_stdio,
    [COMM_TCP] = open_sockets,
    [COMM_UNIX] = open_sockets,
    [COMM_TTY] = open_terminal,
};

struct error *listener_open(struct loop *loop, const char *comm, const struct access_policy *policy,
                            struct listener **listener)
{
    struct listener *made = NEW(struct listener);
    made->loop = loop;
    made->policy = *policy;
    made->pause.expired = on_pause_over;
    made->line_ready.expired = on_line_ready;
    struct error *error = comm_parse(comm, "listen on", &made->comm);
    if (!error)
        error = error_wrap(openers[made->comm.kind](made), "cannot listen on '%s'", comm);
    if (error)
        listener_close(TAKE(made));
    *listener = made;
    return error;
}

/* Tools find gdbserver's line by its position, so ours come after it, and a mere hint goes only
 * to a person. */
static void announce_port(const struct listener *listener)
{
    unsigned port = listener->sockets.port;
    log_line("Listening on port %u", port);
    if (listener->announced)
        return;
    if (!listener->comm.name[0] && isatty(STDERR_FILENO))
        log_line("Only this machine (loopback) can connect; use 0.0.0.0:%u to let others in", port);
    if (listener->sockets.beyond_loopback && listener->policy.network_count == 0)
        log_warning("the protocol has no authentication: whoever can reach port %u can run code "
                    "here; restrict it with --allow CIDR, or connect through ssh instead",
                    port);
}

static void announce(struct listener *listener)
{
    const struct comm *comm = &listener->comm;
    if (comm->kind == COMM_TCP)
        announce_port(listener);
    else if (comm->kind == COMM_UNIX)
        log_line("Listening on socket %s", comm->name);
    else
        log_line("Remote debugging using %s", comm->kind == COMM_TTY ? comm->name : "stdio");
    listener->announced = true;
}

struct error *listener_accept(struct listener *listener, listener_callback *accepted, void *owner)
{
    const struct comm *comm = &listener->comm;
    if (comm->kind == COMM_STDIO && !listener->line)
        return error_new(ERROR_NOT_FOUND, "stdio has only one client");
    if (comm->kind == COMM_TTY && !listener->line)
        TRY(error_wrap(open_terminal(listener), "cannot listen on '%s'", comm->name));

    if (!listener->is_silent)
        announce(listener);
    listener->accepted = accepted;
    listener->owner = owner;

    if (listener->line)
        loop_start_timer(listener->loop, &listener->line_ready, 0);
    set_doors_open(listener, true);
    struct candidate *candidate;
    DL_FOREACH(listener->candidates, candidate)
        connection_resume(candidate->connection);
    return NULL;
}

void listener_silence(struct listener *listener)
{
    listener->is_silent = true;
}

bool listener_is_stdio(const struct listener *listener)
{
    return listener->comm.kind == COMM_STDIO;
}

void listener_close(struct listener *listener)
{
    if (!listener)
        return;
    set_doors_open(listener, false);
    loop_stop_timer(listener->loop, &listener->line_ready);
    while (listener->candidates)
        drop_candidate(listener, listener->candidates);
    connection_close(listener->line);
    sockets_close(&listener->sockets);
    comm_free(&listener->comm);
    free(listener);
}
