#include "stub/io/address.h"

#include <arpa/inet.h>

struct in6_addr address_from_v4(struct in_addr v4)
{
    return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), v4.s_addr } };
}

bool address_parse(const char *text, struct in6_addr *address)
{
    struct in_addr v4;
    if (inet_pton(AF_INET, text, &v4) != 1)
        return inet_pton(AF_INET6, text, address) == 1;
    *address = address_from_v4(v4);
    return true;
}

const char *address_format(const struct in6_addr *address, char text[INET6_ADDRSTRLEN])
{
    if (IN6_IS_ADDR_V4MAPPED(address))
        return inet_ntop(AF_INET, &address->s6_addr32[3], text, INET6_ADDRSTRLEN);
    return inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

bool address_is_loopback(const struct in6_addr *address)
{
    if (IN6_IS_ADDR_V4MAPPED(address))
        return address->s6_addr[MAPPED_PREFIX_BITS / 8] == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(address);
}

bool endpoint_from_socket_address(const struct sockaddr *address, struct endpoint *endpoint)
{
    const union socket_address *in = (const void *)address;
    if (in->any.sa_family == AF_INET)
        *endpoint = (struct endpoint){ address_from_v4(in->v4.sin_addr), ntohs(in->v4.sin_port) };
    else if (in->any.sa_family == AF_INET6)
        *endpoint = (struct endpoint){ in->v6.sin6_addr, ntohs(in->v6.sin6_port) };
    else
        return false;
    return true;
}

bool endpoint_of_socket(int socket, struct endpoint *endpoint)
{
    union socket_address own = { 0 };
    socklen_t size = sizeof own;
    return getsockname(socket, &own.any, &size) == 0 &&
           endpoint_from_socket_address(&own.any, endpoint);
}

bool endpoint_of_peer(int socket, struct endpoint *endpoint)
{
    union socket_address peer = { 0 };
    socklen_t size = sizeof peer;
    return getpeername(socket, &peer.any, &size) == 0 &&
           endpoint_from_socket_address(&peer.any, endpoint);
}

socklen_t endpoint_to_socket_address(const struct endpoint *endpoint, union socket_address *out)
{
    uint16_t port = htons(endpoint->port);
    if (IN6_IS_ADDR_V4MAPPED(&endpoint->address)) {
        out->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = port };
        out->v4.sin_addr.s_addr = endpoint->address.s6_addr32[3];
        return sizeof out->v4;
    }
    out->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = port };
    out->v6.sin6_addr = endpoint->address;
    return sizeof out->v6;
}
