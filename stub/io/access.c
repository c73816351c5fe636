#include "stub/io/access.h"

#include <errno.h>
#include <ifaddrs.h>
#include <stdio.h>

#include "base/alloc.h"
#include "stub/io/address.h"

enum {
    ADDRESS_BITS = 128,
    LONGEST_HTTP_METHOD = 20,
    TLS_HANDSHAKE = 0x16,
    /* The kernel's list of sockets can skip a row while others come and go. */
    SOCKET_LOOKUPS = 3,
};

/* A whole string of decimal digits that is at most `max`. */
static bool parse_decimal(const char *text, unsigned long max, unsigned long *value)
{
    *value = strtoul(text, NULL, 10);
    return text[0] && !text[strspn(text, "0123456789")] && *value <= max;
}

struct error *access_allow(struct access_policy *policy, const char *cidr)
{
    const char *slash = strchrnul(cidr, '/');
    AUTO_FREE char *address = xstrndup(cidr, (size_t)(slash - cidr));
    unsigned implied_bits = strchr(address, ':') ? 0 : MAPPED_PREFIX_BITS;
    unsigned long bits = ADDRESS_BITS - implied_bits;
    struct network network;
    if (!address_parse(address, &network.address) ||
        (*slash && !parse_decimal(slash + 1, bits, &bits)))
        return error_new(ERROR_USAGE,
                         "--allow %s: expected an address or a network, such as 10.0.0.0/8", cidr);
    if (policy->network_count == ACCESS_MAX_NETWORKS)
        return error_new(ERROR_USAGE, "--allow can be given at most %d times: use wider networks",
                         ACCESS_MAX_NETWORKS);
    network.prefix_bits = implied_bits + (unsigned)bits;
    policy->networks[policy->network_count++] = network;
    return NULL;
}

static bool network_contains(const struct network *network, const struct in6_addr *address)
{
    if (IN6_IS_ADDR_V4MAPPED(address) && !IN6_IS_ADDR_V4MAPPED(&network->address))
        return false; /* ::/0 means all of IPv6, and no more. */
    for (unsigned bit = 0; bit < network->prefix_bits; bit++) {
        if ((network->address.s6_addr[bit / 8] ^ address->s6_addr[bit / 8]) & 0x80 >> bit % 8)
            return false;
    }
    return true;
}

bool access_allows_address(const struct access_policy *policy, const struct in6_addr *address)
{
    for (size_t i = 0; i < policy->network_count; i++) {
        if (network_contains(&policy->networks[i], address))
            return true;
    }
    return policy->network_count == 0;
}

static struct error *check_user(uid_t user)
{
    const char *sudo = getenv("SUDO_UID");
    unsigned long sudo_user;
    if (user == 0 || user == geteuid() ||
        (sudo && parse_decimal(sudo, UINT32_MAX, &sudo_user) && user == sudo_user))
        return NULL;
    return error_new(ERROR_DENIED, "it is another user (uid %u); --any-user lets other users in",
                     user);
}

/* An endpoint as a row of the kernel's table spells it. */
static char *spell_endpoint(const struct endpoint *endpoint, bool v6)
{
    const uint32_t *words = endpoint->address.s6_addr32;
    if (!v6)
        return xasprintf("%08X:%04X", words[3], endpoint->port);
    return xasprintf("%08X%08X%08X%08X:%04X", words[0], words[1], words[2], words[3],
                     endpoint->port);
}

/* Takes the owner from the part of a row after the endpoints: state, queues, timer, retransmits,
 * uid, timeout, inode. A socket that has been closed has no inode, and may be listed as root's. */
static bool parse_owner(const char *columns, uid_t *owner)
{
    char uid[16], inode[24];
    unsigned long value;
    if (sscanf(columns, "%*s %*s %*s %*s %15s %*s %23s", uid, inode) != 2 ||
        strcmp(inode, "0") == 0 || !parse_decimal(uid, UINT32_MAX, &value))
        return false;
    *owner = (uid_t)value;
    return true;
}

static bool find_owner_in_table(const struct endpoint *peer, const struct endpoint *own, bool v6,
                                uid_t *owner)
{
    FILE *table = fopen(v6 ? "/proc/net/tcp6" : "/proc/net/tcp", "re");
    if (!table)
        return false;
    AUTO_FREE char *from = spell_endpoint(peer, v6);
    AUTO_FREE char *to = spell_endpoint(own, v6);
    AUTO_FREE char *wanted = xasprintf(": %s %s ", from, to);
    bool found = false;
    char row[512];
    while (!found && fgets(row, sizeof row, table)) {
        const char *match = strstr(row, wanted);
        found = match && parse_owner(match + strlen(wanted), owner);
    }
    fclose(table);
    return found;
}

/* An IPv4 peer may be using a socket of either family. */
static bool find_owner(const struct endpoint *peer, const struct endpoint *own, uid_t *owner)
{
    return (IN6_IS_ADDR_V4MAPPED(&peer->address) && find_owner_in_table(peer, own, false, owner)) ||
           find_owner_in_table(peer, own, true, owner);
}

/* Whether an address is one of this machine's. In doubt, it is. */
static bool is_local(const struct in6_addr *address)
{
    struct ifaddrs *interfaces;
    if (address_is_loopback(address) || getifaddrs(&interfaces) < 0)
        return true;
    bool found = false;
    for (const struct ifaddrs *entry = interfaces; entry && !found; entry = entry->ifa_next) {
        struct endpoint own;
        found = entry->ifa_addr && endpoint_from_socket_address(entry->ifa_addr, &own) &&
                IN6_ARE_ADDR_EQUAL(&own.address, address);
    }
    freeifaddrs(interfaces);
    return found;
}

static struct error *check_tcp_peer(const struct access_policy *policy, int socket,
                                    const struct endpoint *own)
{
    struct endpoint peer;
    if (!endpoint_of_peer(socket, &peer))
        return error_new(ERROR_DENIED, "it has already gone");
    if (!access_allows_address(policy, &peer.address))
        return error_new(ERROR_DENIED, "its address is not among those of --allow");
    if (policy->any_user)
        return NULL;
    for (int i = 0; i < SOCKET_LOOKUPS; i++) {
        uid_t owner;
        if (find_owner(&peer, own, &owner))
            return check_user(owner);
        if (!is_local(&peer.address))
            return NULL;
    }
    return error_new(ERROR_DENIED, "it has already gone, or /proc/net/tcp does not tell its user; "
                                   "--any-user skips this check");
}

struct error *access_check_peer(const struct access_policy *policy, int socket)
{
    struct endpoint own;
    if (endpoint_of_socket(socket, &own))
        return check_tcp_peer(policy, socket, &own);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return error_new(ERROR_DENIED, "its user is unknown: %s", strerror(errno));
    return policy->any_user ? NULL : check_user(peer.uid);
}

/* A browser sends a method in lower case only after an OPTIONS request has been answered. */
enum opening access_classify_opening(const char *bytes, size_t size)
{
    size_t letters = 0;
    while (letters < size && bytes[letters] >= 'A' && bytes[letters] <= 'Z')
        letters++;
    if (letters > LONGEST_HTTP_METHOD)
        return OPENING_OTHER;
    if (letters == size)
        return OPENING_UNDECIDED;
    return bytes[letters] == (letters > 0 ? ' ' : TLS_HANDSHAKE) ? OPENING_WEB : OPENING_OTHER;
}
