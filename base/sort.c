#include "base/sort.h"

#include "base/alloc.h"
#include "base/cleanup.h"

enum {
    DIGIT_BITS = 11,
    DIGIT_VALUES = 1 << DIGIT_BITS,
};

static void sort_by_digit(const struct keyed *from, struct keyed *to, size_t count, unsigned shift)
{
    size_t places[DIGIT_VALUES] = { 0 };
    for (size_t i = 0; i < count; i++)
        places[(from[i].key >> shift) % DIGIT_VALUES]++;
    for (size_t digit = 0, start = 0; digit < DIGIT_VALUES; digit++) {
        size_t size = places[digit];
        places[digit] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].key >> shift) % DIGIT_VALUES]++] = from[i];
}

/* A radix sort, which leaves out the bits in which all keys agree. */
void sort_keyed(struct keyed *items, size_t count)
{
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= items[i].key ^ items[0].key;
    if (!differing)
        return;
    AUTO_FREE struct keyed *spare = xmalloc(count * sizeof *spare);
    struct keyed *from = items;
    while (differing) {
        unsigned shift = (unsigned)__builtin_ctzll(differing);
        struct keyed *to = from == items ? spare : items;
        sort_by_digit(from, to, count, shift);
        differing &= ~((uint64_t)(DIGIT_VALUES - 1) << shift);
        from = to;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
}
