/* dwstub's side of the memory that it shares with a target (shared.h). A thread of its own is the
 * sign that dwstub is alive and running. The target may write anything there, so nothing that is
 * read from it is trusted. */
#pragma once

#include "stub/io/loop.h"
#include "stub/patch/shared.h"

struct channel;

/* Told, on `loop`, that there may be records. */
struct channel_reader {
    struct loop *loop;
    void (*has_records)(struct channel_reader *reader);
};

/* A copy of a record. */
struct taken_record {
    struct record record;
    struct channel *channel;
    unsigned slot;
    uint32_t waiting_state; /* 0 unless its thread was waiting when it was taken. */
};

/* `fd` is a memory file of CHANNEL_SIZE. */
MUST_USE struct error *channel_open(int fd, uint32_t first_ticket, struct channel_reader *reader,
                                    struct channel **channel);

struct shared *channel_shared(struct channel *channel);

/* Of its memory file. */
ino_t channel_inode(const struct channel *channel);

/* From now on the target does as if dwstub were dead. What has been recorded can still be taken. */
void channel_abandon(struct channel *channel);

/* On the reader's loop. Accepts NULL. */
void channel_close(struct channel *channel);

/* The next record, or NULL at the end of a round. Those of one thread, and any two of which one was
 * complete before the other began, come in their order. */
struct taken_record *channel_take(struct channel *channel);

/* How many hits have found no room; once it is abandoned, also those that were never completed. */
uint64_t channel_lost(const struct channel *channel);

/* Whether its thread has not moved since, as far as this moment. The next three are for any thread.
 */
bool record_still_waits(const struct taken_record *taken);

/* Lets its thread go on, if it waits. */
void record_let_go(struct taken_record *taken);

/* The same, and frees it. */
void record_free(struct taken_record *taken);

/* Reads what the record has of the memory at `address`, as *size bytes at most, and sets *size to
 * how many. 0 means that it was unreadable. False, with *size cut to the next piece, if the record
 * does not tell. */
bool record_read(const struct record *record, const struct arch *arch, uint64_t address,
                 void *bytes, size_t *size);
