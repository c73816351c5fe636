#include "stub/relay/dial.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "stub/io/sockets.h"

/* Less than gdb waits for the relay. */
#define HANG_UP_NS (3 * NS_PER_S)

static struct error *parse_address(const char *text, struct comm *comm)
{
    TRY(comm_parse(text, "connect to", comm));
    if (comm->kind == COMM_TCP || comm->kind == COMM_UNIX)
        return NULL;
    return error_new(ERROR_USAGE,
                     "'%s' is neither HOST:PORT nor unix:PATH; a command goes after --", text);
}

struct error *dial_check(const struct relay_options *options)
{
    CLEANUP(comm_free) struct comm comm = { 0 };
    return options->address ? parse_address(options->address, &comm) : NULL;
}

/* The command gets the signals that a shell would give it. Returns an errno. */
static int spawn_on(char *const *command, int fd, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO);

    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int errnum = posix_spawnp(pid, command[0], &actions, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return errnum;
}

static struct error *start_command(char *const *command, int *fd, pid_t *pid)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(errno, "cannot make a socket");
    AUTO_CLOSE int ours = ends[0], theirs = ends[1];
    sigaction(SIGCHLD, &(struct sigaction){ .sa_flags = SA_NOCLDWAIT }, NULL);
    int errnum = spawn_on(command, theirs, pid);
    if (errnum)
        return error_system(errnum, "cannot start %s", command[0]);
    *fd = take_fd(&ours);
    return NULL;
}

struct error *dial(const struct relay_options *options, int *fd, pid_t *command)
{
    if (!options->address)
        return start_command(options->command, fd, command);
    CLEANUP(comm_free) struct comm comm;
    TRY(parse_address(options->address, &comm));
    return error_wrap(sockets_connect(&comm, fd), "cannot connect to '%s'", options->address);
}

bool dial_hang_up(int fd)
{
    char unread[16384];
    if (shutdown(fd, SHUT_WR) < 0)
        return true;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    for (uint64_t deadline = now + HANG_UP_NS; now < deadline; now = clock_ns(CLOCK_MONOTONIC)) {
        struct pollfd readable = { .fd = fd, .events = POLLIN };
        if (poll(&readable, 1, (int)((deadline - now) / NS_PER_MS) + 1) > 0 &&
            read(fd, unread, sizeof unread) <= 0)
            return true;
    }
    return false;
}

void dial_end_command(pid_t command)
{
    if (command > 0 && waitpid(command, NULL, WNOHANG) == 0)
        kill(command, SIGTERM);
}

/* Leaves out a number that ends the word and stands alone or after a colon. */
static void add_lasting_part(struct buffer *host, const char *word)
{
    size_t length = strlen(word);
    while (length > 0 && isdigit((unsigned char)word[length - 1]))
        length--;
    if (length > 0 && word[length - 1] != ':')
        length = strlen(word);
    buffer_printf(host, "%.*s\n", (int)length, word);
}

char *dial_host(const struct relay_options *options)
{
    struct buffer host = { 0 };
    if (options->address)
        add_lasting_part(&host, options->address);
    for (char *const *word = options->command; word && *word; word++)
        add_lasting_part(&host, *word);
    return buffer_take(&host);
}
