/* The memory that a target shares with dwstub: the gates that turn its probes on, and a ring of
 * records. routines.c is the target's side of it, and channel.c is dwstub's.
 *
 * A thread takes a ticket, which names a slot. If that is free, it fills it in and marks it ready.
 * No thread waits for another's slot: one that a signal handler never returns to is just lost. */
#pragma once

#include <assert.h>
#include <stdalign.h>
#include <time.h>

#include "stub/control/areas.h"

enum {
    SLOT_COUNT = 2048,
    RECORD_ROOM = 1408, /* For pieces of memory. */
    GATE_MAX_COUNT = 1 << 20,
    CACHE_LINE_SIZE = 64,
    NOTE_BITS = 12,
    METER_BITS = 6,

    TOLL_NS = 500000,                /* What a meter counts up to. */
    GATE_TOLL_FLAG = GATE_MAX_COUNT, /* In a record's gate: this is no hit, but a toll. */

    TICK_US = 100, /* The unit in which threads count their waits. */
    TICKS_PER_S = 1000000 / TICK_US,
    SHORT_NAP_TICKS = 2,
    LONG_NAP_TICKS = 100,
    FULL_RING_PATIENCE_TICKS = TICKS_PER_S,
    SILENCE_PATIENCE_TICKS = TICKS_PER_S / 2, /* Without a beat, dwstub counts as stopped. */
};

enum gate {
    GATE_SHUT,
    GATE_RECORDS,
    GATE_WAITS, /* The thread also waits until its record has been looked at. */
};

/* A slot's state is 0 while it is free, and else its ticket times four, plus one of these. */
enum slot_state {
    SLOT_WRITING = 1,
    SLOT_READY,
    SLOT_WAITING,
    SLOT_STATE_MASK = SLOT_WAITING,
};

/* Followed by `wanted` bytes, rounded up to eight, of which the first `size` could be read. */
struct piece_head {
    uint64_t address;
    uint32_t size, wanted;
};

struct record {
    uint64_t pc;
    uint32_t gate;
    uint32_t pid, tid; /* In the thread's own namespace. 0, like the time, while it is quiet. */
    uint32_t lost;     /* The channel's count, before this. */
    uint32_t waits;
    uint32_t used; /* Of `pieces`. */
    struct timespec time;
    alignas(CACHE_LINE_SIZE) uint8_t registers[IR_SAVED_REGISTERS_SIZE];
    uint8_t pieces[RECORD_ROOM];
};

/* A word that a call keeps from its entry to its return, at a hash of its key. Any other call may
 * overwrite it, even half of it: it is the call's own while the two words differ by the key. */
struct call_note {
    uint64_t word, check;
};

/* Adds up the cost of false conditions, for orders that ask for that. The thread that fills it
 * leaves a toll: a record that stands for TOLL_NS. Where threads or orders share a meter, each has
 * its share of the tolls, on average. */
struct meter {
    alignas(CACHE_LINE_SIZE) uint64_t cost_ns;
};

/* Nothing else that a false condition reads is written at a hit. */
struct shared {
    union {
        struct {
            struct channel_sign sign;
            _Atomic uint32_t is_quiet; /* Threads must make no system call. */
            _Atomic uint32_t is_blind; /* Or just not the one that reads memory. */
            _Atomic uint32_t patience_ticks;
            struct timespec short_nap, long_nap;

            alignas(CACHE_LINE_SIZE) _Atomic uint32_t next_ticket;
            _Atomic uint32_t lost;

            alignas(CACHE_LINE_SIZE) _Atomic uint32_t beat;
            _Atomic uint32_t
                last_beat; /* One that has been waited out, so that none need wait again. */
            _Atomic uint32_t doorbell;
            _Atomic uint32_t is_listening; /* There is no need to ring. */

            alignas(CACHE_LINE_SIZE) _Atomic uint32_t states[SLOT_COUNT];
            struct call_note notes[1 << NOTE_BITS];
            struct meter meters[1 << METER_BITS];
        };
        uint8_t whole_pages[2 * CHANNEL_PRIVATE_SIZE]; /* The slots' pages are freed apart. */
    };
    struct record slots[SLOT_COUNT];
    _Atomic uint8_t gates[GATE_MAX_COUNT];
};

static_assert(offsetof(struct shared, slots) % CHANNEL_PRIVATE_SIZE == 0, "slots begin a page");
static_assert(sizeof(struct shared) % CHANNEL_PRIVATE_SIZE == 0, "the channel is whole pages");

enum {
    CHANNEL_SIZE = CHANNEL_PRIVATE_SIZE + sizeof(struct shared)
};

/* A field's address in the target. */
#define SHARED_FIELD(channel, field) \
    ((channel) + CHANNEL_PRIVATE_SIZE + offsetof(struct shared, field))
