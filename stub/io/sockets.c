#include "stub/io/sockets.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <strings.h>

#include "base/alloc.h"
#include "stub/io/address.h"

enum {
    BACKLOG = 64,
    /* The port that the kernel picks for the first address may be taken on another. */
    FREE_PORT_ATTEMPTS = 8,
    CONNECT_TIMEOUT_S = 15,
    KEEPALIVE_IDLE_S = 20,
    KEEPALIVE_INTERVAL_S = 5,
    KEEPALIVE_PROBES = 6,
};

struct addresses {
    struct in6_addr each[SOCKETS_MAX_COUNT];
    size_t count;
};

static void set_option(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

void socket_tune(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    /* Keepalive is silent while a reply is unacknowledged; this covers that case. */
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT,
               (KEEPALIVE_IDLE_S + KEEPALIVE_PROBES * KEEPALIVE_INTERVAL_S) * 1000);
}

static void add_address(struct addresses *addresses, int family, struct in6_addr address)
{
    if (family != AF_UNSPEC && (family == AF_INET) != IN6_IS_ADDR_V4MAPPED(&address))
        return;
    for (size_t i = 0; i < addresses->count; i++) {
        if (IN6_ARE_ADDR_EQUAL(&addresses->each[i], &address))
            return;
    }
    if (addresses->count < SOCKETS_MAX_COUNT)
        addresses->each[addresses->count++] = address;
}

#ifdef STATIC_BINARY
/* The C library would load the machine's name-service modules, which need not match it. */
static struct error *look_up(const struct comm *comm UNUSED, struct addresses *addresses UNUSED)
{
    return error_new(ERROR_UNSUPPORTED,
                     "a static dwstub looks up no names; give a numeric address");
}
#else
static struct error *look_up(const struct comm *comm, struct addresses *addresses)
{
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *results;
    int status = getaddrinfo(comm->name, NULL, &hints, &results);
    if (status)
        return error_new(ERROR_NOT_FOUND, "%s; check the name, or give a numeric address",
                         gai_strerror(status));
    for (const struct addrinfo *result = results; result; result = result->ai_next) {
        struct endpoint endpoint;
        if (endpoint_from_socket_address(result->ai_addr, &endpoint))
            add_address(addresses, comm->family, endpoint.address);
    }
    freeaddrinfo(results);
    return NULL;
}
#endif

/* Loopback is both families': a client tries either first, and another user could hold the other.
 */
static struct error *resolve(const struct comm *comm, struct addresses *addresses)
{
    struct in6_addr numeric;
    if (!comm->name[0] || strcasecmp(comm->name, "localhost") == 0) {
        struct in_addr loopback = { htonl(INADDR_LOOPBACK) };
        add_address(addresses, comm->family, address_from_v4(loopback));
        add_address(addresses, comm->family, in6addr_loopback);
    } else if (address_parse(comm->name, &numeric)) {
        add_address(addresses, comm->family, numeric);
    } else {
        TRY(look_up(comm, addresses));
    }
    if (addresses->count == 0)
        return error_new(ERROR_NOT_FOUND, "%s has no IPv%d address", comm->name,
                         comm->family == AF_INET ? 4 : 6);
    return NULL;
}

