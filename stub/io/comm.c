#include "stub/io/comm.h"

#include <sys/socket.h>

#include "base/alloc.h"

static const struct {
    const char *prefix;
    int family;
} tcp_prefixes[] = { { "tcp:", AF_UNSPEC }, { "tcp4:", AF_INET }, { "tcp6:", AF_INET6 } };

static bool skip_prefix(const char **text, const char *prefix)
{
    if (strncmp(*text, prefix, strlen(prefix)) != 0)
        return false;
    *text += strlen(prefix);
    return true;
}

static bool is_number(const char *text)
{
    return text[0] && !text[strspn(text, "0123456789")];
}

static struct error *parse_host_and_port(const char *text, struct comm *comm)
{
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    size_t host_size = colon ? (size_t)(colon - text) : 0;
    if (!is_number(port) || strtoul(port, NULL, 10) > UINT16_MAX)
        return error_new(ERROR_USAGE, "it must end in a port from 0 to 65535, as in :2345");
    if (text[0] == '[') {
        if (host_size < 2 || text[host_size - 1] != ']')
            return error_new(ERROR_USAGE, "an IPv6 address is written as in [::1]:2345");
        text++;
        host_size -= 2;
    }
    comm->kind = COMM_TCP;
    comm->name = xstrndup(text, host_size);
    comm->port = (uint16_t)strtoul(port, NULL, 10);
    return NULL;
}

static struct error *parse(const char *text, struct comm *comm)
{
    if (strcmp(text, "-") == 0 || strcmp(text, "stdio") == 0) {
        comm->kind = COMM_STDIO;
        return NULL;
    }
    if (skip_prefix(&text, "unix:")) {
        comm->kind = COMM_UNIX;
        comm->name = xstrdup(text);
        return text[0] ? NULL : error_new(ERROR_USAGE, "the socket's path is missing");
    }
    for (size_t i = 0; i < COUNT_OF(tcp_prefixes); i++) {
        if (skip_prefix(&text, tcp_prefixes[i].prefix)) {
            comm->family = tcp_prefixes[i].family;
            return parse_host_and_port(text, comm);
        }
    }
    if (skip_prefix(&text, "udp:") || skip_prefix(&text, "udp4:") || skip_prefix(&text, "udp6:"))
        return error_new(ERROR_USAGE, "UDP is not supported; use HOST:PORT for TCP");
    /* The names under /dev/serial/by-path have colons in them. */
    if (!strchr(text, '/') && (strchr(text, ':') || is_number(text)))
        return parse_host_and_port(text, comm);
    comm->kind = COMM_TTY;
    comm->name = xstrdup(text);
    return NULL;
}

struct error *comm_parse(const char *text, const char *action, struct comm *comm)
{
    *comm = (struct comm){ .family = AF_UNSPEC };
    return error_wrap(parse(text, comm), "cannot %s '%s'", action, text);
}

void comm_free(struct comm *comm)
{
    free(TAKE(comm->name));
}

bool comm_reads_terminal(const char *text)
{
    CLEANUP(comm_free) struct comm comm;
    if (error_discard(comm_parse(text, "use", &comm)))
        return false;
    return comm.kind == COMM_TTY || (comm.kind == COMM_STDIO && isatty(STDIN_FILENO));
}
