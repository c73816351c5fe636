/* IP addresses of either family in one form, with IPv4 mapped into IPv6. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
};

struct endpoint {
    struct in6_addr address;
    uint16_t port;
};

enum {
    MAPPED_PREFIX_BITS = 96
};

struct in6_addr address_from_v4(struct in_addr v4);

/* Reads a numeric address; false if it is none. */
bool address_parse(const char *text, struct in6_addr *address);

/* Writes an address into `text`, which it returns; an IPv4 one in dotted form. */
const char *address_format(const struct in6_addr *address, char text[INET6_ADDRSTRLEN]);

bool address_is_loopback(const struct in6_addr *address);

/* The two ends of a socket; false if it is not a TCP socket, or has no such end any more. */
bool endpoint_of_socket(int socket, struct endpoint *endpoint);
bool endpoint_of_peer(int socket, struct endpoint *endpoint);

/* Fills in the argument of bind, and returns its size. */
socklen_t endpoint_to_socket_address(const struct endpoint *endpoint, union socket_address *out);

/* The reverse; false for another family. */
bool endpoint_from_socket_address(const struct sockaddr *address, struct endpoint *endpoint);
