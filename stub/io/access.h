/* Who may connect. The protocols have no authentication, and a client can run any code. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

enum {
    ACCESS_MAX_NETWORKS = 256
};

/* IPv4 addresses are kept in their IPv6-mapped form. */
struct network {
    struct in6_addr address;
    unsigned prefix_bits;
};

/* A zeroed policy is the default: any address, and of this machine's users only dwstub's own, the
 * one who ran sudo, and root. */
struct access_policy {
    bool any_user;
    size_t network_count; /* If there are any, a TCP peer must be in one. */
    struct network networks[ACCESS_MAX_NETWORKS];
};

/* Adds the argument of --allow: ADDRESS or ADDRESS/BITS. A bad one is an ERROR_USAGE. */
MUST_USE struct error *access_allow(struct access_policy *policy, const char *cidr);

bool access_allows_address(const struct access_policy *policy, const struct in6_addr *address);

/* An ERROR_DENIED unless the peer of this TCP or unix socket may be served. */
MUST_USE struct error *access_check_peer(const struct access_policy *policy, int socket);

enum opening {
    OPENING_UNDECIDED, /* More bytes are needed. */
    OPENING_WEB,       /* HTTP or TLS, which any web page can make a browser send to a port. */
    OPENING_OTHER,
};

/* Judges the first bytes that a peer has sent. */
enum opening access_classify_opening(const char *bytes, size_t size);