/* Functions that return int give 0 or an errno. */
static int listen_at(struct sockets *sockets, const struct in6_addr *address, int family)
{
    struct endpoint endpoint = { *address, sockets->port };
    union socket_address name;
    socklen_t size = endpoint_to_socket_address(&endpoint, &name);
    AUTO_CLOSE int fd = socket(name.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (name.any.sa_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, family == AF_INET6);
    if (bind(fd, &name.any, size) < 0 || listen(fd, BACKLOG) < 0 ||
        !endpoint_of_socket(fd, &endpoint))
        return errno;
    sockets->port = endpoint.port;
    sockets->beyond_loopback |= !address_is_loopback(address);
    sockets->fds[sockets->count++] = take_fd(&fd);
    return 0;
}

/* An address that this machine lacks, such as ::1 without IPv6, is left out if another works. */
static int listen_at_all(struct sockets *sockets, const struct comm *comm,
                         const struct addresses *addresses)
{
    int errnum = 0;
    sockets->port = comm->port;
    for (size_t i = 0; i < addresses->count; i++) {
        errnum = listen_at(sockets, &addresses->each[i], comm->family);
        if (errnum && errnum != EADDRNOTAVAIL && errnum != EAFNOSUPPORT)
            return errnum;
    }
    return sockets->count > 0 ? 0 : errnum;
}

static struct error *explain(int errnum, const char *remedy)
{
    struct error *error = error_new(ERROR_SYSTEM, "%s%s%s", strerror(errnum), remedy ? "; " : "",
                                    remedy ? remedy : "");
    error->errnum = errnum;
    return error;
}

static struct error *listen_on_tcp(const struct comm *comm, struct sockets *sockets)
{
    struct addresses addresses = { 0 };
    TRY(resolve(comm, &addresses));
    int errnum = EADDRINUSE;
    for (int left = comm->port ? 1 : FREE_PORT_ATTEMPTS; left > 0 && errnum == EADDRINUSE; left--) {
        sockets_close(sockets);
        errnum = listen_at_all(sockets, comm, &addresses);
    }
    if (errnum == EADDRINUSE || errnum == EACCES)
        return explain(errnum, "choose another port, or 0 for a free one");
    if (errnum == EADDRNOTAVAIL)
        return explain(errnum, "give an address of this machine, or 0.0.0.0 for all of them");
    return errnum ? explain(errnum, NULL) : NULL;
}

/* Whether the path is a socket that a killed server left behind. */
static bool is_abandoned(const union socket_address *name)
{
    struct stat status;
    if (lstat(name->local.sun_path, &status) < 0 || !S_ISSOCK(status.st_mode))
        return false;
    /* A datagram socket cannot connect to a live stream server, which thus sees no client. */
    AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return probe >= 0 && connect(probe, &name->any, sizeof name->local) < 0 &&
           errno == ECONNREFUSED;
}

static struct error *name_path(const char *path, union socket_address *name)
{
    *name = (union socket_address){ .local = { .sun_family = AF_UNIX } };
    if (strlen(path) >= sizeof name->local.sun_path)
        return error_new(ERROR_LIMIT, "a socket's path can have at most %zu bytes",
                         sizeof name->local.sun_path - 1);
    memcpy(name->local.sun_path, path, strlen(path));
    return NULL;
}

static struct error *listen_on_path(const char *path, struct sockets *sockets)
{
    union socket_address name;
    TRY(name_path(path, &name));
    if (is_abandoned(&name))
        unlink(path);

    /* The file takes its mode from the socket, so it is never open to others. */
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || fchmod(fd, S_IRUSR | S_IWUSR) < 0 || bind(fd, &name.any, sizeof name.local) < 0)
        return explain(errno, errno == EADDRINUSE ? "choose another path" : NULL);
    sockets->path = xstrdup(path);
    if (lstat(path, &sockets->file) < 0 || listen(fd, BACKLOG) < 0)
        return explain(errno, NULL);
    sockets->fds[sockets->count++] = take_fd(&fd);
    return NULL;
}

struct error *sockets_listen(const struct comm *comm, struct sockets *sockets)
{
    return comm->kind == COMM_UNIX ? listen_on_path(comm->name, sockets)
                                   : listen_on_tcp(comm, sockets);
}

void sockets_close(struct sockets *sockets)
{
    struct stat now;
    if (sockets->path && lstat(sockets->path, &now) == 0 && now.st_dev == sockets->file.st_dev &&
        now.st_ino == sockets->file.st_ino)
        unlink(sockets->path);
    for (size_t i = 0; i < sockets->count; i++)
        close(sockets->fds[i]);
    free(sockets->path);
    *sockets = (struct sockets){ 0 };
}

static int connect_to(const union socket_address *name, socklen_t size, int *connected)
{
    const struct timeval timeout = { .tv_sec = CONNECT_TIMEOUT_S };
    AUTO_CLOSE int fd = socket(name->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) < 0 ||
        connect(fd, &name->any, size) < 0)
        return errno == EINPROGRESS ? ETIMEDOUT : errno;
    socket_tune(fd);
    *connected = take_fd(&fd);
    return 0;
}

struct error *sockets_connect(const struct comm *comm, int *fd)
{
    union socket_address name;
    struct addresses addresses = { 0 };
    int errnum = ECONNREFUSED;
    if (comm->kind == COMM_UNIX) {
        TRY(name_path(comm->name, &name));
        errnum = connect_to(&name, sizeof name.local, fd);
    } else {
        TRY(resolve(comm, &addresses));
    }
    for (size_t i = 0; i < addresses.count && errnum; i++) {
        struct endpoint endpoint = { addresses.each[i], comm->port };
        errnum = connect_to(&name, endpoint_to_socket_address(&endpoint, &name), fd);
    }
    bool is_absent = errnum == ECONNREFUSED || errnum == ENOENT;
    return errnum ? explain(errnum, is_absent ? "start the stub there first" : NULL) : NULL;
}
