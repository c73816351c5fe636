#include "stub/linux/siginfo.h"

#include <stdbool.h>
#include <string.h>

enum {
    HEADER_SIZE = 12,
    WIDE_FIELDS_OFFSET = 16
};

/* The members of the union that this signal uses: 'i' for an int, 'l' for a long or a pointer. */
static const char *fields_of(const siginfo_t *header)
{
    if (header->si_code == SI_SIGIO || (header->si_code > 0 && header->si_signo == SIGIO))
        return "li";
    if (header->si_code <= 0 || header->si_code == SI_KERNEL)
        return "iil";
    if (header->si_signo == SIGCHLD)
        return "iiill";
    return header->si_signo == SIGSYS ? "lii" : "l";
}

static void convert(const uint8_t *from, uint8_t *to, bool from_wide)
{
    siginfo_t header;
    memcpy(&header, from, HEADER_SIZE);
    memset(to, 0, SIGINFO_SIZE);
    memcpy(to, from, HEADER_SIZE);
    size_t wide = WIDE_FIELDS_OFFSET, narrow = HEADER_SIZE;
    for (const char *field = fields_of(&header); *field; field++) {
        if (*field == 'l')
            wide += wide % 8;
        memcpy(to + (from_wide ? narrow : wide), from + (from_wide ? wide : narrow), 4);
        wide += *field == 'l' ? 8 : 4;
        narrow += 4;
    }
}

void siginfo_to_target(const siginfo_t *info, unsigned address_size, uint8_t bytes[SIGINFO_SIZE])
{
    if (address_size == 8)
        memcpy(bytes, info, SIGINFO_SIZE);
    else
        convert((const uint8_t *)info, bytes, true);
}

void siginfo_from_target(const uint8_t bytes[SIGINFO_SIZE], unsigned address_size, siginfo_t *info)
{
    if (address_size == 8)
        memcpy(info, bytes, SIGINFO_SIZE);
    else
        convert(bytes, (uint8_t *)info, false);
}
